//! EEP: the feed as CloudEvents.

mod discovery;
mod history;
mod problem;
pub(crate) mod quota;
mod stream;
#[cfg(test)]
pub mod tests;
mod websocket;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use throughline_events::{Viewer, gates};
use throughline_json::{self as json, excerpt};
use throughline_protocol::ApiError;
use throughline_protocol::eep::VERSION;

pub(crate) use self::discovery::Profile;
pub(crate) use self::problem::Problem;
use crate::auth::Caller;
use crate::reply::Reply;
use crate::request::ApiRequest;
use crate::subscriptions::{ApiSurface, change, create};
use crate::{App, responses};

pub(crate) fn routes(app: &Arc<App>, declared: Router<Arc<App>>) -> Router<Arc<App>> {
    const LOG_SCHEMA: &str = include_str!("delivery-log.schema.json");
    let router = ApiSurface::Eep
        .routes("/eep/subscriptions")
        .merge(declared)
        .merge(discovery::routes())
        .route("/eep/subscribe", post(subscribe))
        .route("/eep/subscribe/{id}", ApiSurface::Eep.one_subscription())
        .route("/eep/subscriptions/{id}/test", post(send_test_event))
        .route("/eep/events", get(history::page))
        .route("/eep/stream", get(stream::stream))
        .route("/eep/pulse", get(websocket::open))
        .route(
            "/eep/schemas/delivery-log.json",
            get(([(CONTENT_TYPE, "application/schema+json")], LOG_SCHEMA)),
        )
        .route("/eep/{*rest}", any(no_route))
        .method_not_allowed_fallback(no_route);
    crate::load::limit_rate(router, app)
        .route_layer(from_fn_with_state(Arc::clone(app), |State(app), request, next| {
            responses::meter(app, request, next, negotiate_version)
        }))
        .route_layer(from_fn_with_state(Arc::clone(app), quota::report))
}

async fn subscribe(request: ApiRequest) -> Result<Reply, Problem> {
    quota::count_subscription(&request).await?;
    Ok(create::subscribe(request, ApiSurface::Eep).await?)
}

async fn send_test_event(request: ApiRequest) -> Result<Reply, Problem> {
    quota::count_subscription(&request).await?;
    Ok(change::send_test_event(request, ApiSurface::Eep).await?)
}

async fn no_route(method: Method, request: ApiRequest) -> Problem {
    Problem::from(crate::openwop::no_route(method, request).await.0)
}

impl ApiRequest {
    /// The proofs that the request presents to gates.
    fn proofs(&self) -> Result<Vec<json::Value>, ApiError> {
        let Some(header) = self.header("x-eep-proofs") else { return Ok(Vec::new()) };
        let proofs = json::parse(header.as_bytes())
            .map_err(|error| error.to_string())
            .and_then(gates::parse_proofs);
        proofs.map_err(|fault| ApiError::invalid(format!("X-EEP-Proofs: {fault}")))
    }

    fn viewer(&self, caller: &Caller) -> Result<Viewer, ApiError> {
        Ok(Viewer::of_key(&self.app.world, &caller.key).with_proofs(self.proofs()?, None))
    }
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
