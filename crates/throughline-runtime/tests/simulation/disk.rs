//! A real store behind every fault that its contract allows.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use throughline_protocol::{Position, RunId, SubscriptionId, Timestamp};
use throughline_store::sqlite::SqliteStore;
use throughline_store::*;

use crate::dice::Dice;

pub struct Disk {
    /// The truth, for a test to read without faults.
    pub store: SqliteStore,
    /// The percentage of operations that meet each kind of fault.
    pub fault_rate: AtomicU64,
    /// How many milliseconds each operation takes before it takes effect.
    pub latency: AtomicU64,
    /// How often each operation has been asked for.
    pub calls: Mutex<BTreeMap<&'static str, usize>>,
    /// How often the host has started.
    pub life: AtomicU32,
    /// The life that last changed each run. A store in memory never sees a restart, so this stands
    /// in for what a file records.
    writers: Mutex<BTreeMap<i64, (Tenant, RunId, u32)>>,
    hints: Arc<LossyHints>,
    dice: Dice,
}

/// Passes hints on to the latest life's listener, and loses some on the way.
#[derive(Default)]
struct LossyHints {
    listener: Mutex<Option<Arc<dyn LogListener>>>,
    is_losing: Mutex<bool>,
    journal: Mutex<Vec<Arc<Entry>>>,
}

impl LogListener for LossyHints {
    fn appended(&self, entries: &[Appended]) {
        self.journal.lock().extend(entries.iter().map(|appended| Arc::clone(&appended.entry)));
        if let Some(listener) = self.listener.lock().as_ref().filter(|_| !*self.is_losing.lock()) {
            listener.appended(entries);
        }
    }
}

impl Disk {
    pub fn new(dice: Dice) -> Self {
        let (store, hints) = (SqliteStore::in_memory().unwrap(), Arc::<LossyHints>::default());
        store.listen(Arc::clone(&hints) as _);
        let (fault_rate, latency, calls, life, writers) = Default::default();
        Self { store, fault_rate, latency, calls, life, writers, hints, dice }
    }

    /// Every entry that was ever committed, pruned or not.
    pub fn journal(&self) -> MutexGuard<'_, Vec<Arc<Entry>>> {
        self.hints.journal.lock()
    }

    fn strikes(&self) -> bool {
        self.dice.chance(self.fault_rate.load(Relaxed))
    }

    async fn stumble(&self) -> Result<()> {
        if self.strikes() {
            self.dice.dawdle(self.dice.pick(&[2, 30, 400])).await;
        }
        if self.strikes() { Err(StoreError::Unavailable("injected".to_owned())) } else { Ok(()) }
    }

    /// A delay or a failure can come before the work, and another after it has taken effect.
    async fn faultily<T, E: From<StoreError>>(
        &self,
        operation: &'static str,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        *self.calls.lock().entry(operation).or_default() += 1;
        if let millis @ 1.. = self.latency.load(Relaxed) {
            tokio::time::sleep(Duration::from_millis(millis)).await;
        }
        self.stumble().await?;
        let outcome = work.await;
        self.stumble().await?;
        outcome
    }

    fn dated(&self, row: RunRow) -> RunRow {
        RunRow { orphaned: self.writers.lock()[&row.id.key].2 < self.life.load(Relaxed), ..row }
    }
}

/// Implements a trait for [`Disk`]. The methods in brackets go to the store through the faults, and
/// any that follow are written out.
macro_rules! delegate {
    ($contract:ident [$($method:ident($($name:ident: $type:ty),*) -> $output:ty;)*] $($own:tt)*) => {
        #[async_trait]
        impl $contract for Disk {
            $(async fn $method(&self, $($name: $type),*) -> Result<$output> {
                self.faultily(stringify!($method), self.store.$method($($name),*)).await
            })*
            $($own)*
        }
    };
}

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

delegate! { SecretStore [
    secret(tenant: TenantKey, name: &str) -> Option<Vec<u8>>;
    secrets(tenant: TenantKey, after: &str, limit: usize) -> Vec<Secret>;
]}

