//! Everything between a commit and its readers: tailing, visibility, webhooks and retention.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod cache;
mod envelope;
mod events;
mod feed;
pub mod gates;
pub mod history;
mod hub;
pub mod publish;
pub mod recent;
pub mod retention;
pub mod seq;
mod tail;
mod visibility;
pub mod webhooks;

pub use envelope::{AsCloudEvent, AsRunEvent, eep_type};
pub use events::{EventTail, terminal_event};
pub use feed::Feed;
pub use tail::{Tail, TailError};
pub use visibility::{
    AccessDenied, Selection, Viewer, check_entity_name, is_exempt_from_gates, reaches, stored_gates,
};
