//! Real servers for tests. Each listens on loopback, and goes away with its files when it is
//! dropped or the test process ends, however that ends. Also the input of tests that [fuzz].
//!
//! This crate is internal to Throughline, and its API may change in any release.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a failure here must fail the test")]

pub mod fuzz;
pub mod manual;
mod pgbouncer;
mod postgres;
mod relay;
mod server;

pub use pgbouncer::PgBouncer;
pub use postgres::{Postgres, PostgresDatabase};
pub use relay::{Relay, Stranded};
