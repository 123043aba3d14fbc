//! The HTTP routes: OpenWOP, EEP, and the product's own under `/api/`.
//!
//! A handler makes its checks in the order that the protocol fixes, one line each, and then asks
//! the runtime or the feed. No rule about runs or events lives here.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod api;
mod app;
mod auth;

mod eep;

mod listen;
mod load;
mod openapi;
mod openwop;
mod operations;
mod reply;
mod request;
mod request_log;
mod responses;
mod routes;
#[allow(dead_code)]
mod routing;
mod sse;

mod surface;
#[cfg(test)]
mod throttle_tests;
mod tls;

pub use app::{App, Settings};
pub use listen::{OVERFLOW_CONNECTIONS, serve};
pub use request::ApiRequest;
pub use responses::meter as meter_responses;
pub use routes::router;
use throughline_service::{cursor, fields, idempotency, keys, throttle};
pub use tls::Tls;
