//! OpenWOP's routes for webhooks.

use throughline_protocol::api::webhooks::*;

use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |request: RouteRequest<RegisterWebhook>, caller| {
            request.service().register_webhook(&caller, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<UnregisterWebhook>, caller| {
            request.service().unregister_webhook(&caller, &request.route.id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<RotateWebhookSecret>, caller| {
            let id = &request.route.id;
            request.service().rotate_webhook_secret(&caller, id, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<ListDeadLetters>, caller| {
            request.service().list_dead_letters(&caller, &request.route.id, &request.params()).await
        })
}
