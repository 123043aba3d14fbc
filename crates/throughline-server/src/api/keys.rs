//! API keys.

use throughline_protocol::api::keys::*;
use throughline_service::Reply;

use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default().add(create).add(list).add(revoke)
}

async fn create(request: RouteRequest<CreateKey>) -> Handled<CreateKey> {
    let caller = request.caller().await?;
    request.service().create_key(&caller, request.input()).await
}

async fn list(request: RouteRequest<ListKeys>) -> Handled<ListKeys> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().list_keys(&caller, request.params(), &request.params()).await?))
}

async fn revoke(request: RouteRequest<RevokeKey>) -> Handled<RevokeKey> {
    let caller = request.caller().await?;
    request.service().revoke_key(&caller, &request.route.id, request.input()).await
}
