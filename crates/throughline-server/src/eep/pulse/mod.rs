//! `GET /eep/pulse`: entities' events and chat over a WebSocket.

mod channels;
mod chat;
mod frame;
mod holder;
mod session;
mod wire;

use axum::extract::ws::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::http::StatusCode;
use axum::http::header::{CONNECTION, SEC_WEBSOCKET_VERSION, UPGRADE};
use axum::response::{IntoResponse, Response};
use throughline_protocol::Scope;

use self::holder::Holder;
use self::wire::Wire;
use super::Problem;
use crate::call::Call;

pub(super) async fn open(
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    call: Call,
) -> Result<Response, Problem> {
    let caller = call.authorize_also_by_query(Scope::ReadEvents).await?;
    let Ok(upgrade) = upgrade else { return Ok(upgrade_required()) };
    let holder = Holder::admit(&call.app, caller, call.proofs()?)?;
    let tasks = call.app.world.tasks.clone();
    // axum's own task would outlive the host.
    Ok(Wire::bound(upgrade).on_upgrade(async move |socket| {
        tasks.spawn(session::serve(Wire::new(socket), holder));
    }))
}

fn upgrade_required() -> Response {
    let message = "this route takes a WebSocket; a proxy must pass on `Upgrade` and `Connection`";
    let headers = [(UPGRADE, "websocket"), (CONNECTION, "upgrade"), (SEC_WEBSOCKET_VERSION, "13")];
    (headers, Problem::new(StatusCode::UPGRADE_REQUIRED, "upgrade_required", message))
        .into_response()
}
