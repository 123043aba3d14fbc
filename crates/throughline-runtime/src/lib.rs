//! Drives runs: asks the engine, commits what it decides, and only then acts on it.
//!
//! A run is rows in the store. It is loaded under a permit of the memory budget when something
//! happens to it, and is then kept only while nobody needs the room.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod blocking;
mod calls;
mod commands;
mod driver;
pub mod executors;
mod queries;
mod records;
mod runtime;
mod scheduler;
mod settings;
mod state;
pub mod tokens;
mod triggers;
mod workflows;

pub use commands::forks::ForkKind;
pub use commands::{IdempotencyRecordFor, NewRun, Outcome};
pub use queries::summary::{InterruptSummary, SnapshotText};
pub use queries::{FoldedRun, RunLog};
pub use records::cipher::MasterKey;
pub use records::fold_record;
pub use runtime::Runtime;
pub use settings::secrets::Secrets;
pub use settings::vars::Vars;
pub use triggers::{TriggerBacklog, WebhookOutcome, WebhookRequest, WebhookTrigger};
pub use workflows::{Registration, WorkflowRevision, Workflows};
