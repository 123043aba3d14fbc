//! Everything between a commit and its readers: tailing, visibility, webhooks, retention, and the
//! one way out.
//!
//! This crate is internal to Throughline, and its API may change in any release.

pub mod budget;
mod cache;
pub mod egress;
mod envelope;
mod events;
mod feed;
pub mod gates;
pub mod history;
mod hub;
pub mod numbered;
pub mod publish;
pub mod recent;
pub mod retention;
mod tail;
pub mod telemetry;
mod vault;
mod visibility;
pub mod webhooks;
pub mod world;

pub use envelope::{AsCloudEvent, AsRunEvent, eep_type};
pub use events::{Events, terminal_event};
pub use feed::Feed;
pub use tail::{Tail, TailError};
pub use vault::{Sealed, Vault};
pub use visibility::{
    Barred, Selection, Viewer, check_entity_name, is_exempt_from_gates, reaches, stored_gates,
};
pub use world::World;
