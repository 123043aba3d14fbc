//! Webhook delivery and retention, below the HTTP layer.

mod costs;
mod erasure;
mod lifecycle;
mod pacing;
mod panics;
pub mod support;
mod undelivered;
