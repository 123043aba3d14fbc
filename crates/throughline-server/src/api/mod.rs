//! The product's own routes, for what the protocols leave to the host.

mod approvals;
mod entities;
mod erasure;
mod events;
mod keys;
mod references;
mod results;
mod run_and_wait;
mod secrets;

mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::routing::{delete, get, patch, post, put};

use crate::App;
use crate::openwop::fork;
use crate::routing::Routes;
use crate::subscriptions::{ApiSurface, change, create};

pub(crate) fn declared() -> Routes {
    Routes::default().merge(keys::routes()).merge(secrets::routes())
}

pub(crate) fn routes() -> Router<Arc<App>> {
    ApiSurface::Api
        .routes("/api/subscriptions")
        .route("/api/subscriptions", post(ApiSurface::Api.handler(create::create_as_operator)))
        .route("/api/subscriptions/{id}", patch(ApiSurface::Api.handler(change::patch)))
        .route(
            "/api/subscriptions/{id}/test",
            post(ApiSurface::Api.handler(change::send_test_event)),
        )
        .route("/api/events", post(events::publish))
        .route("/api/entities", get(entities::list))
        .route("/api/entities/{name}", get(entities::show).put(entities::replace))
        .route("/api/workflows", get(workflows::list))
        .route(
            "/api/workflows/{id}",
            put(workflows::register).get(workflows::show).delete(workflows::delete),
        )
        .route("/api/workflows/{id}/run", post(run_and_wait::run))
        .route("/api/runs/{run}", delete(erasure::erase_run))
        .route("/api/runs/{run}/steps/{step}/results", get(results::list))
        .route("/api/runs/{run}/retry", post(fork::retry))
        .route("/api/workflows/{id}/triggers", get(crate::hooks::list))
        .route("/api/approvals", get(approvals::list))
}
