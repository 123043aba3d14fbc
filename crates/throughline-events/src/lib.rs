//! Everything between a commit and its readers: tailing, visibility, webhooks and retention.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod envelope;
mod feed;
pub mod gates;
pub mod history;
pub mod publish;
pub mod retention;
mod visibility;
pub mod webhooks;

pub use envelope::{AsCloudEvent, AsRunEvent, eep_type};
pub use feed::event_tail::{EventTail, terminal_event};
pub use feed::tail::{Tail, TailError};
pub use feed::{Feed, seq};
pub use visibility::{
    AccessDenied, Selection, Viewer, check_entity_name, is_exempt_from_gates, reaches, stored_gates,
};
