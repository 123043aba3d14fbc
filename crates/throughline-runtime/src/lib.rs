//! Drives runs: asks the engine, commits what it decides, and only then acts on it.
//!
//! At rest a run is only rows in the store. Whatever happens to it goes to its driver, which loads
//! the run, has the engine decide, commits the decision, and starts the calls in it.
//!
//! | Module | Its job |
//! |---|---|
//! | `commands` | Requests that change a run: create, submit, call back, fork, erase |
//! | `scheduler` | Wakes runs that no request asks for: timers, recovery, deferred calls, deadlocks |
//! | `triggers` | Starts runs from schedules, events and inbound webhooks |
//! | `inbound` | Reads the bodies that senders post to triggers and callbacks |
//! | `driver` | The loop for one run: load, decide, commit, act |
//! | `executors` | Makes the calls that steps ask for |
//! | `state` | A run in memory: loading, its memory permit, and the cache |
//! | `records` | Converts between the engine's records and the store's rows |
//! | `queries` | Reads runs without changing them |
//! | `workflows`, `settings` | Workflow revisions and their compiled plans; secrets and vars |
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod blocking;

mod commands;
mod driver;
pub mod executors;
mod inbound;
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
pub use commands::{IdempotencyRecordFor, NewRun, Outcome, no_such_run};
pub use inbound::MAX_POSTED_BYTES;
pub use queries::summary::{InterruptSummary, SnapshotText};
pub use queries::{FoldedRun, RunLog};

pub use records::fold_record;
pub use runtime::Runtime;
pub use settings::secrets::Secrets;
pub use settings::vars::Vars;
pub use triggers::{
    ScheduleCursor, TriggerBacklog, WebhookOutcome, WebhookRequest, WebhookTrigger,
};
pub use workflows::{MasterKey, Registration, WorkflowRevision, Workflows};
