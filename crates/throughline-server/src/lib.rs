//! The HTTP routes: OpenWOP, EEP, the product's own under `/api/`, and the console.
//!
//! A handler makes its checks in the order that the protocol fixes, one line each, and then asks
//! the runtime or the feed. No rule about runs or events lives here.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod api;
mod app;
mod auth;
mod console;
mod cursor;
mod eep;
mod fields;
mod guesses;
mod hooks;
mod idempotency;
pub mod keys;
mod listen;
mod load;
mod openapi;
mod openwop;
mod operations;
mod reply;
mod request;
mod responses;
mod routes;
mod sse;
mod subscriptions;
mod tls;

pub use app::{App, Settings};
pub use eep::quota::Quotas;
pub use listen::{SPARE_PLACES, serve};
pub use load::RateLimit;
pub use routes::router;
pub use tls::Tls;

/// The tenant of the host's operator.
pub const DEFAULT_TENANT: &str = "default";
