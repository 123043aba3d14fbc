//! API keys.

use throughline_protocol::api::keys::*;

use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<CreateKey>, caller| {
            request.service().create_key(&caller, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<ListKeys>, caller| {
            request.service().list_keys(&caller, request.params(), &request.params()).await
        })
        .add_keyed(async |request: RouteRequest<RevokeKey>, caller| {
            request.service().revoke_key(&caller, &request.route.id, request.input()).await
        })
}
