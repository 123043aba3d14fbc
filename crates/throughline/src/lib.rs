//! Throughline inside your own [axum] application: mount its routes, and publish events with a
//! function call. Subscribers get all that the stand-alone host gives them.
//!
//! ```
//! use serde_json::json;
//! use throughline::{Event, Throughline};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), throughline::Error> {
//! let builder = Throughline::builder("https://shop.example/hooks").database("events.db");
//! # let builder = builder.database(":memory:");
//! let host = builder.start().await?;
//! let app = axum::Router::new().nest("/hooks", host.router());
//!
//! let customer_key = host.create_key("acme", &["acme"]).await?;
//! let event = Event::new("acme", "com.example.invoice.paid").data(json!({"total": 120}));
//! let id = host.publish(event).await?;
//! # assert!(id.starts_with("evt_"));
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod cli;
mod database;
mod embed;
mod host;
mod master_key;
mod resources;

pub use embed::{Builder, Error, Event, Throughline};
pub use throughline_protocol::Role;

/// The binary's `main`. It is not part of the API.
#[doc(hidden)]
pub use cli::main as command_line;
