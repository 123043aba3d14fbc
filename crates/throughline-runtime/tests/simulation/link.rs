//! One process's way to the store, with every fault that the store's contract allows.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_trait::async_trait;
use throughline_protocol::{Position, RunId, SubscriptionId, Timestamp};
use throughline_store::*;
use tokio::sync::broadcast;
use tokio::time::{sleep, timeout};

use crate::chronicle::Sight;
use crate::disk::{Disk, at_once};
use crate::life::{Edge, Life};

const HEARTBEAT: Duration = Duration::from_secs(1);

/// No process of a sound simulation comes near this many operations.
const SPINNING: u64 = 200_000;

pub struct Link {
    disk: Arc<Disk>,
    life: Arc<Life>,
    signals: broadcast::Sender<Signal>,
    operations: AtomicU64,
}

impl Link {
    pub fn open(disk: &Arc<Disk>, life: &Arc<Life>) -> Arc<Self> {
        let (disk, life, signals) = (Arc::clone(disk), Arc::clone(life), broadcast::channel(64).0);
        let link = Arc::new(Self { disk, life, signals, operations: AtomicU64::default() });
        if link.disk.is_shared {
            link.life.tasks.spawn(Arc::clone(&link).keep_beating());
        }
        link
    }

    async fn keep_beating(self: Arc<Self>) {
        let mut was_away = false;
        loop {
            let _ = timeout(HEARTBEAT, self.life.prompt.notified()).await;
            let beat = self.faultily("heartbeat", async {
                let mut leases = self.disk.leases.lock();
                if !leases.is_live(self.life.id) {
                    self.disk.chronicle.count(Sight::LeaseExpired);
                }
                Ok(leases.beat(self.life.id))
            });
            let beat = beat.await;
            // A heartbeat whose reply was lost took its nudges with it.
            let recovery = std::mem::replace(&mut was_away, beat.is_err());
            let Ok(signals) = beat else { continue };
            let own = [recovery.then_some(Signal::Everything), Some(Signal::LookForWork)];
            for signal in signals.into_iter().chain(own.into_iter().flatten()) {
                let _ = self.signals.send(signal);
            }
        }
    }

    /// A delay, a failure, both or neither.
    async fn stumble(&self) -> Result<()> {
        let Disk { dice, chronicle, .. } = &*self.disk;
        if self.disk.strikes() {
            chronicle.count(Sight::SlowOperation);
            dice.dawdle(dice.pick(&[2, 30, 400])).await;
        }
        self.life.awake().await;
        if self.life.is_cut_off() || self.disk.strikes() {
            chronicle.count(Sight::FailedOperation);
            return Err(StoreError::Unavailable("injected".to_owned()));
        }
        Ok(())
    }

    async fn approach(&self, operation: &'static str) -> Result<()> {
        *self.disk.calls.lock().entry(operation).or_default() += 1;
        assert!(self.operations.fetch_add(1, Relaxed) < SPINNING, "a node spins on the store");
        if let millis @ 1.. = self.disk.latency.load(Relaxed) {
            sleep(Duration::from_millis(millis)).await;
        }
        self.stumble().await
    }

    /// An operation can stumble before it takes effect, and again after.
    async fn faultily<T>(
        &self,
        operation: &'static str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.approach(operation).await?;
        let outcome = at_once(work);
        self.stumble().await?;
        outcome
    }

    fn view(&self, row: RunRow) -> RunRow {
        self.disk.leases.lock().view(self.life.id, row)
    }

    /// A database server can still finish what a node sent just before it died.
    fn commit_posthumously(&self, change: Change) {
        let (disk, me) = (Arc::clone(&self.disk), self.life.id);
        tokio::spawn(async move {
            disk.dice.dawdle(2_000).await;
            if disk.commit(me, change).is_ok() {
                disk.chronicle.count(Sight::CommitAfterCrash);
            }
        });
    }
}

