//! Webhook subscriptions of both protocols, and their delivery.
//!
//! A subscription is a cursor into the feed, plus a row for each delivery that awaits a retry.
//! [`Webhooks`] runs one worker task for each. The worker tails the feed, asks the
//! [`SubscriptionMatcher`] which events qualify, sends those, and stores its progress.
//!
//! Delivery is at least once. Each matching event arrives, or is counted as undelivered until it
//! does.

mod backlog;
pub mod challenge;
mod filter;
mod headers;
mod matcher;
mod notice;
mod render;
mod retry;
mod sender;
pub mod signing;
mod subscription;
mod succession;
mod undelivered;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use throughline_platform::World;
use throughline_platform::world::Backoff;
pub use throughline_protocol::{StatusReason as Reason, SubscriptionStatus as Status};
use throughline_protocol::{SubscriptionId, Timestamp};
use throughline_store::{
    Abandoned, Cluster, CommitError, IdempotencyRecord, NewEvent, Predecessor, Signal, StoreError,
    SubscriptionFilter, SubscriptionWrite, Tenant, Write,
};
use tokio::sync::watch;

use self::backlog::BacklogCounts;
pub use self::backlog::{Backlog, Effort};
pub use self::filter::Filter;
pub use self::headers::{CustomHeaders, SealedHeaders};
pub use self::matcher::{Selector, SubscriptionMatcher};
pub use self::notice::{Notice, has_wanted_type, is_notice_for_operators};
pub use self::retry::longest_delivery;
pub use self::subscription::{Lease, Subscription, SubscriptionConfig};
pub use self::undelivered::Abandonment;
use crate::Feed;

/// How many subscriptions are read or claimed at a time.
const PAGE: usize = 256;

pub struct Webhooks {
    world: World,
    feed: Feed,
    /// The waits before attempts 2 onward.
    schedule: Vec<Duration>,
    workers: Mutex<BTreeMap<SubscriptionId, WorkerHandle>>,
    backlogs: BacklogCounts,
    /// How many runs this process has erased.
    erasures: AtomicU64,
    has_handled_signals: AtomicBool,
}

struct WorkerHandle {
    /// Tells the worker that its subscription has changed.
    changes: watch::Sender<()>,
    gauge: Arc<LagGauge>,
}

/// How far behind delivery workers are, for metrics.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeliveryLag {
    pub workers: usize,
    pub paused: usize,
    /// The time of the oldest event that an active subscription has yet to receive.
    pub oldest: Option<Timestamp>,
}

/// One worker's part of the lag, which it updates on each pass of its loop.
type LagGauge = Mutex<DeliveryLag>;

/// What commits atomically with a subscription's new configuration.
#[derive(Debug, Default)]
pub struct SaveExtras {
    pub notices: Vec<NewEvent>,
    pub abandoned: Option<Abandoned>,
    pub predecessors: Vec<Predecessor>,
    pub idempotency_record: Option<IdempotencyRecord>,
}

impl Webhooks {
    /// Starts a worker for each subscription that has not ended. In a cluster, it starts one for
    /// each subscription that this node can claim.
    pub fn start(world: &World, feed: &Feed, schedule: Vec<Duration>) -> Arc<Self> {
        let webhooks = Arc::new(Self {
            world: world.clone(),
            feed: feed.clone(),
            schedule,
            workers: Mutex::default(),
            backlogs: BacklogCounts::default(),
            erasures: AtomicU64::default(),
            has_handled_signals: AtomicBool::default(),
        });
        let (name, this) = ("the starting of delivery workers", Arc::clone(&webhooks));
        match world.store.cluster() {
            None => world.tasks.supervise(name, this, Self::start_workers),
            Some(_) => world.tasks.supervise(name, this, Self::handle_signals),
        }
        webhooks
    }

