//! History, and the stream of server-sent events.

use axum::response::Response;
use throughline_protocol::api::eep_events::*;
use throughline_service::Reply;
use throughline_service::events::{EepError, GateProofs};

use super::PROOFS_HEADER;
use crate::routing::{RouteRequest, Routes};
use crate::sse;

pub(super) fn routes() -> Routes {
    Routes::default().add(history).add(stream)
}

async fn history(request: RouteRequest<EepListEvents>) -> Result<Reply<EventPage>, EepError> {
    let (caller, proofs) = (request.caller().await?, request.header(PROOFS_HEADER));
    request.service().list_events(&caller, request.params(), GateProofs(proofs)).await
}

async fn stream(request: RouteRequest<EepStreamEvents>) -> Result<Response, EepError> {
    let (caller, proofs) = (request.caller().await?, request.header(PROOFS_HEADER));
    let mut query: StreamQuery = request.params();
    if let Some(id) = request.header("last-event-id").filter(|id| !id.is_empty()) {
        query.last_event_id = Some(id.into_owned());
    }
    let stream = request.service().stream_events(caller, &query, GateProofs(proofs)).await?;
    Ok(sse::response(stream))
}
