//! What the runtime and the event feed reach the world through: the clock, tasks, randomness, the
//! vault, outbound HTTP, the memory budget and telemetry.
//!
//! This crate is internal to Throughline, and its API may change in any release.

pub mod budget;
pub mod egress;
pub mod telemetry;
mod vault;
pub mod world;

pub use vault::{Sealed, Vault, hmac_sha256};
pub use world::World;
