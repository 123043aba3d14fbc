//! History, and the stream of server-sent events.

use axum::response::Response;
use throughline_protocol::api::eep_events::*;
use throughline_service::events::{EepError, GateProofs};
use throughline_service::{Caller, Reply};

use super::PROOFS_HEADER;
use crate::routing::{RouteRequest, Routes};
use crate::sse;

pub(super) fn routes() -> Routes {
    Routes::default().add_keyed(history).add_keyed(stream)
}

async fn history(
    request: RouteRequest<EepListEvents>,
    caller: Caller,
) -> Result<Reply<EventPage>, EepError> {
    let proofs = GateProofs(request.header(PROOFS_HEADER));
    request.service().list_events(&caller, request.params(), proofs).await
}

async fn stream(
    request: RouteRequest<EepStreamEvents>,
    caller: Caller,
) -> Result<Response, EepError> {
    let proofs = GateProofs(request.header(PROOFS_HEADER));
    let mut query: StreamQuery = request.params();
    if let Some(id) = request.header("last-event-id").filter(|id| !id.is_empty()) {
        query.last_event_id = Some(id.into_owned());
    }
    let stream = request.service().stream_events(caller, &query, proofs).await?;
    Ok(sse::response(stream))
}
