//! Decides whose script runs next.
//!
//! A script starts in a quick slot, which it may hold only for a moment, and then needs a slow
//! slot. So however many scripts run away, the quick ones keep moving.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use throughline_protocol::RunId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(super) struct Slots {
    pub quick: SlotPool,
    pub slow: SlotPool,
}

impl Slots {
    /// Three slots for each core, and 24 at most, since each script may fill its memory. A tenant
    /// gets half of the slow ones, and a run half of that.
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(2, NonZero::get).clamp(2, 8);
        Self {
            quick: SlotPool::new(cores, cores, cores),
            slow: SlotPool::new(2 * cores, cores, cores / 2),
        }
    }
}

/// Three queues, each first come, first served: the run's, the tenant's, then everyone's. Only a
/// few of a run's scripts are past its own queue, so a newcomer waits behind those alone.
pub(super) struct SlotPool {
    runs: Shares<RunKey>,
    tenants: Shares<Arc<str>>,
    total: Arc<Semaphore>,
}

type RunKey = (Arc<str>, i64);

/// The right to run one script, until this is dropped.
pub(super) struct Slot {
    _held: (Option<OwnedSemaphorePermit>, Share<Arc<str>>, Share<RunKey>),
}

impl SlotPool {
    fn new(total: usize, per_tenant: usize, per_run: usize) -> Self {
        Self {
            runs: Shares { size: per_run, queues: Arc::default() },
            tenants: Shares { size: per_tenant, queues: Arc::default() },
            total: Arc::new(Semaphore::new(total)),
        }
    }

    pub async fn acquire(&self, run: &RunId) -> Slot {
        let of_run = self.runs.take((Arc::clone(&run.tenant), run.key)).await;
        let of_tenant = self.tenants.take(Arc::clone(&run.tenant)).await;
        Slot { _held: (Arc::clone(&self.total).acquire_owned().await.ok(), of_tenant, of_run) }
    }

    pub fn try_acquire(&self, run: &RunId) -> Option<Slot> {
        tokio::task::unconstrained(self.acquire(run)).now_or_never()
    }
}

/// A queue for each key that is in use, with the count of those who hold or await a share of it.
type Queues<K> = Arc<Mutex<BTreeMap<K, (Arc<Semaphore>, usize)>>>;

struct Shares<K> {
    size: usize,
    queues: Queues<K>,
}

struct Share<K: Ord> {
    key: K,
    queues: Queues<K>,
    permit: Option<OwnedSemaphorePermit>,
}

impl<K: Ord + Clone> Shares<K> {
    async fn take(&self, key: K) -> Share<K> {
        let queue = {
            let mut queues = self.queues.lock();
            let fresh = || (Arc::new(Semaphore::new(self.size)), 0);
            let (queue, users) = queues.entry(key.clone()).or_insert_with(fresh);
            *users += 1;
            Arc::clone(queue)
        };
        let mut share = Share { key, queues: Arc::clone(&self.queues), permit: None };
        share.permit = queue.acquire_owned().await.ok();
        share
    }
}

impl<K: Ord> Drop for Share<K> {
    fn drop(&mut self) {
        let mut queues = self.queues.lock();
        if let Some((_, users)) = queues.get_mut(&self.key) {
            *users -= 1;
            if *users == 0 {
                queues.remove(&self.key);
            }
        }
    }
}