delegate! { TriggerStore [
    triggers(tenant: &Tenant, workflow: EntityKey) -> Vec<TriggerRow>;
    trigger_agenda(after: (Timestamp, i64), limit: usize) -> Vec<TriggerRow>;
]
    async fn trigger_stirred(&self) {
        loop {
            self.store.trigger_stirred().await;
            if !self.strikes() {
                return;
            }
        }
    }
}

delegate! { LogStore [
    read(tenant: &Tenant, streams: &[Stream], after: Position, limit: usize) -> Page;
    positions_before(tenant: &Tenant, stream: Stream, before: Position, limit: usize)
        -> Vec<Position>;
    head(tenant: &Tenant) -> Position;
    next_seq(tenant: &Tenant, source: EntityKey) -> i64;
    chat(tenant: &Tenant, source: EntityKey, before: Position, limit: usize) -> Vec<Entry>;
]}

delegate! { SubscriptionStore [
    subscription(tenant: &Tenant, id: SubscriptionId) -> Option<SubscriptionRow>;
    subscriptions(filter: SubscriptionFilter, after: i64, limit: usize) -> Vec<SubscriptionRow>;
    agenda(tenant: &Tenant, id: SubscriptionId, limit: usize, count_up_to: usize) -> Agenda;
    attempts(tenant: &Tenant, id: SubscriptionId, filter: AttemptFilter, limit: usize)
        -> Vec<(i64, DeliveryAttempt)>;
    gaps(tenant: &Tenant, id: SubscriptionId, limit: usize) -> Vec<Gap>;
]}

delegate! { RetentionStore [
    prune(what: Expiring, cutoff: Timestamp, limit: usize) -> usize;
    reclaim_space() -> bool;
    scrub() -> ();
]}

delegate! { ChangeStore [
    receipt(tenant: &Tenant, slot: Digest) -> Option<Receipt>;
    check_writable() -> ();
]
    async fn commit(&self, change: Change) -> Result<Committed, CommitError> {
        self.faultily("commit", async {
            *self.hints.is_losing.lock() = self.strikes();
            let committed = self.store.commit(change.clone()).await?;
            let runs = match change.write {
                Write::Run(run) => vec![run],
                Write::Joint(write) => write.runs,
                _ => Vec::new(),
            };
            for RunWrite { id, .. } in runs {
                self.writers.lock().insert(id.key, (change.tenant.clone(), id, self.life.load(Relaxed)));
            }
            Ok(committed)
        })
        .await
    }

    fn listen(&self, listener: Arc<dyn LogListener>) {
        *self.hints.listener.lock() = Some(listener);
    }
}

delegate! { RunStore [
    run(tenant: &Tenant, id: &RunId) -> Option<RunRow>;
    runs(tenant: &Tenant, filter: RunFilter, limit: usize) -> Vec<RunRow>;
    runs_tagged(tenant: &Tenant, tag: Digest, before: i64, limit: usize) -> Vec<RunRow>;
    forks_naming(run: &RunRow) -> Vec<RunId>;
    timers(after: (Timestamp, i64), limit: usize) -> Vec<RunRow>;
]
    async fn run_with_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from_sequence: u32,
    ) -> Result<Option<(RunRow, Vec<Entry>)>> {
        let found = self.faultily("run_with_log", self.store.run_with_log(tenant, id, from_sequence)).await?;
        Ok(found.map(|(row, log)| (self.dated(row), log)))
    }

    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        self.faultily("abandoned_runs", async {
            let (known, mut rows) = (self.writers.lock().clone(), Vec::new());
            for (tenant, id, _) in known.range(after + 1..).map(|(_, run)| run) {
                rows.extend(self.store.run(tenant, id).await?.map(|row| self.dated(row)));
            }
            rows.retain(|row| row.orphaned && row.progress.calling);
            rows.truncate(limit);
            Ok(rows)
        })
        .await
    }
}
