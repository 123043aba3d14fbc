//! The response that carries server-sent events.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use throughline_service::sse::BodyStream;

pub(crate) fn response(events: BodyStream) -> Response {
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        // nginx holds a response back unless it is told not to.
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(events)).into_response()
}
