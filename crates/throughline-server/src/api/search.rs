//! Finding events.

use throughline_protocol::api::search::SearchEvents;
use throughline_service::events::GateProofs;

use crate::eep::PROOFS_HEADER;
use crate::routing::{RouteRequest, Routes};

pub(super) fn routes() -> Routes {
    Routes::default().add_keyed(async |request: RouteRequest<SearchEvents>, caller| {
        let sent = Vec::from_iter(request.query_pairs());
        let (query, page) = (request.params(), request.params());
        let proofs = GateProofs(request.header(PROOFS_HEADER));
        request.service().search_events(&caller, &sent, query, &page, proofs).await
    })
}
