//! `GET /eep/pulse`: entities' events and chat over a WebSocket.

mod channels;
mod chat;
mod frame;
mod holder;
mod session;
mod socket;

use axum::Extension;
use axum::http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use throughline_protocol::Scope;
use tungstenite::handshake::derive_accept_key;

use self::holder::Holder;
use self::socket::Socket;
use super::Problem;
use crate::request::ApiRequest;

pub(super) async fn open(
    method: Method,
    upgrade: Option<Extension<OnUpgrade>>,
    request: ApiRequest,
) -> Result<Response, Problem> {
    let caller = request.authorize_also_by_query(Scope::ReadEvents).await?;
    let Some((Extension(upgrade), accept)) =
        upgrade.zip(accept_key(&request).filter(|_| method == Method::GET))
    else {
        return Ok(upgrade_required());
    };
    let holder = Holder::admit(&request.app, request.peer, caller, request.proofs()?)?;
    request.app.world.tasks.spawn(async move {
        if let Ok(upgraded) = upgrade.await {
            session::serve(Socket::new(upgraded).await, holder).await;
        }
    });
    let headers =
        [(CONNECTION, "upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_ACCEPT, &accept)];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}

/// Nothing unless the request opens a WebSocket. axum's handshake gives a socket that cannot send
/// a message in fragments.
fn accept_key(request: &ApiRequest) -> Option<String> {
    let names = |header, token: &str| {
        request
            .header(header)
            .is_some_and(|list| list.split(',').any(|one| one.trim().eq_ignore_ascii_case(token)))
    };
    let key = request.headers.get(SEC_WEBSOCKET_KEY)?;
    (names(CONNECTION, "upgrade")
        && names(UPGRADE, "websocket")
        && names(SEC_WEBSOCKET_VERSION, "13"))
    .then(|| derive_accept_key(key.as_bytes()))
}

fn upgrade_required() -> Response {
    let message = "this route takes a WebSocket; a proxy must pass on `Upgrade` and `Connection`";
    let headers = [(UPGRADE, "websocket"), (CONNECTION, "upgrade"), (SEC_WEBSOCKET_VERSION, "13")];
    (headers, Problem::new(StatusCode::UPGRADE_REQUIRED, "upgrade_required", message))
        .into_response()
}
