//! `/eep/pulse`, through a real WebSocket client. What takes minutes is tested in the server's
//! crate, on a paused clock.

mod chat;
mod events;
mod frames;
mod keys;
mod socket;

pub use socket::Socket;

use crate::support::*;

/// The DID of the entity `shop` on a [`host`].
const SHOP: &str = "did:web:events.example:u:default:shop";

fn host(flags: &[&str]) -> Host {
    Host::with_flags(&[&["--public-url", "https://events.example"], flags].concat())
}

/// Publishes events, and returns their ids.
fn publish(client: &Client, source: &str, count: usize) -> Vec<Value> {
    let event = json!({"source": source, "type": "com.shop.sale.made"});
    items(&client.post("/api/events", vec![event; count].into()).is(201)["ids"]).to_vec()
}
