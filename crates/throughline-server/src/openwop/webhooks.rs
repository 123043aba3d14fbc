//! OpenWOP's routes for webhooks.

use throughline_protocol::api::webhooks::*;
use throughline_service::Reply;

use crate::routing::{Handled, RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default().add(register).add(unregister).add(rotate_secret).add(dead_letters)
}

async fn register(request: RouteRequest<RegisterWebhook>) -> Handled<RegisterWebhook> {
    let caller = request.caller().await?;
    request.service().register_webhook(&caller, request.input()).await
}

async fn unregister(request: RouteRequest<UnregisterWebhook>) -> Handled<UnregisterWebhook> {
    let caller = request.caller().await?;
    request.service().unregister_webhook(&caller, &request.route.id, request.input()).await
}

async fn rotate_secret(request: RouteRequest<RotateWebhookSecret>) -> Handled<RotateWebhookSecret> {
    let caller = request.caller().await?;
    request.service().rotate_webhook_secret(&caller, &request.route.id, request.input()).await
}

async fn dead_letters(request: RouteRequest<ListDeadLetters>) -> Handled<ListDeadLetters> {
    let (caller, id) = (request.caller().await?, &request.route.id);
    Ok(Reply::ok(&request.service().list_dead_letters(&caller, id, &request.params()).await?))
}
