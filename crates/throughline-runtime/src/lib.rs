//! Drives runs: asks the engine, commits what it decides, and only then acts on it.
//!
//! A run is rows in the store. It is loaded under a permit of the memory budget when something
//! happens to it, and is then kept only while nobody needs the room.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod accounts;
mod blocking;
mod cache;
mod callbacks;
mod calls;
mod cipher;
mod deadlocks;
mod deferred;
mod driver;
mod elsewhere;
mod erasure;
pub mod executors;
mod fixtures;
mod forks;
mod loaded;
mod named;
mod plans;
mod queue;
mod reading;
mod records;
mod runs;
mod secrets;
mod summary;
pub mod tokens;
mod trace;
mod triggers;
mod vars;
mod votes;
mod waking;
mod workflows;

pub use cipher::MasterKey;
pub use forks::ForkKind;
pub use reading::{FoldedRun, RunLog};
pub use records::fold_record;
pub use runs::{IdempotencyRecordFor, NewRun, Outcome, Runtime};
pub use secrets::Secrets;
pub use summary::{InterruptSummary, SnapshotText};
pub use triggers::{TriggerBacklog, WebhookOutcome, WebhookRequest, WebhookTrigger};
pub use vars::Vars;
pub use workflows::{Registration, WorkflowRevision, Workflows};
