//! Each use case once, with its authorization and its typed request and reply. The HTTP API, the
//! console and the embedding API all act through [`Service`].
//!
//! A use case makes its checks in the order that the protocols fix: the scope, the id, the lookup,
//! and only then the query and the body.
//!
//! This crate is internal to Throughline, and its API may change in any release.

pub mod approvals;
mod auth;
pub mod body;
mod capabilities;
mod cursor;
pub mod entities;
pub mod events;
mod files;
mod holds;
mod idempotency;
pub mod keys;
mod operations;
pub mod params;
mod portal;
pub mod quotas;
mod reply;
pub mod runs;
mod secrets;
mod service;
mod sessions;
pub mod sse;
pub mod subscriptions;
pub mod throttle;
pub mod triggers;
pub mod workflows;

pub use auth::Caller;
pub use body::Input;
pub use portal::PORTAL_PATH;
pub use reply::{Reply, status_of};
pub use runs::no_such_run;
pub use service::{Service, Settings, stopping};
pub use sessions::{SESSION_LIFETIME, Session};
pub use throughline_store::{ApiKey, KeyHash, Tenant, TenantKey, digest};

/// The tenant of the host's operator.
pub const DEFAULT_TENANT: &str = "default";
