//! Publishing events, and the settings of entities.

use throughline_protocol::api::publishing::*;
use throughline_service::Reply;

use crate::routing::{Handled, RouteRequest, Routes};

/// Room for a full batch of events of several kilobytes each.
const MAX_PUBLISH_BYTES: usize = 8 << 20;

pub(super) fn routes() -> Routes {
    Routes::default().add(publish).add(list_entities).add(get_entity).add(put_entity)
}

async fn publish(mut request: RouteRequest<PublishEvents>) -> Handled<PublishEvents> {
    request.http.body_limit = MAX_PUBLISH_BYTES;
    let caller = request.caller().await?;
    request.service().publish_events(&caller, request.input()).await
}

async fn list_entities(request: RouteRequest<ListEntities>) -> Handled<ListEntities> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().list_entities(&caller, &request.params()).await?))
}

async fn get_entity(request: RouteRequest<GetEntitySettings>) -> Handled<GetEntitySettings> {
    let caller = request.caller().await?;
    Ok(Reply::ok(&request.service().get_entity(&caller, &request.route.name).await?))
}

async fn put_entity(request: RouteRequest<PutEntity>) -> Handled<PutEntity> {
    let caller = request.caller().await?;
    request.service().put_entity(&caller, &request.route.name, request.input()).await
}
