//! The web console, rendered on the server.
//!
//! It holds no rules of its own. A page reads under the API's own checks, and an action is a
//! request to the API's router with the visitor's key. No template marks any text as safe.

mod approvals;
mod assets;
mod code;
mod events;
mod frame;
mod graph;
mod inputs;
mod link;
mod runs;
mod session;
mod show;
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

use crate::visit::{Shown, Visit};
use throughline_server::{App, meter_responses};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// How many rows a list shows at a time.
const PAGE_SIZE: usize = 25;

pub fn router(app: &Arc<App>) -> Router {
    Router::new()
        .route("/console", get(page(session::home)))
        .route("/console/", get(page(session::home)))
        .route("/console/login", get(page(session::ask_for_key)).post(page(session::log_in)))
        .route("/console/logout", post(page(session::log_out)))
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
        .route("/console/events", get(page(events::list)))
        .route("/console/events/{id}", get(page(events::show)))
        .route("/console/subscriptions", get(page(subscriptions::list)))
        .route(
            "/console/subscriptions/{id}",
            get(page(subscriptions::show)).post(page(subscriptions::act)),
        )
        .route("/console/assets/{name}", get(assets::serve))
        .route("/console/{*rest}", any(page(no_page)))
        .method_not_allowed_fallback(page(no_page))
        .route_layer(from_fn_with_state(Arc::clone(app), |State(app), request, next| {
            meter_responses(app, request, next, guard)
        }))
        .with_state(Arc::clone(app))
}

/// No handler runs before its visitor is known and, for a form, the form is known to be ours.
fn page<F>(
    handle: fn(Visit) -> F,
) -> impl Fn(State<Arc<App>>, Request) -> BoxFuture<'static, Response> + Clone + Send + Sync
where
    F: Future<Output = Shown> + Send + 'static,
{
    move |State(app), request| {
        Box::pin(async move {
            let (visit, admitted) = Visit::begin(app, request).await;
            let refusals = visit.refusals();
            let shown = match admitted {
                Ok(()) => handle(visit).await,
                Err(error) => Err(error),
            };
            shown.unwrap_or_else(|error| refusals.explain(&error))
        })
    }
}

async fn no_page(_: Visit) -> Shown {
    Err(ApiError::not_found("the console has no such page"))
}

/// A link's token is in its address, so no other site may learn that.
async fn guard(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
