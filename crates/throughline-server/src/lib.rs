//! The HTTP routes: OpenWOP, EEP, and the product's own under `/api/`.
//!
//! A handler only turns a request into a call of `throughline-service`, which holds the rules.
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
mod routing;
mod sse;
mod surface;
#[cfg(test)]
mod throttle_tests;
mod tls;

pub use api::files::download as download_file;
pub use app::{App, Settings};
pub use listen::{OVERFLOW_CONNECTIONS, serve};
pub use request::ApiRequest;
pub use responses::meter as meter_responses;
pub use routes::router;
pub use tls::Tls;
