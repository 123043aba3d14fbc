//! What the tests of several crates share: real servers, a fake clock for a child process, and
//! generated input ([fuzz]). Each server listens on loopback, and goes away with its files when it
//! is dropped or the test process ends, however that ends.
//!
//! This crate is internal to Throughline, and its API may change in any release.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a failure here must fail the test")]

mod clock;
pub mod fuzz;
pub mod manual;
mod pgbouncer;
mod postgres;
mod relay;
mod server;

pub use clock::FakeClock;
pub use pgbouncer::PgBouncer;
pub use postgres::{Postgres, PostgresDatabase};
pub use relay::{DelayedMessage, Relay};

/// Reads one of OpenWOP's own files, which this repository does not hold.
///
/// Mark a test that calls this with `#[ignore]`. `scripts/test` runs it if `THROUGHLINE_SAMPLES`
/// names the directory that has the files.
pub fn sample(name: &str) -> String {
    let Some(directory) = std::env::var_os("THROUGHLINE_SAMPLES") else {
        panic!("set THROUGHLINE_SAMPLES to a directory that holds {name}")
    };
    let path = std::path::Path::new(&directory).join(name);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
