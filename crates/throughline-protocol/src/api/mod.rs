//! The HTTP API: every route with the types of its request and its reply, one module for each
//! resource. Doc comments on routes and types are the text of the OpenAPI document.
//!
//! A query parameter is kept as the text that was sent. The use case parses it, since the protocols
//! let no fault in it be reported before the key, the scope and the lookup have been checked.

mod body;
mod common;
pub mod keys;
pub mod openapi;
pub mod operations;
mod route;
pub mod secrets;

pub use body::{from_body, nullable};
pub use common::*;
pub use route::*;
