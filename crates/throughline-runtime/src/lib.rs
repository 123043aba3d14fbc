//! Drives runs: asks the engine, commits what it decides, and only then acts on it.
//!
//! A run is in memory only while a call or a request is under way for it. At any other time it is
//! rows in the store, and a timer or a request loads it again.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod background;
mod calls;
mod driver;
mod elsewhere;
mod erasure;
pub mod executors;
mod fixtures;
mod forks;
mod plans;
mod queue;
mod records;
mod runs;
mod secrets;
pub mod tokens;
mod trace;
mod triggers;
mod workflows;

pub use forks::{Forking, Recorded};
pub use records::{fold_line, terminal_event};
pub use runs::{NewRun, Outcome, ReceiptFor, Runtime};
pub use secrets::Secrets;
pub use triggers::{Delivered, Hook, HookRequest};
pub use workflows::{Registered, Registration, Workflows};
