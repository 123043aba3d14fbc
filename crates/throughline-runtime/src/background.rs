//! Work that no request asks for: timers, and recovery after a restart or the end of another node.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use throughline_protocol::Timestamp;
use throughline_store::{RunRow, Signal, StoreError};
use tokio::sync::{Notify, broadcast};

use crate::Runtime;
use crate::driver::Driver;

/// The longest that a timer can be late through a lost hint or a change of the system's clock.
pub(crate) const POLL: Duration = Duration::from_secs(1);

/// A timer belongs to the node that set it. If that node lives but is this late, any other fires it.
pub(crate) const PEER_GRACE: Duration = Duration::from_secs(2);

/// How many runs are woken at once.
pub(crate) const BATCH: usize = 256;

/// Lets a commit bring the next look at the timers forward.
#[derive(Default)]
pub(crate) struct Alarm {
    set_for: AtomicI64,
    ring: Notify,
}

impl Alarm {
    pub fn ring_by(&self, due: Timestamp) {
        if due.millis() < self.set_for.load(Ordering::SeqCst) {
            self.ring.notify_one();
        }
    }

    fn set(&self, instant: Timestamp) {
        self.set_for.store(instant.millis(), Ordering::SeqCst);
    }
}

pub(crate) fn start(runtime: &Arc<Runtime>) {
    let tasks = &runtime.world.tasks;
    let look = Arc::new(Notify::new());
    if let Some(cluster) = runtime.world.store.cluster() {
        tasks.spawn(heed(Arc::clone(runtime), cluster.signals(), Arc::clone(&look)));
    }
    tasks.spawn(keep_recovering(Arc::clone(runtime), look));
    tasks.spawn(keep_time(Arc::clone(runtime)));
}

async fn wake(runtime: &Arc<Runtime>, runs: &[RunRow]) {
    let ticks = runs.iter().map(|row| Driver::of(runtime, &row.tenant, &row.id).tick());
    join_all(ticks.map(|tick| runtime.world.tasks.spawn(tick))).await;
}

async fn heed(runtime: Arc<Runtime>, mut signals: broadcast::Receiver<Signal>, look: Arc<Notify>) {
    while let Some(signal) = Signal::next(&mut signals).await {
        match signal {
            Signal::Run(tenant, id) => Driver::of(&runtime, &tenant, &id).tick_later(),
            Signal::Everything => {
                let drivers: Vec<_> = runtime.drivers.lock().values().cloned().collect();
                drivers.iter().filter_map(Weak::upgrade).for_each(|driver| driver.tick_later());
            }
            Signal::LookForWork => look.notify_one(),
            Signal::Subscription(..) => {}
        }
    }
}

async fn keep_recovering(runtime: Arc<Runtime>, look: Arc<Notify>) {
    loop {
        recover(&runtime).await;
        look.notified().await;
    }
}

/// Only runs that were in mid-call need this. A waiting run stays on disk until its wait ends.
async fn recover(runtime: &Arc<Runtime>) {
    let mut after = 0;
    loop {
        match runtime.world.store.abandoned_runs(after, BATCH).await {
            Ok(runs) => {
                let Some(last) = runs.last() else { return };
                after = last.id.key;
                wake(runtime, &runs).await;
            }
            Err(error) => {
                tracing::warn!("recovery will be tried again: {error}");
                tokio::time::sleep(POLL).await;
            }
        }
    }
}

async fn keep_time(runtime: Arc<Runtime>) {
    let (clock, alarm) = (runtime.world.clock, &runtime.alarm);
    loop {
        // Set before the store is read, so that a timer which that read misses rings the alarm.
        let latest = clock.now() + POLL;
        alarm.set(latest);
        let earliest = wake_due_runs(&runtime).await.unwrap_or_else(|error| {
            tracing::warn!("timers will be tried again: {error}");
            None
        });
        let next = earliest.map_or(latest, |earliest| earliest.min(latest));
        alarm.set(next);
        tokio::select! {
            biased;
            () = alarm.ring.notified() => {}
            () = clock.sleep_until(next, POLL) => {}
        }
    }
}

/// Returns the earliest timer that is not yet due.
async fn wake_due_runs(runtime: &Arc<Runtime>) -> Result<Option<Timestamp>, StoreError> {
    let mut after = (Timestamp::default(), 0);
    // Most passes find nothing due, and need only the first row to know it.
    let mut limit = 1;
    loop {
        let mut runs = runtime.world.store.timers(after, limit).await?;
        let now = runtime.world.clock.now();
        let waiting = runs.split_off(runs.partition_point(|row| row.progress.wake_at <= Some(now)));
        let Some(last) = runs.last() else {
            return Ok(waiting.first().and_then(|row| row.progress.wake_at));
        };
        after = (last.progress.wake_at.unwrap_or(now), last.id.key);
        limit = BATCH.min(runs.len() * 16);
        runs.retain(|row| {
            row.holders.writer.is_none() || row.progress.wake_at <= Some(now - PEER_GRACE)
        });
        wake(runtime, &runs).await;
    }
}
