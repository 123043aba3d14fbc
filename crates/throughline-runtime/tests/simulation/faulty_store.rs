//! The store as one process sees it, with every fault that the store's contract allows.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use throughline_protocol::{EventId, FileId, Position, RunId, SubscriptionId, Timestamp};
use throughline_store::*;
use tokio::sync::broadcast;
use tokio::time::{sleep, timeout};

use crate::database::{Database, run_now};
use crate::process::{FaultPoint, Process};
use crate::recorder::Counter;

const HEARTBEAT: Duration = Duration::from_secs(1);

/// A process that makes this many store operations is taken to be in a busy loop.
const MAX_OPERATIONS: u64 = 200_000;

pub struct FaultyStore {
    db: Arc<Database>,
    process: Arc<Process>,
    signals: broadcast::Sender<Signal>,
    operations: AtomicU64,
}

impl FaultyStore {
    pub fn open(db: &Arc<Database>, process: &Arc<Process>) -> Arc<Self> {
        let (db, process, signals) =
            (Arc::clone(db), Arc::clone(process), broadcast::channel(64).0);
        let link = Arc::new(Self { db, process, signals, operations: AtomicU64::default() });
        if link.db.is_shared {
            link.process.tasks.spawn(Arc::clone(&link).run_heartbeats());
        }
        link
    }

    async fn run_heartbeats(self: Arc<Self>) {
        let mut last_failed = false;
        loop {
            let _ = timeout(HEARTBEAT, self.process.heartbeat_now.notified()).await;
            let heartbeat = self.with_faults("heartbeat", async {
                let mut leases = self.db.leases.lock();
                if !leases.is_live(self.process.id) {
                    self.db.recorder.count(Counter::LeaseExpired);
                }
                Ok(leases.heartbeat(self.process.id))
            });
            let heartbeat = heartbeat.await;
            // If the last heartbeat failed, its signals may be lost, so the node rechecks everything.
            let recovery = std::mem::replace(&mut last_failed, heartbeat.is_err());
            let Ok(signals) = heartbeat else { continue };
            let own = [recovery.then_some(Signal::Resync), Some(Signal::LookForWork)];
            for signal in signals.into_iter().chain(own.into_iter().flatten()) {
                let _ = self.signals.send(signal);
            }
        }
    }

    /// Injects a delay, a failure, both or neither.
    async fn maybe_fail(&self) -> Result<()> {
        let Database { rng, recorder, .. } = &*self.db;
        if self.db.draws_fault() {
            recorder.count(Counter::SlowOperation);
            rng.sleep_up_to(rng.pick(&[2, 30, 400])).await;
        }
        self.process.wait_until_running().await;
        if self.process.is_partitioned() || self.db.draws_fault() {
            recorder.count(Counter::FailedOperation);
            return Err(StoreError::Unavailable("injected".to_owned()));
        }
        Ok(())
    }

    async fn before_operation(&self, operation: &'static str) -> Result<()> {
        *self.db.calls.lock().entry(operation).or_default() += 1;
        assert!(
            self.operations.fetch_add(1, Relaxed) < MAX_OPERATIONS,
            "a node spins on the store"
        );
        self.db.interceptor.lock().as_mut().map_or(Ok(()), |intercept| intercept(operation))?;
        if let millis @ 1.. = self.db.latency.load(Relaxed) {
            sleep(Duration::from_millis(millis)).await;
        }
        self.maybe_fail().await
    }

    /// Runs an operation, with a chance of a fault before it takes effect and again after.
    async fn with_faults<T>(
        &self,
        operation: &'static str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.before_operation(operation).await?;
        let outcome = run_now(work);
        self.maybe_fail().await?;
        outcome
    }

    fn row_as_seen_by(&self, row: RunRow) -> RunRow {
        self.db.leases.lock().row_as_seen_by(self.process.id, row)
    }

    /// A database server can still finish what a node sent just before it died.
    fn commit_after_crash(&self, change: Change) {
        let (db, me) = (Arc::clone(&self.db), self.process.id);
        tokio::spawn(async move {
            db.rng.sleep_up_to(2_000).await;
            if db.commit(me, change).is_ok() {
                db.recorder.count(Counter::CommitAfterCrash);
            }
        });
    }
}

/// Implements a trait for [`FaultyStore`]. The methods in brackets go to the store through the faults, and
/// any that follow are written out.
macro_rules! delegate {
    ($contract:ident [$($method:ident($($name:ident: $type:ty),*) -> $output:ty;)*] $($own:tt)*) => {
        #[async_trait]
        impl $contract for FaultyStore {
            $(async fn $method(&self, $($name: $type),*) -> Result<$output> {
                self.with_faults(stringify!($method), self.db.store.$method($($name),*)).await
            })*
            $($own)*
        }
    };
}

impl Store for FaultyStore {}

