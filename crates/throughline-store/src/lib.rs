//! The storage contract, and its implementations on SQLite and PostgreSQL.
//!
//! A store keeps records and never interprets them. Every implementation promises that:
//!
//! - a [`Change`] commits whole or not at all, and is durable before anyone hears of it;
//! - a failed precondition is a [`Conflict`], which changes nothing and harms no other change;
//! - a tenant's log grows only at its end: once a position can be read, no lower one appears;
//! - each read sees one moment, which includes every commit acknowledged before the read began.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod accounts;
mod annotations;
mod cache;
mod catalog;
mod change;
mod cluster;
mod descendants;
mod erasure;
mod error;
mod fair_queue;
mod files;
mod inheritance;
mod log;
mod multi_write;
mod panics;
pub mod postgres;
mod queue;
mod retention;
mod rows;
mod runs;
mod search;
mod settings;
mod shared_state;
pub mod sqlite;
mod subscriptions;
mod trigger_counts;
mod triggers;
mod watches;

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use throughline_protocol::{EventId, Position, RunId, Spending, SubscriptionId, Timestamp};

pub use accounts::*;
pub use annotations::KeyMark;
pub use catalog::*;
pub use change::*;
pub use cluster::*;
pub use descendants::*;
pub use erasure::*;
pub use error::*;
pub use files::*;
pub use inheritance::*;
pub use log::*;
pub use multi_write::*;
pub use panics::*;
pub use queue::*;
pub use retention::*;
pub use runs::*;
pub use search::*;
pub use settings::*;
pub use shared_state::*;
pub use subscriptions::*;
pub use trigger_counts::*;
pub use triggers::*;
pub use watches::*;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Why a process opens a database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// To run workflows. Only one process at a time may serve a SQLite file.
    Serve,
    /// To manage keys, with or without a server running.
    Administer,
}

/// All that the rest of the host asks of a database.
pub trait Store:
    ChangeStore
    + CatalogStore
    + RunStore
    + LogStore
    + SearchStore
    + SubscriptionStore
    + RetentionStore
    + SettingsStore
    + FileStore
    + SharedStateStore
    + TriggerStore
    + WatchStore
{
}

#[async_trait]
pub trait ChangeStore: Send + Sync {
    /// Commits a change. Once the future is first polled, the change may commit even if it is
    /// dropped.
    async fn commit(&self, change: Change) -> Result<Committed, CommitError>;

    /// Sets the listener that is told of each commit's entries. Only the first call has any effect.
    fn listen(&self, listener: Arc<dyn LogListener>);

    async fn idempotency_record(
        &self,
        tenant: &Tenant,
        slot: Digest,
    ) -> Result<Option<IdempotencyRecord>>;

    /// Returns `None` if only one process can serve the database.
    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }

    /// Fails while the database cannot take changes.
    async fn check_writable(&self) -> Result<()>;
}

/// Tenants, keys, entities and workflows. A change to any is in force at the next read.
#[async_trait]
pub trait CatalogStore: Send + Sync {
    /// Finds the tenant, or creates it.
    async fn ensure_tenant(&self, name: &str) -> Result<Tenant>;
    async fn tenant(&self, name: &str) -> Result<Option<Tenant>>;
    /// Lists tenants by key, starting above `after`.
    async fn tenants(&self, after: TenantKey, limit: usize) -> Result<Vec<Tenant>>;

    /// Revoked and expired keys are found too.
    async fn key_by_hash(&self, hash: KeyHash) -> Result<Option<Arc<ApiKey>>>;
    /// Lists keys oldest first.
    async fn keys(&self, tenant: &Tenant, filter: KeyFilter, limit: usize) -> Result<Vec<ApiKey>>;
    /// Up to 100 keys of this name that are not revoked: those that expire last, and of those the
    /// newest, first.
    async fn keys_named(&self, tenant: &Tenant, name: &str) -> Result<Arc<[ApiKey]>>;
    async fn has_keys(&self) -> Result<bool>;

    async fn entity(&self, tenant: &Tenant, name: &str) -> Result<Option<Entity>>;
    /// Finds the entity, or creates it.
    async fn ensure_entity(&self, tenant: &Tenant, name: &str) -> Result<Entity>;
    /// Lists entities by name, starting above `after`.
    async fn entities(&self, tenant: &Tenant, after: &str, limit: usize) -> Result<Vec<Entity>>;
    async fn entity_settings(
        &self,
        tenant: &Tenant,
        entity: EntityKey,
    ) -> Result<Arc<EntitySettings>>;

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

    /// Reads a run's row with a page of its log. The page stops growing past [`PAGE_BYTES`], and
    /// holds at least one entry if any is left. This is the only read that includes an
    /// [`Inheritance`].
    async fn run_log(&self, tenant: &Tenant, id: &RunId, from: LogStart)
    -> Result<Option<RunPage>>;

    /// The last [`RunWrite::summary`] that the run was given.
    async fn run_summary(&self, tenant: &Tenant, id: &RunId) -> Result<Option<String>>;

    /// Lists runs newest first.
    async fn runs(&self, tenant: &Tenant, filter: RunFilter, limit: usize) -> Result<Vec<RunRow>>;

    /// The runs in any waiting status whose key is below `before`, newest first. It is one read, so
    /// a run that moves from one such status to another is not missed.
    async fn waiting_runs(&self, tenant: &Tenant, before: i64, limit: usize)
    -> Result<Vec<RunRow>>;