    pub async fn find(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<Subscription>, StoreError> {
        self.world.store.subscription(tenant, id).await?.map(Subscription::from_row).transpose()
    }

    /// Stores the subscription's configuration. Fails with a conflict if that has changed since it
    /// was read.
    pub async fn save(
        self: &Arc<Self>,
        subscription: &Subscription,
        extras: SaveExtras,
    ) -> Result<(), CommitError> {
        let SaveExtras { notices, abandoned, predecessors, idempotency_record } = extras;
        let row = subscription.to_row(self.world.clock.now());
        let write = SubscriptionWrite { row, notices, abandoned, predecessors };
        self.commit(subscription, Write::Subscription(Box::new(write)), idempotency_record).await
    }

    /// Commits a change to a subscription, and notifies its worker. Once this returns, the worker
    /// starts no attempt before it has read the change.
    pub async fn commit(
        self: &Arc<Self>,
        subscription: &Subscription,
        write: Write,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<(), CommitError> {
        let (webhooks, tenant, id) =
            (Arc::clone(self), subscription.row.tenant.clone(), subscription.row.id);
        let work = async move {
            let committed = webhooks.world.commit(&tenant, write, idempotency_record).await;
            // Even a commit that reports a failure may have happened.
            webhooks.notify_worker(&tenant, id);
            committed.map(drop)
        };
        self.world.tasks.spawn_detached(work).await
    }

    /// Call this after erasing a run. Workers then read their buffered run events again before they
    /// send them.
    pub fn note_erasure(&self) {
        self.erasures.fetch_add(1, Ordering::SeqCst);
    }

    pub fn lag(&self) -> DeliveryLag {
        let workers = self.workers.lock();
        let lags = || workers.values().map(|worker| *worker.gauge.lock());
        DeliveryLag {
            workers: workers.len(),
            paused: lags().map(|lag| lag.paused).sum(),
            oldest: lags().filter_map(|lag| lag.oldest).min(),
        }
    }

    fn notify_worker(self: &Arc<Self>, tenant: &Tenant, id: SubscriptionId) {
        let mut workers = self.workers.lock();
        let open = || {
            let (sender, changes) = watch::channel(());
            let gauge = Arc::default();
            let state = (Arc::clone(self), tenant.clone(), changes, Arc::clone(&gauge));
            self.world.tasks.supervise(
                "a delivery worker",
                state,
                move |(this, tenant, changes, gauge)| this.run_worker(tenant, id, changes, gauge),
            );
            WorkerHandle { changes: sender, gauge }
        };
        workers.entry(id).or_insert_with(open).changes.send_replace(());
    }

    /// Runs a worker, and restarts it if a notification arrived while it was exiting.
    async fn run_worker(
        self: Arc<Self>,
        tenant: Tenant,
        id: SubscriptionId,
        mut changes: watch::Receiver<()>,
        gauge: Arc<LagGauge>,
    ) {
        loop {
            worker::run(&self, &tenant, id, &mut changes, &gauge).await;
            let mut workers = self.workers.lock();
            if !changes.has_changed().unwrap_or(false) {
                workers.remove(&id);
                return;
            }
        }
    }

    async fn handle_signals(self: Arc<Self>) {
        let Some(mut signals) = self.world.store.cluster().map(Cluster::signals) else { return };
        // After a restart of this task, signals have been lost.
        let is_restart = self.has_handled_signals.swap(true, Ordering::Relaxed);
        let mut signal = Some(if is_restart { Signal::Resync } else { Signal::LookForWork });
        while let Some(current) = signal {
            match current {
                Signal::Subscription(tenant, id) => self.notify_worker(&tenant, id),
                Signal::Resync => Arc::clone(&self).start_workers().await,
                Signal::LookForWork => {
                    // If this fails, the next heartbeat tries again.
                    let _ = self.claim_subscriptions().await;
                }
                Signal::Run(..) => {}
            }
            signal = Signal::next(&mut signals).await;
        }
    }

    async fn claim_subscriptions(self: &Arc<Self>) -> Result<(), StoreError> {
        while let Some(cluster) = self.world.store.cluster() {
            let claimed = cluster.claim_subscriptions(PAGE).await?;
            claimed.iter().for_each(|(tenant, id)| self.notify_worker(tenant, *id));
            if claimed.len() < PAGE {
                break;
            }
        }
        Ok(())
    }

    /// Starts a worker for every live subscription. One that another node owns exits at once.
    async fn start_workers(self: Arc<Self>) {
        let (mut after, mut backoff) = (0, Backoff::default());
        loop {
            match self.world.store.subscriptions(SubscriptionFilter::Live, after, PAGE).await {
                Ok(rows) => {
                    let Some(last) = rows.last() else { return };
                    after = last.id.key;
                    rows.iter().for_each(|row| self.notify_worker(&row.tenant, row.id));
                }
                Err(error) => {
                    tracing::warn!("webhooks will be started again: {error}");
                    backoff.wait().await;
                }
            }
        }
    }
}
