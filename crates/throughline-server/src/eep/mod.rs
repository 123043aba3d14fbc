//! The routes of EEP, the Entity Engagement Protocol: discovering entities, subscribing to them, and
//! reading their events as CloudEvents.

mod discovery;
mod events;
mod problem;
mod rate_limit;
mod subscriptions;
#[cfg(test)]
pub mod tests;
mod websocket;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use throughline_json::excerpt;
use throughline_protocol::eep::VERSION;

pub(crate) use self::problem::Problem;
use crate::request::ApiRequest;
use crate::routing::{self, Routes};
use crate::{App, load, responses};

pub(crate) const PROOFS_HEADER: &str = "x-eep-proofs";
const VERSION_HEADER: &str = "eep-version";

/// Every route, for the OpenAPI document.
pub(crate) fn routes() -> Routes {
    event_routes().merge(discovery::routes())
}

fn event_routes() -> Routes {
    subscriptions::routes().merge(events::routes()).add(websocket::open)
}

pub(crate) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    let router = event_routes()
        .into_router()
        .merge(discovery::router())
        .route("/eep/{*rest}", any(no_route))
        .method_not_allowed_fallback(no_route);
    load::limit_rate(router, app)
        .route_layer(from_fn_with_state(Arc::clone(app), |State(app), request, next| {
            responses::meter(app, request, next, negotiate_version)
        }))
        .route_layer(from_fn_with_state(Arc::clone(app), rate_limit::report_usage))
}

async fn no_route(request: ApiRequest) -> Problem {
    routing::no_route(&request).into()
}

/// The host speaks one version of EEP, which is also the default.
async fn negotiate_version(request: Request, next: Next) -> Response {
    let mut response = match request.headers().get(VERSION_HEADER).filter(|asked| *asked != VERSION)
    {
        None => next.run(request).await,
        Some(asked) => {
            let asked = excerpt(&String::from_utf8_lossy(asked.as_bytes()));
            Problem::unsupported_version(&asked).into_response()
        }
    };
    response.headers_mut().insert(VERSION_HEADER, HeaderValue::from_static(VERSION));
    response
}
