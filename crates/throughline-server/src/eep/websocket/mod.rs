//! `GET /eep/pulse`: entities' events and chat over a WebSocket.

mod connection;
mod frame;
mod socket;

use axum::http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use throughline_protocol::api::eep_events::EepOpenSocket;
use throughline_service::events::{EepError, GateProofs};
use tungstenite::handshake::derive_accept_key;

use self::socket::Socket;
use super::{PROOFS_HEADER, Problem};
use crate::request::ApiRequest;
use crate::routing::RouteRequest;

pub(super) async fn open(mut request: RouteRequest<EepOpenSocket>) -> Result<Response, EepError> {
    let caller = request.caller().await?;
    caller.authorize::<EepOpenSocket>()?;

    let Some((upgrade, accept)) = request.http.upgrade.take().zip(accept_key(&request)) else {
        return Ok(upgrade_required());
    };
    let (service, proofs) = (request.service(), GateProofs(request.header(PROOFS_HEADER)));
    let session = service.open_session(caller, request.peer, proofs)?;
    service.world.tasks.spawn(async move {
        if let Ok(upgraded) = upgrade.await {
            connection::serve(Socket::new(upgraded).await, session).await;
        }
    });
    let headers =
        [(CONNECTION, "upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_ACCEPT, &accept)];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}

/// The value of `Sec-WebSocket-Accept`, if the request is a WebSocket handshake. axum's own handshake
/// is not used, because its socket cannot send a message in fragments.
fn accept_key(request: &ApiRequest) -> Option<String> {
    let has_token = |header, token: &str| {
        request
            .header(header)
            .is_some_and(|list| list.split(',').any(|one| one.trim().eq_ignore_ascii_case(token)))
    };
    let key = request.headers.get(SEC_WEBSOCKET_KEY)?;
    (request.method == Method::GET
        && has_token(CONNECTION, "upgrade")
        && has_token(UPGRADE, "websocket")
        && has_token(SEC_WEBSOCKET_VERSION, "13"))
    .then(|| derive_accept_key(key.as_bytes()))
}

fn upgrade_required() -> Response {
    let message = "this route takes a WebSocket; a proxy must pass on `Upgrade` and `Connection`";
    let headers = [(UPGRADE, "websocket"), (CONNECTION, "upgrade"), (SEC_WEBSOCKET_VERSION, "13")];
    (headers, Problem::new(StatusCode::UPGRADE_REQUIRED, "upgrade_required", message))
        .into_response()
}
