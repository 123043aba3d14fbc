//! `GET /openapi.json`, which describes the routes that are mounted.

use axum::http::StatusCode;
use throughline_protocol::api::operations::GetOpenApi;
use throughline_protocol::api::{AnyJson, openapi};
use throughline_protocol::{ApiError, ErrorCode};
use throughline_service::Reply;

use crate::routes::all_routes;
use crate::routing::RouteRequest;

pub(crate) async fn document(
    request: RouteRequest<GetOpenApi>,
) -> Result<Reply<AnyJson>, ApiError> {
    let service = request.service();
    let text = request.app.openapi.get_or_init(|| {
        let routes = all_routes(service.settings.test_mode).declarations();
        Ok(openapi::document(&routes, service.world.publisher.base_url())?.to_string())
    });
    let text = text.clone().map_err(|fault| ApiError::new(ErrorCode::InternalError, fault))?;
    Ok(Reply::raw(StatusCode::OK, text))
}
