//! Publishing events, and the settings of entities.

use throughline_protocol::api::publishing::*;

use crate::routing::{RouteRequest, Routes};

/// Room for a full batch of events of several kilobytes each.
const MAX_PUBLISH_BYTES: usize = 8 << 20;

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |mut request: RouteRequest<PublishEvents>, caller| {
            request.http.body_limit = MAX_PUBLISH_BYTES;
            request.service().publish_events(&caller, request.input()).await
        })
        .add_keyed(async |request: RouteRequest<ListEntities>, caller| {
            request.service().list_entities(&caller, &request.params()).await
        })
        .add_keyed(async |request: RouteRequest<GetEntitySettings>, caller| {
            request.service().get_entity(&caller, &request.route.name).await
        })
        .add_keyed(async |request: RouteRequest<PutEntity>, caller| {
            request.service().put_entity(&caller, &request.route.name, request.input()).await
        })
}
