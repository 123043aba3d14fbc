//! The product's own routes, for what the protocols leave to the host.

mod approvals;
mod keys;
mod run_and_wait;
mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::routing::{delete, get, post, put};

use crate::App;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/workflows", get(workflows::list))
        .route(
            "/api/workflows/{id}",
            put(workflows::register).get(workflows::show).delete(workflows::delete),
        )
        .route("/api/workflows/{id}/run", post(run_and_wait::run))
        .route("/api/approvals", get(approvals::list))
        .route("/api/keys", post(keys::create).get(keys::list))
        .route("/api/keys/{id}", delete(keys::revoke))
}