    /// Whether a run that has not ended has this scope, and so keeps an exclusive run out of it.
    async fn is_scope_busy(&self, tenant: &Tenant, scope: Digest) -> Result<bool>;

    /// The runs that were made with this tag and whose key is below `before`, newest first.
    async fn runs_tagged(
        &self,
        tenant: &Tenant,
        tag: Digest,
        before: i64,
        limit: usize,
    ) -> Result<Vec<RunRow>>;

    /// Lists, oldest first, the forks of the same workflow whose log contains this run's id.
    async fn forks_mentioning(&self, run: &RunRow) -> Result<Vec<RunId>>;

    /// The sum of the [charges](Charge) to an account.
    async fn spent(&self, tenant: &Tenant, account: i64) -> Result<Spending>;

    /// Lists what deadlock detection needs: the queued runs that an ancestor waits for, and the
    /// runs that hold the slots which those need. The order is by tenant, and then by place in the
    /// queue.
    async fn contended_queue_entries(&self) -> Result<Vec<QueueEntry>>;

    /// Runs of every tenant that have a timer, earliest first, starting above `after`, which is a
    /// time and a run's key.
    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>>;

    /// Lists the runs that this node deferred in this queue, longest waiting first, starting above
    /// `after`, which is a time and a run's key. Without a cluster, it includes those of earlier
    /// processes.
    async fn deferred_runs(
        &self,
        tenant: &Tenant,
        queue: i64,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<RunRow>>;

    /// Runs of every tenant whose calls were in flight in a process that is gone, by key, starting
    /// above `after`.
    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>>;
}

#[async_trait]
pub trait LogStore: Send + Sync {
    /// The entries of these streams that end above `after`, merged in order. Entries that have
    /// left the feed are found only in their run's stream.
    async fn read(
        &self,
        tenant: &Tenant,
        streams: &[Stream],
        after: Position,
        limit: usize,
    ) -> Result<Page>;

    /// The positions of a stream's entries above `after` and up to `through` that are still in the
    /// feed, highest first.
    async fn positions_between(
        &self,
        tenant: &Tenant,
        stream: Stream,
        after: Position,
        through: Position,
        limit: usize,
    ) -> Result<Vec<Position>>;

    /// The position of the newest entry that the tenant has had.
    async fn head(&self, tenant: &Tenant) -> Result<Position>;

    /// How many events an entity has had, pruned ones too, which is the number of its next one.
    async fn next_seq(&self, tenant: &Tenant, source: EntityKey) -> Result<i64>;

    /// An entity's chat messages below `before` that are still in the feed, newest first.
    async fn chat(
        &self,
        tenant: &Tenant,
        source: EntityKey,
        before: Position,
        limit: usize,
    ) -> Result<Vec<Entry>>;
}

#[async_trait]
pub trait SubscriptionStore: Send + Sync {
    async fn subscription(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<SubscriptionRow>>;

    /// Lists subscriptions by key, starting above `after`.
    async fn subscriptions(
        &self,
        filter: SubscriptionFilter,
        after: i64,
        limit: usize,
    ) -> Result<Vec<SubscriptionRow>>;

    async fn pending_deliveries(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        limit: usize,
        count_up_to: usize,
    ) -> Result<PendingDeliveries>;

    /// Lists attempts newest first, each with its key.
    async fn attempts(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        filter: AttemptFilter,
        limit: usize,
    ) -> Result<Vec<(i64, DeliveryAttempt)>>;

    /// The keys of those of these subscriptions that have logged a successful attempt at the event.
    async fn delivered_to(&self, tenant: &Tenant, keys: &[i64], event: EventId)
    -> Result<Vec<i64>>;

    /// The newest gaps, oldest first, except those of undeliverable events. Pending retries whose
    /// events have been pruned count as one more gap.
    async fn gaps(&self, tenant: &Tenant, id: SubscriptionId, limit: usize) -> Result<Vec<Gap>>;

    /// The first events in this range that the subscription's gaps list, in order.
    async fn undelivered(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        range: RangeInclusive<Position>,
        limit: usize,
    ) -> Result<Vec<EventId>>;

    /// Events above `through` are left out, and neither count goes further than is asked.
    async fn waiting_events(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        through: Position,
        count_up_to: usize,
    ) -> Result<WaitingEvents>;

    /// Those of `events` that have a pending delivery or are listed in a gap, in the same order.
    async fn outstanding(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        events: &[Position],
    ) -> Result<Vec<(Position, Outstanding)>>;
}

/// Deletes old data. Events are pruned by a change, [`Write::PruneFeed`], and not here.
#[async_trait]
pub trait RetentionStore: Send + Sync {
    /// Deletes up to `limit` rows older than `cutoff`, or fewer [if they are
    /// large](PRUNED_BYTES_EACH).
    async fn prune(&self, what: Expiring, cutoff: Timestamp, limit: usize) -> Result<Pruned>;

    /// Describes the next batch of entries to prune: those at the start of the feed that are older
    /// than `cutoff`, bounded as in [`Self::prune`]. It reads none of their records.
    async fn expired_entries(
        &self,
        tenant: &Tenant,
        cutoff: Timestamp,
        limit: usize,
    ) -> Result<ExpiredEntries>;

    /// Gives some unused space back to the system, and returns whether there is more to give.
    async fn reclaim_space(&self) -> Result<bool>;

    /// Removes [erased](Write::Erase) data from the database's files, as far as that is possible.
    async fn scrub(&self) -> Result<()>;
}