/// Implements a trait for [`Link`]. The methods in brackets go to the store through the faults, and
/// any that follow are written out.
macro_rules! delegate {
    ($contract:ident [$($method:ident($($name:ident: $type:ty),*) -> $output:ty;)*] $($own:tt)*) => {
        #[async_trait]
        impl $contract for Link {
            $(async fn $method(&self, $($name: $type),*) -> Result<$output> {
                self.faultily(stringify!($method), self.disk.store.$method($($name),*)).await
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

delegate! { VarStore [
    vars_named(tenant: TenantKey, names: &[String]) -> Vec<Var>;
    vars(tenant: TenantKey, after: &str, limit: usize) -> Vec<Var>;
]}

delegate! { SecretStore [
    secret(tenant: TenantKey, name: &str) -> Option<SealedSecret>;
    secrets(tenant: TenantKey, after: &str, limit: usize) -> Vec<Secret>;
]}

delegate! { TriggerStore [
    triggers(tenant: &Tenant, workflow: EntityKey) -> Vec<TriggerRow>;
    trigger_agenda(after: (Timestamp, i64), limit: usize) -> Vec<TriggerRow>;
]
    async fn trigger_stirred(&self) {
        loop {
            self.disk.store.trigger_stirred().await;
            if !self.disk.loses_hint() {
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
    agenda(tenant: &Tenant, id: SubscriptionId, limit: usize, count_up_to: usize) -> PendingDeliveries;
    attempts(tenant: &Tenant, id: SubscriptionId, filter: AttemptFilter, limit: usize)
        -> Vec<(i64, DeliveryAttempt)>;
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
        self.approach("commit").await?;
        self.life.touch(Edge::BeforeCommit);
        if self.life.is_dead() && self.disk.is_shared && self.disk.dice.chance(50) {
            self.commit_posthumously(change.clone());
        }
        self.life.awake().await;
        let outcome = self.disk.commit(self.life.id, change);
        if outcome.is_ok() {
            self.life.touch(Edge::AfterCommit);
        }
        let reply = self.stumble().await;
        if reply.is_err() && outcome.is_ok() {
            self.disk.chronicle.count(Sight::UnknownOutcome);
        }
        reply?;
        outcome
    }

    fn listen(&self, listener: Arc<dyn LogListener>) {
        let _ = self.life.listener.set(listener);
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        self.disk.is_shared.then_some(self)
    }
}

delegate! { RunStore [
    runs(tenant: &Tenant, filter: RunFilter, limit: usize) -> Vec<RunRow>;
    runs_tagged(tenant: &Tenant, tag: Digest, before: i64, limit: usize) -> Vec<RunRow>;
    spent(tenant: &Tenant, account: i64) -> throughline_protocol::Spending;
    contested_places() -> Vec<QueueEntry>;
    run_summary(tenant: &Tenant, id: &RunId) -> Option<String>;
    forks_naming(run: &RunRow) -> Vec<RunId>;
]
    async fn run(&self, tenant: &Tenant, id: &RunId) -> Result<Option<RunRow>> {
        let read = async { Ok(self.disk.store.run(tenant, id).await?.map(|row| self.view(row))) };
        self.faultily("run", read).await
    }

    async fn run_log(&self, tenant: &Tenant, id: &RunId, from: LogStart) -> Result<Option<RunPage>> {
        self.faultily("run_log", async {
            let found = self.disk.store.run_log(tenant, id, from).await?;
            Ok(found.map(|page| RunPage { row: self.view(page.row), ..page }))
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
        self.faultily("deferred_runs", async {
            let rows = self.disk.store.deferred_runs(tenant, queue, after, usize::MAX).await?;
            let is_own = |row: &RunRow| !self.disk.is_shared || self.disk.leases.lock().last_wrote(self.life.id, row);
            Ok(rows.into_iter().filter(is_own).take(limit).map(|row| self.view(row)).collect())
        })
        .await
    }

    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>> {
        self.faultily("timers", async {
            let rows = self.disk.store.timers(after, limit).await?;
            Ok(rows.into_iter().map(|row| self.view(row)).collect())
        })
        .await
    }

    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        self.faultily("abandoned_runs", async {
            let runs = self.disk.leases.lock().abandoned_runs(self.life.id, after, limit);
            let mut rows = Vec::new();
            for (tenant, id) in runs {
                rows.extend(self.disk.store.run(&tenant, &id).await?.map(|row| self.view(row)));
            }
            Ok(rows)
        })
        .await
    }
}

#[async_trait]
impl Cluster for Link {
    fn node(&self) -> NodeId {
        self.life.id
    }

    fn signals(&self) -> broadcast::Receiver<Signal> {
        self.signals.subscribe()
    }

    async fn claim_lanes(&self, limit: usize) -> Result<Vec<(Tenant, SubscriptionId)>> {
        self.faultily("claim_lanes", async { Ok(self.disk.claim_lanes(self.life.id, limit)) }).await
    }

    async fn held_lane(&self, tenant: &Tenant, id: SubscriptionId) -> Result<Option<HeldLane>> {
        self.faultily("held_lane", async {
            let row = self.disk.store.subscription(tenant, id).await?;
            let row = row.filter(|_| self.disk.leases.lock().holds_lane(self.life.id, id));
            Ok(row.map(|row| HeldLane { revision: row.revision, version: row.lane.version }))
        })
        .await
    }

    async fn check_ready(&self) -> Result<()> {
        self.check_writable().await
    }

    async fn leave(&self) {
        if self.approach("leave").await.is_ok() {
            self.disk.leases.lock().leave(self.life.id);
        }
    }
}
