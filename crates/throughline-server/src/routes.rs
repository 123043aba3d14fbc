//! Every route, and the layers around them.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderName, HeaderValue, Method};
use axum::middleware::from_fn;
use axum::routing::{any, get};
use serde_json::json;
use tower_http::cors::{AllowOrigin, CorsLayer};

use crate::call::Call;
use crate::reply::{Answer, Reply};
use crate::{App, api, eep, hooks, openwop};

pub fn router(app: &Arc<App>) -> Router {
    let mut router = openwop::routes(app.settings.test_mode)
        .merge(api::routes())
        .route("/hooks/{tenant}/{workflow}/{trigger}", any(hooks::receive))
        .route("/healthz", get(async || Reply::ok(&json!({"status": "ok"}))))
        .route("/readyz", get(ready))
        .fallback(openwop::no_route)
        .method_not_allowed_fallback(openwop::no_route)
        .layer(from_fn(openwop::negotiate_version))
        .merge(eep::routes(app));
    if !app.settings.cors_origins.is_empty() {
        router = router.layer(cors(&app.settings.cors_origins));
    }
    router.with_state(Arc::clone(app))
}

/// Unlike `/healthz`, this asks the database.
async fn ready(call: Call) -> Answer {
    let store = &call.app.world.store;
    match store.cluster() {
        Some(cluster) => cluster.check_ready().await?,
        None => drop(store.has_keys().await?),
    }
    Ok(Reply::ok(&json!({"status": "ready"})))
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
