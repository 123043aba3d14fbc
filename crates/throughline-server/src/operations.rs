//! What an operator's tools ask: health, readiness and metrics.

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use throughline_platform::telemetry::metrics;
use throughline_protocol::ApiError;
use throughline_protocol::api::operations::*;

use crate::auth::bearer;
use crate::routing::{RouteRequest, Routes};

pub(crate) fn probes() -> Routes {
    Routes::default()
        .add(health::<GetHealth>)
        .add(async |request: RouteRequest<GetReadiness>| request.service().readiness().await)
        .add(metrics)
}

pub(crate) async fn health<R>(_: RouteRequest<R>) -> Result<Healthy, ApiError> {
    Ok(Healthy::Ok)
}

async fn metrics(request: RouteRequest<GetMetrics>) -> Result<Response, ApiError> {
    let (service, load) = (request.service(), &request.app.load);
    let mut page = match service.metrics_for_token(request.peer, bearer(&request.headers)).await {
        Some(page) => page,
        None => service.metrics(&request.caller().await?)?,
    };
    page.gauge("requests_under_way", "Requests that count as load", load.under_way());
    page.gauge("requests_waiting", "Long polls, and requests that wait for a run", load.waiting());
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], page.to_string()).into_response())
}
