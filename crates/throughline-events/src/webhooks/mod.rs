//! Subscriptions of both protocols, and the lanes that deliver to them.
//!
//! Delivery is at least once. Each matching event is delivered, or ends in the delivery log as
//! undeliverable, or is counted in a gap.

pub mod challenge;
mod courier;
mod filter;
mod lag;
mod lane;
mod matcher;
mod schedule;
pub mod signing;
mod subscription;
mod unsent;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use throughline_platform::World;
use throughline_platform::world::Backoff;
use throughline_protocol::SubscriptionId;
use throughline_store::{
    CommitError, Gap, GapReason, IdempotencyRecord, NewEvent, Signal, StoreError,
    SubscriptionFilter, SubscriptionWrite, Tenant, Write,
};
use tokio::sync::{broadcast, watch};

pub use self::filter::Filter;
pub use self::lag::DeliveryLag;
use self::lag::LagGauge;
pub use self::matcher::{Selector, SubscriptionMatcher};
pub use self::schedule::longest_delivery;
pub use self::subscription::{Lease, Notice, Reason, Status, Subscription, SubscriptionConfig};
pub use self::unsent::Unsent;
use crate::feed::PAGE_ENTRIES;
use crate::{Feed, TailError};

/// How many lanes are opened at a time.
const PAGE: usize = 256;

pub struct Webhooks {
    world: World,
    feed: Feed,
    /// The waits before attempts 2 onward.
    schedule: Vec<Duration>,
    lanes: Mutex<BTreeMap<SubscriptionId, OpenLane>>,
    /// How many runs this process has erased.
    erasures: AtomicU64,
}

struct OpenLane {
    /// Tells the lane that its subscription has changed.
    nudges: watch::Sender<()>,
    gauge: Arc<LagGauge>,
}

/// What commits together with a subscription's new terms.
#[derive(Debug, Default)]
pub struct SaveExtras {
    pub notice: Option<NewEvent>,
    pub gap: Option<Gap>,
    pub idempotency_record: Option<IdempotencyRecord>,
}

impl Webhooks {
    /// Starts a lane for each subscription that has not ended, or in a cluster for each that it can
    /// claim.
    pub fn start(world: &World, feed: &Feed, schedule: Vec<Duration>) -> Arc<Self> {
        let webhooks = Arc::new(Self {
            world: world.clone(),
            feed: feed.clone(),
            schedule,
            lanes: Mutex::default(),
            erasures: AtomicU64::default(),
        });
        match world.store.cluster() {
            None => world.tasks.spawn(Arc::clone(&webhooks).open_lanes()),
            Some(cluster) => {
                world.tasks.spawn(Arc::clone(&webhooks).share_lanes(cluster.signals()))
            }
        };
        webhooks
    }

    pub async fn find(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<Subscription>, StoreError> {
        self.world.store.subscription(tenant, id).await?.map(Subscription::from_row).transpose()
    }

    /// Writes the subscription's terms, unless they have changed since it was read.
    pub async fn save(
        self: &Arc<Self>,
        subscription: &Subscription,
        along: SaveExtras,
    ) -> Result<(), CommitError> {
        let SaveExtras { notice, gap, idempotency_record } = along;
        let row = subscription.to_row(self.world.clock.now());
        let write = Write::Subscription(Box::new(SubscriptionWrite { row, notice, gap }));
        self.commit(subscription, write, idempotency_record).await
    }

    /// Commits a change that the subscription's lane must know of. Once this returns, the lane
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
            webhooks.nudge(&tenant, id);
            committed.map(drop)
        };
        self.world.tasks.spawn_detached(work).await
    }

    /// Moves a paused subscription to the feed's end, and returns what it will therefore miss.
    pub async fn skip_backlog(
        &self,
        subscription: &mut Subscription,
    ) -> Result<Option<Gap>, StoreError> {
        let end = self.feed.end(&subscription.row.feed).await?;
        let mut events = self.feed.events(&subscription.selection(), subscription.cursor());
        events.tail.scan_by(PAGE_ENTRIES);
        let mut tally =
            SubscriptionMatcher::new(&self.world, subscription)?.tally(GapReason::Skipped).await?;
        loop {
            match events.ready().await {
                Ok(Some(held)) if held.position() <= end => tally.add(&held.get()).await?,
                Ok(_) => break,
                // Those are in a gap already.
                Err(TailError::Overtaken) => {}
                Err(TailError::Store(error)) => return Err(error),
            }
        }
        subscription.config.skip_to = end;
        Ok(tally.gap)
    }

    /// Has each lane read again the events that it has read ahead, before it sends one of a run.
    pub fn note_erasure(&self) {
        self.erasures.fetch_add(1, Ordering::SeqCst);
    }

    pub fn lag(&self) -> DeliveryLag {
        self.lanes.lock().values().fold(DeliveryLag::default(), |sum, lane| sum.with(&lane.gauge))
    }

    fn nudge(self: &Arc<Self>, tenant: &Tenant, id: SubscriptionId) {
        let mut lanes = self.lanes.lock();
        let open = || {
            let (sender, nudges) = watch::channel(());
            let gauge = Arc::default();
            let lane = Arc::clone(self).keep_lane(tenant.clone(), id, nudges, Arc::clone(&gauge));
            self.world.tasks.spawn(lane);
            OpenLane { nudges: sender, gauge }
        };
        lanes.entry(id).or_insert_with(open).nudges.send_replace(());
    }

    /// A nudge that comes while the lane is closing opens it again.
    async fn keep_lane(
        self: Arc<Self>,
        tenant: Tenant,
        id: SubscriptionId,
        mut nudges: watch::Receiver<()>,
        gauge: Arc<LagGauge>,
    ) {
        loop {
            lane::run(&self, &tenant, id, &mut nudges, &gauge).await;
            let mut lanes = self.lanes.lock();
            if !nudges.has_changed().unwrap_or(false) {
                lanes.remove(&id);
                return;
            }
        }
    }

    async fn share_lanes(self: Arc<Self>, mut signals: broadcast::Receiver<Signal>) {
        let mut signal = Some(Signal::LookForWork);
        while let Some(current) = signal {
            match current {
                Signal::Subscription(tenant, id) => self.nudge(&tenant, id),
                Signal::Everything => Arc::clone(&self).open_lanes().await,
                Signal::LookForWork => {
                    // The next heartbeat brings another try.
                    let _ = self.claim_lanes().await;
                }
                Signal::Run(..) => {}
            }
            signal = Signal::next(&mut signals).await;
        }
    }

    async fn claim_lanes(self: &Arc<Self>) -> Result<(), StoreError> {
        while let Some(cluster) = self.world.store.cluster() {
            let claimed = cluster.claim_lanes(PAGE).await?;
            claimed.iter().for_each(|(tenant, id)| self.nudge(tenant, *id));
            if claimed.len() < PAGE {
                break;
            }
        }
        Ok(())
    }

    /// A lane that another node holds closes again at once.
    async fn open_lanes(self: Arc<Self>) {
        let (mut after, mut backoff) = (0, Backoff::default());
        loop {
            match self.world.store.subscriptions(SubscriptionFilter::Live, after, PAGE).await {
                Ok(rows) => {
                    let Some(last) = rows.last() else { return };
                    after = last.id.key;
                    rows.iter().for_each(|row| self.nudge(&row.tenant, row.id));
                }
                Err(error) => {
                    tracing::warn!("webhooks will be started again: {error}");
                    backoff.wait().await;
                }
            }
        }
    }
}
