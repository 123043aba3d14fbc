//! The services that the runtime and the event feed are built on: the clock, tasks, randomness, the
//! vault, outbound HTTP, the memory budget and telemetry. A [`World`] bundles them with the store.
//!
//! This crate is internal to Throughline, and its API may change in any release.

pub mod budget;
pub mod coding;
pub mod egress;
pub mod files;
pub mod telemetry;
mod vault;
pub mod world;

pub use vault::{Sealed, Vault, hmac_sha256};
pub use world::World;
