//! Takes committed events to their readers: streams, history, search and webhooks.
//!
//! The path of an event:
//!
//! 1. The store commits a log entry, which holds one or more events, and notifies the [`Feed`].
//! 2. The feed passes the entry to each [`Tail`] that follows it. A tail that has fallen behind
//!    reads the store from its cursor instead, so a lost notification loses no event.
//! 3. A [`Viewer`] decides whether the reader may see each event.
//! 4. A stream or [`history`] renders the event for a client. Or a subscription's worker in
//!    [`webhooks`] signs it, sends it, and records the attempt.
//! 5. [`retention`] prunes the event, and records a gap for each subscription that missed it.
//!
//! This crate is internal to Throughline, and its API may change in any release.

pub mod cloudevents;
mod envelope;
mod feed;
pub mod gates;
pub mod history;
pub mod publish;
pub mod retention;
pub mod search;
mod visibility;
pub mod webhooks;

pub use envelope::{AsCloudEvent, AsRunEvent, eep_type};
pub use feed::event_tail::{EventTail, terminal_event};
pub use feed::tail::{Tail, TailError};
pub use feed::{Feed, seq};
pub use visibility::{
    AccessDenied, Selection, Viewer, check_entity_name, is_exempt_from_gates, reaches, stored_gates,
};
