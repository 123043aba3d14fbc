//! What an operator's tools ask: health, readiness and metrics. Also the log of requests.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use throughline_json::json;
use throughline_platform::telemetry::metrics::{self, Surface};
use throughline_protocol::{ApiError, ErrorCode, Scope, eep};
pub(crate) use throughline_service::stopping;
use tokio::time::Instant;

use crate::auth::{bearer, bearer_key};
use crate::eep::Problem;
use crate::reply::{HttpResult, Refusal, Reply};
use crate::request::ApiRequest;
use crate::throttle::Target;
use crate::{App, DEFAULT_TENANT, openwop};

pub(crate) fn add_routes(router: Router<Arc<App>>) -> Router<Arc<App>> {
    router
        .route("/healthz", get(async || Reply::ok(&json!({"status": "ok"}))))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
}

/// Unlike `/healthz`, this asks the database.
async fn ready(request: ApiRequest) -> HttpResult {
    let world = &request.app.world;
    if world.tasks.is_draining() {
        return Err(stopping().into());
    }
    world.store.check_writable().await?;
    Ok(Reply::ok(&json!({"status": "ready"})))
}

/// The counts are of all tenants together, so they are the operator's alone. With the token, a
/// scrape needs no database and cannot be shed.
async fn metrics(request: ApiRequest) -> HttpResult<Response> {
    let App { settings, load, service, .. } = &*request.app;
    let (world, webhooks) = (&service.world, &service.webhooks);
    if let Some(token) = bearer(&request.headers) {
        request.app.attempt(request.peer, Target::Key).before_checking(token.len()).await;
    }
    if settings.metrics_token.is_none() || settings.metrics_token != bearer_key(&request.headers) {
        let caller = request.authorize(Scope::Admin).await?;
        if &*caller.tenant().name != DEFAULT_TENANT {
            let message = "metrics are for THROUGHLINE_METRICS_TOKEN, and admins of `default`";
            return Err(ApiError::new(ErrorCode::Forbidden, message).into());
        }
    }
    let (mut page, backlog) = (world.telemetry.metrics.scrape(&world.budget), webhooks.lag());
    let age = backlog.oldest.map(|oldest| world.clock.now().since(oldest)).unwrap_or_default();
    page.gauge(
        "backlog_age_seconds",
        "The age of the oldest event that an active subscription waits for",
        age.as_secs_f64(),
    );
    page.gauge("subscriptions", "Subscriptions that this node holds", backlog.workers);
    page.gauge("subscriptions_paused", "Those of them that are paused", backlog.paused);
    page.gauge("requests_under_way", "Requests that count as load", load.under_way());
    page.gauge(
        "request_body_bytes",
        "What the large bodies under way hold",
        world.budget.requests.usage().used,
    );
    page.gauge("requests_waiting", "Long polls, and requests that wait for a run", load.waiting());
    let (queues, since) = request.app.runtime.call_queues();
    let waited = since.map(|since| world.clock.now().since(since)).unwrap_or_default();
    page.gauge("call_queues", "Origins for which calls wait in the database", queues);
    page.gauge(
        "call_queue_age_seconds",
        "How long the foremost such call has waited",
        waited.as_secs_f64(),
    );
    Ok(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], page.to_string()).into_response())
}

pub(crate) fn surface_of(path: &str) -> Surface {
    match path.split('/').nth(1).unwrap_or_default() {
        "api" => Surface::Api,
        "eep" | "u" | "resolve" | "did.json" | "health" => Surface::Eep,
        ".well-known" if path.ends_with(".json") => Surface::Eep,
        "hooks" => Surface::Hooks,
        "console" => Surface::Console,
        "healthz" | "readyz" | "metrics" => Surface::Probes,
        _ => Surface::OpenWop,
    }
}

/// A refusal from outside the router, in the form that the surface's own have.
pub(crate) fn refuse(surface: Surface, error: ApiError) -> Response {
    match surface {
        Surface::Eep => ([("eep-version", eep::VERSION)], Problem::from(error)).into_response(),
        _ => ([("openwop-version", openwop::VERSION)], Refusal(error)).into_response(),
    }
}

/// A path can hold a token, so of its segments only short, plain words are kept.
fn route_of(path: &str) -> String {
    let is_word = |segment: &str| {
        segment.len() <= 16 && segment.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'-' | b'.'))
    };
    let segments =
        path.split('/').take(8).map(|segment| if is_word(segment) { segment } else { "*" });
    Vec::from_iter(segments).join("/")
}

pub(crate) async fn log_request(request: Request, next: Next) -> Response {
    let route = route_of(request.uri().path());
    let (method, began) = (request.method().clone(), Instant::now());
    let response = next.run(request).await;
    tracing::debug!(
        %method,
        route,
        status = response.status().as_u16(),
        millis = began.elapsed().as_millis() as u64,
        "a request was answered"
    );
    response
}
