//! Every route, and the layers around them.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::{from_fn, from_fn_with_state};
use tower_http::cors::{AllowOrigin, CorsLayer};

use crate::reply::refusal;
use crate::request::ApiRequest;
use crate::request_log::log_request;
use crate::routing::{Routes, no_route};
use crate::{App, api, eep, load, openapi, openwop, operations, responses};

/// The routes that use OpenWOP's error envelope and version header, and count toward the rate limit.
fn openwop_and_api_routes(test_mode: bool) -> Routes {
    openwop::routes(test_mode).merge(api::routes()).add(openapi::document)
}

/// Everything that [`router`] mounts.
pub(crate) fn all_routes(test_mode: bool) -> Routes {
    openwop_and_api_routes(test_mode).merge(eep::routes()).merge(operations::probes())
}

pub fn router(app: &Arc<App>) -> Router {
    let no_route = async |request: ApiRequest| refusal(&no_route(&request));
    let router = openwop_and_api_routes(app.service.settings.test_mode).into_router();
    let mut router = load::limit_rate(router, app)
        .merge(operations::probes().into_router())
        .fallback(no_route)
        .method_not_allowed_fallback(no_route)
        .layer(from_fn_with_state(Arc::clone(app), |State(app), request, next| {
            responses::meter(app, request, next, openwop::negotiate_version)
        }))
        .merge(eep::router(app));
    if tracing::enabled!(tracing::Level::DEBUG) {
        router = router.layer(from_fn(log_request));
    }
    if !app.settings.cors_origins.is_empty() {
        router = router.layer(cors(&app.settings.cors_origins));
    }
    router.with_state(Arc::clone(app))
}

fn cors(origins: &[HeaderValue]) -> CorsLayer {
    const REQUEST_HEADERS: &[&str] = &[
        "accept",
        "authorization",
        "cache-control",
        "content-type",
        "eep-version",
        "idempotency-key",
        "if-none-match",
        "last-event-id",
        "openwop-client-version",
        "openwop-dedup",
        "openwop-force-engine-version",
        "openwop-version",
        "traceparent",
        "tracestate",
        "x-eep-proofs",
    ];
    const RESPONSE_HEADERS: &[&str] = &[
        "eep-entity-did",
        "eep-version",
        "etag",
        "link",
        "openwop-idempotent-replay",
        "openwop-version",
        "ratelimit",
        "ratelimit-policy",
        "retry-after",
        "www-authenticate",
    ];
    let names = |names: &[&'static str]| {
        names.iter().copied().map(HeaderName::from_static).collect::<Vec<_>>()
    };
    let allowed = match origins.iter().any(|origin| origin == "*") {
        true => AllowOrigin::any(),
        false => AllowOrigin::list(origins.to_vec()),
    };
    CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers(names(REQUEST_HEADERS))
        .expose_headers(names(RESPONSE_HEADERS))
        .max_age(Duration::from_secs(600))
}
