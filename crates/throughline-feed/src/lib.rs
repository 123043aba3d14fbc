//! Everything between a commit and its readers: tailing, visibility, and the one way out.
//!
//! This crate is internal to Throughline, and its API may change in any release.

pub mod egress;
mod envelope;
pub mod history;
mod hub;
mod tail;
mod vault;
mod visibility;
pub mod world;

pub use envelope::{AsCloudEvent, AsRunEvent};
pub use tail::{Feed, Tail};
pub use vault::Vault;
pub use visibility::Viewer;
pub use world::World;
