//! OpenWOP v2.

mod ancestry;
mod control;
pub(crate) mod create;
mod diff;
mod discovery;
mod effects;
pub(crate) mod fork;
pub(crate) mod interrupts;
pub(crate) mod links;
mod poll;
mod runs;
mod seams;
mod stream;
mod stream_mode;
mod stream_state;
mod version;
pub(crate) mod webhooks;

use std::sync::Arc;

use axum::Router;
use axum::http::Method;
use axum::routing::{delete, get, post};
use throughline_json::excerpt;
use throughline_protocol::ApiError;

pub(crate) use throughline_runtime::tokens;
pub(crate) use version::{VERSION, negotiate_version};

use crate::App;
use crate::reply::Refusal;
use crate::request::ApiRequest;

pub(crate) fn routes(with_seams: bool) -> Router<Arc<App>> {
    let router = Router::new()
        .route("/.well-known/openwop", get(discovery::document))
        .route("/workflows/{id}", get(discovery::workflow))
        .route("/runs", post(create::create).get(runs::list))
        .route("/runs:bulk-cancel", post(control::bulk_cancel))
        .route("/runs/{run}", get(runs::snapshot).post(control::act))
        .route("/runs/{run}/cancel", post(control::cancel))
        .route("/runs/{run}/compensation", get(runs::compensation))
        .route("/callbacks/{token}", post(interrupts::callback))
        .route("/runs/{run}/ancestry", get(ancestry::ancestry))
        .route("/runs/{run}/effects", get(effects::ledger))
        .route(effects::MANIFEST_PATH, get(effects::manifest))
        .route("/runs/{run}/events", get(stream::stream))
        .route("/runs/{run}/events/poll", get(poll::poll))
        .route("/runs/{run}/interrupts/{node}", post(interrupts::resolve_by_run))
        .route("/webhooks", post(webhooks::register))
        .route("/webhooks/{hook}", delete(webhooks::unregister))
        .route("/webhooks/{hook}/rotate-secret", post(webhooks::rotate_secret))
        .route("/webhooks/{hook}/dead-letters", get(webhooks::dead_letters))
        .route("/interrupts/{token}", get(interrupts::inspect).post(interrupts::resolve_by_token));
    match with_seams {
        true => {
            router.route("/conformance/seams/sample/test/idempotency/hold", post(seams::arm_hold))
        }
        false => router,
    }
}

/// For an unknown action after a run's id. It lists those that the method has.
async fn no_action(method: Method, request: ApiRequest, actions: &[&str]) -> Refusal {
    Refusal(no_route(method, request).await.0.with("supported", actions))
}

/// The registry has no code for a wrong method, so that is `not_found` too.
pub(crate) async fn no_route(method: Method, request: ApiRequest) -> Refusal {
    Refusal(ApiError::not_found(format!("there is no route {method} {}", excerpt(request.path()))))
}
