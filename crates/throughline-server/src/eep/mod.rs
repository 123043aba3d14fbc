//! EEP: the tenant's feed as CloudEvents.

mod history;
mod problem;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use throughline_protocol::eep::VERSION;
use throughline_protocol::json::excerpt;

use crate::App;
use crate::call::Call;
use problem::Problem;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/eep/events", get(history::page))
        .route("/eep/{*rest}", any(no_route))
        .method_not_allowed_fallback(no_route)
        .route_layer(from_fn(negotiate_version))
}

async fn no_route(method: Method, call: Call) -> Problem {
    Problem::from(crate::openwop::no_route(method, call).await.0)
}

/// A client that names no version gets this one.
async fn negotiate_version(request: Request, next: Next) -> Response {
    const HEADER: &str = "eep-version";
    let mut response = match request.headers().get(HEADER).filter(|asked| *asked != VERSION) {
        None => next.run(request).await,
        Some(asked) => {
            let message = format!("this publisher speaks EEP {VERSION}");
            Problem::new(
                StatusCode::HTTP_VERSION_NOT_SUPPORTED,
                "eep_version_not_supported",
                message,
            )
            .with("requested_version", excerpt(&String::from_utf8_lossy(asked.as_bytes())))
            .with("supported_versions", [VERSION])
            .with("preferred_version", VERSION)
            .into_response()
        }
    };
    response.headers_mut().insert(HEADER, HeaderValue::from_static(VERSION));
    response
}
