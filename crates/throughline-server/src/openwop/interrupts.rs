//! Listing and answering interrupts, with a key, a signed link or a callback URL.

use axum::http::StatusCode;
use axum::http::header::{ACCEPT, CACHE_CONTROL, LOCATION, VARY};
use throughline_protocol::ApiError;
use throughline_protocol::api::approvals::*;
use throughline_service::Reply;
use throughline_service::triggers::MAX_POSTED_BYTES;

use crate::reply::{IntoHttp, ResponseOf};
use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<ListApprovals>, caller| {
            let (query, page) = (request.params(), request.params());
            let approvals = request.service().list_approvals(&caller, &query, &page).await;
            approvals.map(|page| Reply::ok(&page).with_secret())
        })
        .add_keyed(async |request: RouteRequest<ResolveInterruptByRun>, caller| {
            let ResolveInterruptByRun { run, step } = &request.route;
            request.service().resolve_interrupt(&caller, run, step, request.input()).await
        })
        .add(inspect)
        .add(async |request: RouteRequest<ResolveInterruptByToken>| {
            let link = request.service().verify_link(request.peer, &request.route.token).await?;
            let voter = request.optional_caller().await?;
            request.service().resolve_interrupt_by_link(link, voter, request.input()).await
        })
        .add(async |mut request: RouteRequest<CallBack>| {
            request.http.body_limit = MAX_POSTED_BYTES;
            let (peer, token, headers) = (request.peer, &request.route.token, &request.headers);
            request.service().deliver_callback(peer, token, headers, request.input()).await
        })
}

/// People open the same address, so a browser is sent on to the console's page for the link.
async fn inspect(
    request: RouteRequest<InspectInterruptByToken>,
) -> Result<ResponseOf<InterruptRequest>, ApiError> {
    let service = request.service();
    if request.header(ACCEPT).is_some_and(|types| types.trim_start().starts_with("text/html")) {
        let page = request.path().replacen("/interrupts/", "/console/link/", 1);
        let page = format!("{}{page}", service.world.publisher.base_path());
        let headers = [(LOCATION, &*page), (VARY, "accept"), (CACHE_CONTROL, "no-store")];
        return Ok(ResponseOf::new((StatusCode::SEE_OTHER, headers)));
    }
    let link = service.verify_link(request.peer, &request.route.token).await?;
    Ok(ResponseOf::new(
        Reply::ok(&service.inspect_interrupt(link).await?).with_secret().into_http(),
    ))
}
