//! Wakes runs when no request does: when a timer is due, when an event has come, and after a crash
//! of this or another node.
//!
//! The path of a timer: a commit stores the run's `wake_at` and notifies the [`TimerSignal`]. The
//! task in `timers` reads the due rows, and [`Runtime::wake`] hands each to its driver, which ticks
//! the run.
//!
//! Concurrent wake-ups are limited for each class: a tenant's small runs, or its large ones. When a
//! class has no free slot, the scan skips its runs and starts a task that catches up on that class
//! alone. So one class never delays another.

pub(crate) mod deadlocks;
pub(crate) mod deferred;
pub(crate) mod indexer;
pub(crate) mod recovery;
pub(crate) mod timers;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_protocol::{RunId, Timestamp};
use throughline_store::{RunRow, StoreError, Tenant, TenantKey};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Runtime;
use crate::driver::Driver;
use crate::runtime::{RunKey, run_key};
use crate::state::LARGE_RUN_BYTES;

/// The longest that a timer can be late through a lost notification or a change of the system
/// clock.
pub(crate) const POLL: Duration = Duration::from_secs(1);
/// A timer is fired by the node that set it. If that node is alive but this late, any other fires
/// it.
pub(crate) const PEER_GRACE: Duration = Duration::from_secs(2);
/// How many rows are read at once, and how many runs of one class are woken at once.
pub(crate) const BATCH: usize = 256;

/// A tenant, and whether the runs are large.
type Class = (TenantKey, bool);

/// A position in a scan: a timer's time (zero for other causes), and a run's key.
type Cursor = (Timestamp, i64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Timer,
    Event,
    Recovery,
}

#[derive(Default)]
pub(crate) struct Wakeups {
    state: Mutex<State>,
    pub indexing: indexer::IndexSignals,
}

#[derive(Default)]
struct State {
    slots: BTreeMap<Class, Arc<Semaphore>>,
    /// Runs whose wake-up has a slot and is waiting for the driver.
    pending: BTreeSet<RunKey>,
    catching_up: BTreeSet<(Class, Cause)>,
}

/// Suppresses duplicate wake-ups of a run until it is dropped.
pub(crate) struct WakeGuard(Arc<Runtime>, RunKey);

impl Drop for WakeGuard {
    fn drop(&mut self) {
        self.0.wakeups.state.lock().pending.remove(&self.1);
    }
}

fn class_of(tenant: &Tenant, log_bytes: u64) -> Class {
    (tenant.key, log_bytes >= LARGE_RUN_BYTES as u64)
}

impl Cause {
    fn cursor_at(self, row: &RunRow) -> Cursor {
        (row.progress.wake_at.filter(|_| self == Self::Timer).unwrap_or_default(), row.id.key)
    }

    /// The runs to wake, and where the next page starts if there may be one.
    async fn page(
        self,
        runtime: &Runtime,
        after: Cursor,
    ) -> Result<(Vec<RunRow>, Option<Cursor>), StoreError> {
        let store = &runtime.world.store;
        let rows = match self {
            Self::Timer => {
                return timers::due(runtime, after, BATCH).await.map(|due| (due.rows, due.end));
            }
            Self::Event => store.runs_with_due_watches(after.1, BATCH).await?,
            Self::Recovery => store.abandoned_runs(after.1, BATCH).await?,
        };
        let end = rows.last().map(|last| self.cursor_at(last));
        Ok((rows, end))
    }
}

impl Runtime {
    /// Wakes a run whose timer has just been set to now. If no slot is free, the timer scan does
    /// it.
    pub(crate) fn wake_soon(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        log_bytes: u64,
        due: Timestamp,
    ) {
        match self.slots(class_of(tenant, log_bytes)).try_acquire_owned() {
            Ok(slot) => self.wake(tenant, id, log_bytes, slot),
            Err(_) => self.timers.notify_due(due),
        }
    }

    fn slots(&self, class: Class) -> Arc<Semaphore> {
        let slots = &mut self.wakeups.state.lock().slots;
        Arc::clone(slots.entry(class).or_insert_with(|| Semaphore::new(BATCH).into()))
    }

    fn wake(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        log_bytes: u64,
        slot: OwnedSemaphorePermit,
    ) {
        let key = run_key(tenant, id);
        if self.wakeups.state.lock().pending.insert(key) {
            let (driver, pending) =
                (Driver::of(self, tenant, id), WakeGuard(Arc::clone(self), key));
            self.world.tasks.spawn(async move {
                driver.wake(log_bytes, pending).await;
                drop(slot);
            });
        }
    }

    /// Wakes the runs whose class has a free slot, and starts a catch-up task for each other class.
    fn wake_rows(self: &Arc<Self>, rows: &[RunRow], cause: Cause) {
        for row in rows {
            let class = class_of(&row.tenant, row.log_bytes);
            match self.slots(class).try_acquire_owned() {
                Ok(slot) => self.wake(&row.tenant, &row.id, row.log_bytes, slot),
                Err(_) if self.wakeups.state.lock().catching_up.insert((class, cause)) => {
                    let (time, key) = cause.cursor_at(row);
                    let catch_up = Arc::clone(self).catch_up(class, cause, (time, key - 1));
                    self.world.tasks.spawn(catch_up);
                }
                Err(_) => {}
            }
        }
    }

    /// Wakes the runs of one class from `after` on, each as a slot comes free.
    async fn catch_up(self: Arc<Self>, class: Class, cause: Cause, after: Cursor) {
        let (slots, mut next) = (self.slots(class), Some(after));
        while let Some(after) = next {
            let Ok((rows, end)) = cause.page(&self, after).await else {
                tokio::time::sleep(POLL).await;
                continue;
            };
            for row in rows.iter().filter(|row| class_of(&row.tenant, row.log_bytes) == class) {
                if let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
                    self.wake(&row.tenant, &row.id, row.log_bytes, slot);
                }
            }
            next = end;
        }
        self.wakeups.state.lock().catching_up.remove(&(class, cause));
    }
}