delegate! { CatalogStore [
    ensure_tenant(name: &str) -> Tenant;
    tenant(name: &str) -> Option<Tenant>;
    key_by_hash(hash: KeyHash) -> Option<Arc<ApiKey>>;
    keys(tenant: &Tenant, filter: KeyFilter, limit: usize) -> Vec<ApiKey>;
    has_keys() -> bool;
    tenants(after: TenantKey, limit: usize) -> Vec<Tenant>;
    keys_named(tenant: &Tenant, name: &str) -> Arc<[ApiKey]>;
    ensure_entity(tenant: &Tenant, name: &str) -> Entity;
    entities(tenant: &Tenant, after: &str, limit: usize) -> Vec<Entity>;
    entity_settings(tenant: &Tenant, entity: EntityKey) -> Arc<EntitySettings>;
    entity(tenant: &Tenant, name: &str) -> Option<Entity>;
    workflow(tenant: &Tenant, id: &str) -> Option<WorkflowHead>;
    workflows(tenant: &Tenant, lowest: u32, after: &str, limit: usize) -> Vec<WorkflowHead>;
    revision(tenant: &Tenant, id: RevisionId) -> Option<Revision>;
]}

delegate! { SettingsStore [
    vars_named(tenant: TenantKey, names: &[String]) -> Vec<Var>;
    vars(tenant: TenantKey, after: &str, limit: usize) -> Vec<Var>;
    secret(tenant: TenantKey, name: &str) -> Option<SealedSecret>;
    secrets(tenant: TenantKey, after: &str, limit: usize) -> Vec<Secret>;
]}

delegate! { FileStore [
    file_header(tenant: TenantKey, id: FileId) -> Option<Vec<u8>>;
    file_chunk(tenant: TenantKey, id: FileId, number: u32) -> Option<Vec<u8>>;
]}

delegate! { SharedStateStore [
    shared_state(tenant: TenantKey, key: Digest) -> Option<SharedState>;
]}

delegate! { TriggerStore [
    triggers(tenant: &Tenant, workflow: EntityKey) -> Vec<TriggerRow>;
    trigger_counts(tenant: &Tenant, workflow: EntityKey) -> Vec<TriggerCount>;
    scheduled_triggers(after: (Timestamp, i64), limit: usize) -> Vec<TriggerRow>;
]
    async fn trigger_became_due(&self) {
        loop {
            self.db.store.trigger_became_due().await;
            if !self.db.loses_notification() {
                return;
            }
        }
    }
}

delegate! { WatchStore [
    due_indexes(after: Digest, limit: usize) -> Vec<EventIndex>;
    runs_with_due_watches(after: i64, limit: usize) -> Vec<RunRow>;
    watches(tenant: &Tenant, run: i64) -> Vec<WatchRow>;
    next_match(index: Digest, digest: Digest, after: Position) -> Option<IndexedEvent>;
    indexed_entry(tenant: &Tenant, position: Position) -> Option<Entry>;
]
    async fn index_became_due(&self) {
        loop {
            self.db.store.index_became_due().await;
            if !self.db.loses_notification() {
                return;
            }
        }
    }
}

delegate! { LogStore [
    read(tenant: &Tenant, streams: &[Stream], after: Position, limit: usize) -> Page;
    positions_between(tenant: &Tenant, stream: Stream, after: Position, through: Position, limit: usize)
        -> Vec<Position>;
    head(tenant: &Tenant) -> Position;
    next_seq(tenant: &Tenant, source: EntityKey) -> i64;
    chat(tenant: &Tenant, source: EntityKey, before: Position, limit: usize) -> Vec<Entry>;
]}

delegate! { SearchStore [
    search_blocks(tenant: &Tenant, through: Position, limit: usize) -> Vec<SearchBlock>;
    search_buckets(tenant: &Tenant, blocks: &[Position], buckets: &[u32]) -> Vec<(Position, Vec<u8>)>;
    entries_at(tenant: &Tenant, positions: &[Position]) -> Vec<Entry>;
]}

delegate! { SubscriptionStore [
    subscription(tenant: &Tenant, id: SubscriptionId) -> Option<SubscriptionRow>;
    subscriptions(filter: SubscriptionFilter, after: i64, limit: usize) -> Vec<SubscriptionRow>;
    pending_deliveries(tenant: &Tenant, id: SubscriptionId, limit: usize, count_up_to: usize) -> PendingDeliveries;
    attempts(tenant: &Tenant, id: SubscriptionId, filter: AttemptFilter, limit: usize)
        -> Vec<(i64, DeliveryAttempt)>;
    undelivered(tenant: &Tenant, id: SubscriptionId, range: RangeInclusive<Position>, limit: usize) -> Vec<EventId>;
    waiting_events(tenant: &Tenant, id: SubscriptionId, through: Position, count_up_to: usize) -> WaitingEvents;
    outstanding(tenant: &Tenant, id: SubscriptionId, events: &[Position]) -> Vec<(Position, Outstanding)>;
    delivered_to(tenant: &Tenant, keys: &[i64], event: EventId) -> Vec<i64>;
    gaps(tenant: &Tenant, id: SubscriptionId, limit: usize) -> Vec<Gap>;
]}

