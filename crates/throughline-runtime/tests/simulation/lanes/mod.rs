//! Webhook lanes and retention, below the HTTP layer.

mod costs;
mod erasure;
pub mod hooks;
mod lifecycle;
mod pacing;
