//! Every route, and the layers around them.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::{from_fn, from_fn_with_state};
use throughline_protocol::api::RouteInfo;
use tower_http::cors::{AllowOrigin, CorsLayer};

use crate::routing::Routes;
use crate::{App, api, eep, load, openwop, operations, responses};

/// The routes that speak OpenWOP's conventions, and those that speak EEP's.
fn declared(test_mode: bool) -> [Routes; 2] {
    [openwop::declared(test_mode).merge(api::declared()), eep::declared()]
}

pub(crate) fn declarations(test_mode: bool) -> impl Iterator<Item = &'static RouteInfo> {
    declared(test_mode)
        .into_iter()
        .chain([operations::probes(), Routes::default().add(crate::openapi::document)])
        .flat_map(|routes| Vec::from_iter(routes.declarations()))
}

pub fn router(app: &Arc<App>) -> Router {
    let test_mode = app.service.settings.test_mode;
    let [declared, _] = declared(test_mode);
    let router =
        declared.into_router().merge(Routes::default().add(crate::openapi::document).into_router());
    let mut router = load::limit_rate(router, app)
        .merge(operations::probes().into_router())
        .fallback(openwop::no_route)
        .method_not_allowed_fallback(openwop::no_route)
        .layer(from_fn_with_state(Arc::clone(app), |State(app), request, next| {
            responses::meter(app, request, next, openwop::negotiate_version)
        }))
        .merge(eep::router(app));
    if tracing::enabled!(tracing::Level::DEBUG) {
        router = router.layer(from_fn(crate::request_log::log_request));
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
