//! What a customer may do and reach with a confined key. `console::portal` has its links.

mod egress;
mod limits;
mod ownership;

use crate::events::helpers::*;

/// `POST /api/subscriptions` for the shop's events, changed by `fields`.
fn create(client: &Client, url: &str, fields: Value) -> Reply {
    let usual = json!({"source": "shop", "types": [PAID], "url": url});
    client.post("/api/subscriptions", merged(usual, fields))
}
