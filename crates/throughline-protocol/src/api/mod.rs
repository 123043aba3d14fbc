//! The HTTP API: every route with the types of its request and its reply, one module for each
//! resource. Doc comments on routes and types are the text of the OpenAPI document.
//!
//! A query parameter is kept as the text that was sent. The use case parses it, since the protocols
//! let no fault in it be reported before the key, the scope and the lookup have been checked.

pub mod approvals;
mod body;
pub mod capabilities;
mod common;
pub mod eep_discovery;
pub mod eep_events;
pub mod eep_subscriptions;
pub mod files;
pub mod forks;
pub mod keys;
pub mod openapi;
pub mod operations;
pub mod portal;
pub mod publishing;
mod route;
pub mod runs;
pub mod search;
pub mod secrets;
pub mod subscriptions;
pub mod webhooks;
pub mod workflows;

pub use self::body::{from_body, nullable};
pub use self::common::*;
pub use self::route::*;
