//! A shop that gives its customers webhooks and event streams, with Throughline inside it.
//!
//! Run `cargo run --example embedded`, and then the commands that it prints.

use std::error::Error;
use std::net::SocketAddr;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use serde_json::json;
use throughline::{Event, Throughline};
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let shop = format!("http://{}", listener.local_addr()?);

    // Name a file, such as `shop-events.db`, to keep events and subscriptions across restarts.
    let events = Throughline::builder(format!("{shop}/hooks")).database(":memory:").start().await?;
    let key = events.create_key("acme", &["acme"]).await?;

    println!("Place an order, and then read it as the customer:");
    println!("curl -X POST {shop}/orders");
    println!("curl {shop}/hooks/eep/events -H 'Authorization: Bearer {key}'");

    let app = Router::new()
        .route("/orders", post(place_order))
        .with_state(events.clone())
        .nest("/hooks", events.router());
    Ok(axum::serve(listener, app.into_make_service_with_connect_info::<SocketAddr>()).await?)
}

async fn place_order(State(events): State<Throughline>) -> (StatusCode, String) {
    let event = Event::new("acme", "com.example.order.placed").data(json!({"total": 120}));
    match events.publish(event).await {
        Ok(id) => (StatusCode::CREATED, format!("published {id}\n")),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
    }
}
