//! The storage contract, and its implementation on SQLite.
//!
//! A store keeps records and never interprets them. Every implementation promises that:
//!
//! - a [`Change`] commits whole or not at all, and is durable before anyone hears of it;
//! - a failed precondition is a [`Conflict`], which changes nothing and harms no other change;
//! - a tenant's log grows only at its end: once a position can be read, no lower one appears;
//! - each read sees one moment, which includes every commit acknowledged before the read began.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod catalog;
mod change;
mod error;
mod log;
mod runs;
pub mod sqlite;

use std::sync::Arc;

use async_trait::async_trait;
use throughline_protocol::{Position, RunId, Timestamp};

pub use catalog::*;
pub use change::*;
pub use error::*;
pub use log::*;
pub use runs::*;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// All that the rest of the host asks of a database.
pub trait Store: ChangeStore + CatalogStore + RunStore + LogStore {}

impl<S: ChangeStore + CatalogStore + RunStore + LogStore> Store for S {}

#[async_trait]
pub trait ChangeStore: Send + Sync {
    /// Once this is first polled, the change may commit even if the future is dropped.
    async fn commit(&self, change: Change) -> Result<Committed, CommitError>;

    /// Sets who hears of each commit's entries. There is one listener, set once.
    fn listen(&self, listener: Arc<dyn LogListener>);

    async fn receipt(&self, tenant: &Tenant, slot: Digest) -> Result<Option<Receipt>>;

    /// Deletes up to `limit` receipts made before `cutoff`, and returns how many.
    async fn prune_receipts(&self, cutoff: Timestamp, limit: usize) -> Result<usize>;
}

/// Tenants, keys, entities and workflows. A change to any is in force at the next read.
#[async_trait]
pub trait CatalogStore: Send + Sync {
    /// Finds the tenant, or makes it.
    async fn ensure_tenant(&self, name: &str) -> Result<Tenant>;
    async fn tenant(&self, name: &str) -> Result<Option<Tenant>>;

    /// Revoked and expired keys are found too.
    async fn key_by_hash(&self, hash: KeyHash) -> Result<Option<Arc<ApiKey>>>;
    /// Oldest first, starting after the key with the id `after`.
    async fn keys(&self, tenant: &Tenant, filter: KeyFilter, limit: usize) -> Result<Vec<ApiKey>>;
    async fn has_keys(&self) -> Result<bool>;

    async fn entity(&self, tenant: &Tenant, name: &str) -> Result<Option<Entity>>;

    /// A deleted workflow is found too, with no current revision.
    async fn workflow(&self, tenant: &Tenant, id: &str) -> Result<Option<WorkflowHead>>;
    /// The workflows whose current revision is `lowest` or higher, by id, starting above `after`.
    async fn workflows(
        &self,
        tenant: &Tenant,
        lowest: u32,
        after: &str,
        limit: usize,
    ) -> Result<Vec<WorkflowHead>>;
    /// Revisions never change, and outlive their workflow.
    async fn revision(&self, tenant: &Tenant, id: RevisionId) -> Result<Option<Revision>>;
}

#[async_trait]
pub trait RunStore: Send + Sync {
    async fn run(&self, tenant: &Tenant, id: &RunId) -> Result<Option<RunRow>>;

    /// A run with its log, from the entry that holds the event `from_sequence`.
    async fn run_with_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from_sequence: u32,
    ) -> Result<Option<(RunRow, Vec<Entry>)>>;

    /// Newest first.
    async fn runs(&self, tenant: &Tenant, filter: RunFilter, limit: usize) -> Result<Vec<RunRow>>;

    /// Runs of every tenant that have a timer, earliest first, starting above `after`, which is a
    /// time and a run's key.
    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>>;

    /// Runs of every tenant whose calls were in flight in a process that is gone, by key, starting
    /// above `after`.
    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>>;
}

#[async_trait]
pub trait LogStore: Send + Sync {
    /// The entries of these streams that end above `after`, merged in order.
    async fn read(
        &self,
        tenant: &Tenant,
        streams: &[Stream],
        after: Position,
        limit: usize,
    ) -> Result<Page>;

    /// The position of the tenant's newest entry.
    async fn head(&self, tenant: &Tenant) -> Result<Position>;
}
