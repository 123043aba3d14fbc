//! The store on SQLite: in a file, with every commit synced, or in memory.

mod accounts;
mod apply;
mod catalog;
mod compression;
mod connections;
mod damage;
mod database;
mod deliveries;
mod descendants;
mod entities;
mod erasure;
mod files;
mod gaps;
mod idempotency;
mod log;
mod multi_write;
mod open;
mod publish;
mod queue;
mod retention;
mod run_log;
mod run_pruning;
mod run_writes;
mod runs;
mod schema;
mod search;
mod settings;
mod shared_state;
mod subscriptions;
mod triggers;
mod watches;
mod writer;

pub use open::back_up;
pub(crate) use open::open_for_copy;

use crate::cache::Cache;
use crate::{Store, StoreError};
use connections::Connections;
use database::Database;

pub struct SqliteStore {
    connections: Connections,
    shared: std::sync::Arc<Shared>,
}

impl Store for SqliteStore {}

/// What the writer and the readers both use.
#[derive(Default)]
struct Shared {
    epoch: i64,
    cache: Cache,
    last_batch_failed: std::sync::atomic::AtomicBool,
    trigger_became_due: tokio::sync::Notify,
    index_became_due: tokio::sync::Notify,
    listener: std::sync::OnceLock<std::sync::Arc<dyn crate::LogListener>>,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        match error.sqlite_error_code() {
            None | Some(DatabaseCorrupt | NotADatabase) => Self::Damaged(error.to_string()),
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}

/// Converts a count for a `LIMIT` clause.
fn sql_limit(limit: usize) -> i64 {
    i64::try_from(limit).unwrap_or(i64::MAX)
}
