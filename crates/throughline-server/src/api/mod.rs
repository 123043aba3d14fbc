//! The product's own routes, for what the protocols leave to the host.

pub mod files;
mod keys;
mod portal;
mod publishing;
mod runs;
mod search;
mod secrets;
mod subscriptions;
mod workflows;

use crate::routing::Routes;

pub(crate) fn routes() -> Routes {
    Routes::default()
        .merge(workflows::routes())
        .merge(runs::routes())
        .merge(files::routes())
        .merge(keys::routes())
        .merge(secrets::routes())
        .merge(publishing::routes())
        .merge(search::routes())
        .merge(portal::routes())
        .merge(subscriptions::routes())
}
