//! The response that carries server-sent events.

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use throughline_service::Caller;
use throughline_service::sse::BodyStream;
pub(crate) use throughline_service::sse::{SseWriter as Outlet, StreamEnd as Ended};

use crate::App;

pub(crate) fn response(events: BodyStream) -> Response {
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        // nginx holds a response back unless it is told not to.
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(events)).into_response()
}

pub(crate) fn respond<F>(
    app: &Arc<App>,
    caller: Caller,
    write: impl FnOnce(Outlet) -> F,
) -> Response
where
    F: Future<Output = Result<(), Ended>> + Send + 'static,
{
    response(app.service.stream(caller, write))
}