delegate! { RetentionStore [
    prune(what: Expiring, cutoff: Timestamp, limit: usize) -> Pruned;
    expired_entries(tenant: &Tenant, cutoff: Timestamp, limit: usize) -> ExpiredEntries;
    reclaim_space() -> bool;
    scrub() -> ();
]}

delegate! { ChangeStore [
    idempotency_record(tenant: &Tenant, slot: Digest) -> Option<IdempotencyRecord>;
    check_writable() -> ();
]
    async fn commit(&self, change: Change) -> Result<Committed, CommitError> {
        self.before_operation("commit").await?;
        self.process.hit(FaultPoint::BeforeCommit);
        if self.process.is_dead() && self.db.is_shared && self.db.rng.chance(50) {
            self.commit_after_crash(change.clone());
        }
        self.process.wait_until_running().await;
        let outcome = self.db.commit(self.process.id, change);
        if outcome.is_ok() {
            self.process.hit(FaultPoint::AfterCommit);
        }
        let reply = self.maybe_fail().await;
        if reply.is_err() && outcome.is_ok() {
            self.db.recorder.count(Counter::UnknownOutcome);
        }
        reply?;
        outcome
    }

    fn listen(&self, listener: Arc<dyn LogListener>) {
        let _ = self.process.listener.set(listener);
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        self.db.is_shared.then_some(self)
    }
}

delegate! { RunStore [
    runs(tenant: &Tenant, filter: RunFilter, limit: usize) -> Vec<RunRow>;
    waiting_runs(tenant: &Tenant, before: i64, limit: usize) -> Vec<RunRow>;
    is_scope_busy(tenant: &Tenant, scope: Digest) -> bool;
    runs_tagged(tenant: &Tenant, tag: Digest, before: i64, limit: usize) -> Vec<RunRow>;
    spent(tenant: &Tenant, account: i64) -> throughline_protocol::Spending;
    contended_queue_entries() -> Vec<QueueEntry>;
    run_summary(tenant: &Tenant, id: &RunId) -> Option<String>;
    forks_mentioning(run: &RunRow) -> Vec<RunId>;
]
    async fn run(&self, tenant: &Tenant, id: &RunId) -> Result<Option<RunRow>> {
        let read = async { Ok(self.db.store.run(tenant, id).await?.map(|row| self.row_as_seen_by(row))) };
        self.with_faults("run", read).await
    }

    async fn run_log(&self, tenant: &Tenant, id: &RunId, from: LogStart) -> Result<Option<RunPage>> {
        self.with_faults("run_log", async {
            let found = self.db.store.run_log(tenant, id, from).await?;
            Ok(found.map(|page| RunPage { row: self.row_as_seen_by(page.row), ..page }))
        })
        .await
    }

    async fn deferred_runs(
        &self,
        tenant: &Tenant,
        queue: i64,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        self.with_faults("deferred_runs", async {
            let rows = self.db.store.deferred_runs(tenant, queue, after, usize::MAX).await?;
            let is_own = |row: &RunRow| !self.db.is_shared || self.db.leases.lock().last_wrote(self.process.id, row);
            Ok(rows.into_iter().filter(is_own).take(limit).map(|row| self.row_as_seen_by(row)).collect())
        })
        .await
    }

    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>> {
        self.with_faults("timers", async {
            let rows = self.db.store.timers(after, limit).await?;
            Ok(rows.into_iter().map(|row| self.row_as_seen_by(row)).collect())
        })
        .await
    }

    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        self.with_faults("abandoned_runs", async {
            let runs = self.db.leases.lock().abandoned_runs(self.process.id, after, limit);
            let mut rows = Vec::new();
            for (tenant, id) in runs {
                rows.extend(self.db.store.run(&tenant, &id).await?.map(|row| self.row_as_seen_by(row)));
            }
            Ok(rows)
        })
        .await
    }
}

#[async_trait]
impl Cluster for FaultyStore {
    fn node(&self) -> NodeId {
        self.process.id
    }

    fn signals(&self) -> broadcast::Receiver<Signal> {
        self.signals.subscribe()
    }

    async fn claim_subscriptions(&self, limit: usize) -> Result<Vec<(Tenant, SubscriptionId)>> {
        self.with_faults("claim_subscriptions", async {
            Ok(self.db.claim_subscriptions(self.process.id, limit))
        })
        .await
    }

    async fn owned_subscription(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<OwnedSubscription>> {
        self.with_faults("owned_subscription", async {
            let row = self.db.store.subscription(tenant, id).await?;
            let row = row.filter(|_| self.db.leases.lock().holds_subscription(self.process.id, id));
            Ok(row.map(|row| OwnedSubscription {
                revision: row.revision,
                version: row.delivery_state.version,
            }))
        })
        .await
    }

    async fn leave(&self) {
        if self.before_operation("leave").await.is_ok() {
            self.db.leases.lock().leave(self.process.id);
        }
    }
}
