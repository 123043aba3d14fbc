//! Listing and answering interrupts, with a key, a signed link or a callback URL.

use axum::http::StatusCode;
use axum::http::header::{ACCEPT, CACHE_CONTROL, LOCATION, VARY};
use throughline_protocol::ApiError;
use throughline_protocol::api::approvals::*;
use throughline_service::Reply;

use crate::reply::{IntoHttp, ResponseOf};
use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add(list)
        .add(resolve_by_run)
        .add(inspect)
        .add(resolve_by_token)
        .add(call_back)
}

async fn list(request: RouteRequest<ListApprovals>) -> Handled<ListApprovals> {
    let caller = request.caller().await?;
    let page =
        request.service().list_approvals(&caller, &request.params(), &request.params()).await?;
    Ok(Reply::ok(&page).with_secret())
}

async fn resolve_by_run(
    request: RouteRequest<ResolveInterruptByRun>,
) -> Handled<ResolveInterruptByRun> {
    let (caller, ResolveInterruptByRun { run, step }) = (request.caller().await?, &request.route);
    request.service().resolve_interrupt(&caller, run, step, request.input()).await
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

async fn resolve_by_token(
    request: RouteRequest<ResolveInterruptByToken>,
) -> Handled<ResolveInterruptByToken> {
    let link = request.service().verify_link(request.peer, &request.route.token).await?;
    let voter = if request.has_credential() { Some(request.caller().await?) } else { None };
    request.service().resolve_interrupt_by_link(link, voter, request.input()).await
}

async fn call_back(request: RouteRequest<CallBack>) -> Handled<CallBack> {
    let (token, is_form) = (&request.route.token, request.is_form());
    let receipt = request.service().deliver_callback(request.peer, token, is_form, request.input());
    Ok(Reply::ok(&receipt.await?))
}
