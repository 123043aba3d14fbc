//! Publishing events, and the settings of entities.

use axum::http::header::CONTENT_TYPE;
use throughline_protocol::ApiError;
use throughline_protocol::api::publishing::*;
use throughline_service::events::{BinaryHeaders, ContentMode};

use crate::request::ApiRequest;
use crate::routing::{RouteRequest, Routes};

/// Room for a full batch of events of several kilobytes each.
const MAX_PUBLISH_BYTES: usize = 8 << 20;

pub(super) fn routes() -> Routes {
    Routes::default()
        .add_keyed(async |mut request: RouteRequest<PublishEvents>, caller| {
            request.http.body_limit = MAX_PUBLISH_BYTES;
            let (source, mode) =
                (request.query("source").map(String::from), content_mode(&request.http));
            request.service().publish_events(&caller, source, mode, request.input()).await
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

/// Tells the modes apart as CloudEvents' HTTP binding does: by the content type first.
fn content_mode(request: &ApiRequest) -> Result<ContentMode, ApiError> {
    const STRUCTURED: &str = "application/cloudevents";
    let content_type = request.header(CONTENT_TYPE);
    let start = content_type.as_ref().and_then(|text| text.get(..STRUCTURED.len()));
    if start.is_some_and(|start| start.eq_ignore_ascii_case(STRUCTURED)) {
        return Ok(ContentMode::Structured);
    }
    if !request.headers.contains_key("ce-specversion") {
        return Ok(ContentMode::Json);
    }
    let headers = request.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
    let content_type = content_type.filter(|_| !request.is_form());
    BinaryHeaders::read(headers, content_type.as_deref()).map(ContentMode::Binary)
}
