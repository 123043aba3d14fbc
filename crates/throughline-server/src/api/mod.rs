//! The product's own routes, for what the protocols leave to the host.

mod entities;

mod events;
mod keys;
mod runs;
mod secrets;
mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, patch, post};

use crate::App;
use crate::routing::Routes;
use crate::subscriptions::{ApiSurface, change, create};

pub(crate) fn declared() -> Routes {
    Routes::default()
        .merge(workflows::routes())
        .merge(runs::routes())
        .merge(keys::routes())
        .merge(secrets::routes())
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
}
