//! The web console: HTML pages, rendered on the server.
//!
//! It holds no rules of its own. A page calls the same [service](throughline_service::Service) as
//! the API, which checks the session's key and says which actions are possible. From the server's
//! crate it takes only the bounded reading of a request, the metering of responses, and the sending
//! of a file.
//!
//! Templates escape all text, and none marks any as safe.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod approvals;
mod assets;
mod events;
mod format;
mod graph;
mod highlight;
mod inputs;
mod layout;
mod link;
mod portal;
mod runs;
mod session;
mod subscriptions;
mod visit;
mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{any, get, post};
use futures_util::future::BoxFuture;
use throughline_protocol::ApiError;
use throughline_server::{App, download_file, meter_responses};
use throughline_service::PORTAL_PATH;

use crate::layout::ErrorContext;
use crate::subscriptions::endpoint;
use crate::visit::{PageResult, Visit};

const CONSOLE_PATH: &str = "/console";

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// How many rows a list shows at a time.
const PAGE_SIZE: usize = 25;

pub fn router(app: &Arc<App>) -> Router {
    shared_routes(CONSOLE_PATH)
        .merge(shared_routes(PORTAL_PATH))
        .route(&format!("{PORTAL_PATH}/open/{{token}}"), get(page(portal::open)))
        .route(
            "/console/subscriptions/portal",
            get(page(portal::link_form)).post(page(portal::make_link)),
        )
        .route("/console/login", get(page(session::login_form)).post(page(session::log_in)))
        .route("/console/runs", get(page(runs::list)))
        .route("/console/runs/{run}", get(page(runs::show)).post(page(runs::act)))
        .route("/console/workflows", get(page(workflows::list)))
        .route("/console/workflows/{id}", get(page(workflows::show)).post(page(workflows::start)))
        .route("/console/approvals", get(page(approvals::list)))
        .route(
            "/console/approvals/{id}",
            get(page(link::show_to_session)).post(page(link::decide_as_session)),
        )
        .route("/console/link/{token}", get(page(link::show)).post(page(link::decide)))
        .route("/console/files/{id}", get(page(download)))
        .route("/console/{*rest}", any(page(not_found)))
        .method_not_allowed_fallback(page(not_found))
        .route_layer(from_fn_with_state(Arc::clone(app), |State(app), request, next| {
            meter_responses(app, request, next, security_headers)
        }))
        .with_state(Arc::clone(app))
}

/// The pages that both the console and the portal have.
fn shared_routes(root: &str) -> Router<Arc<App>> {
    let at = |path: &str| format!("{root}{path}");
    Router::new()
        .route(root, get(page(session::home)))
        .route(&at("/"), get(page(session::home)))
        .route(&at("/logout"), post(page(session::log_out)))
        .route(&at("/events"), get(page(events::list)))
        .route(&at("/events/{id}"), get(page(events::show)).post(page(events::redeliver)))
        .route(
            &at("/subscriptions"),
            get(page(subscriptions::list)).post(page(subscriptions::recover_all)),
        )
        .route(&at("/subscriptions/new"), get(page(endpoint::new)).post(page(endpoint::create)))
        .route(
            &at("/subscriptions/{id}"),
            get(page(subscriptions::show)).post(page(subscriptions::act)),
        )
        .route(
            &at("/subscriptions/{id}/edit"),
            get(page(endpoint::edit)).post(page(endpoint::change)),
        )
        .route(&at("/assets/{name}"), get(assets::serve))
}

/// Wraps a handler. It runs only after the session is resolved and any form has passed the CSRF
/// check. Its error is rendered as a page.
fn page<F>(
    handle: fn(Visit) -> F,
) -> impl Fn(State<Arc<App>>, Request) -> BoxFuture<'static, Response> + Clone + Send + Sync
where
    F: Future<Output = PageResult> + Send + 'static,
{
    move |State(app), request| {
        Box::pin(async move {
            let mut visit = Visit::new(app, request);
            let admitted = visit.admit().await;
            let error_context = ErrorContext::of(&visit);
            let shown = match admitted {
                Ok(()) => handle(visit).await,
                Err(error) => Err(error),
            };
            shown.unwrap_or_else(|error| error_context.render(&error))
        })
    }
}

async fn download(visit: Visit) -> PageResult {
    download_file(&visit.request.app, visit.caller()?, &visit.id()).await
}

async fn not_found(_: Visit) -> PageResult {
    Err(ApiError::not_found("the console has no such page"))
}

/// Adds the security headers. An approval link has a token in its URL, so no referrer goes to other
/// sites.
async fn security_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.entry(CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(POLICY));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
