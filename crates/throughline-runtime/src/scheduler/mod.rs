//! Wakes the runs that no request asks for: by their timers, and after a restart or the end of
//! another node.
//!
//! Only a few runs of each tenant are being woken at once, and its large runs apart from its small
//! ones. The others stay rows. A scan passes over those that find no place, and leaves them to a
//! task for their kind, so that none of them delays a run of another.

pub(crate) mod deadlocks;
pub(crate) mod deferred;
mod recovery;
mod timers;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_protocol::{RunId, Timestamp};
use throughline_store::{RunRow, StoreError, Tenant, TenantKey};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(crate) use self::timers::TimerSignal;
use crate::Runtime;
use crate::driver::Driver;
use crate::runtime::{RunKey, run_key};
use crate::state::LARGE_RUN_BYTES;

/// The longest that a timer can be late through a lost hint or a change of the system's clock.
pub(crate) const POLL: Duration = Duration::from_secs(1);
/// A timer belongs to the node that set it. If that node lives but is this late, any other fires it.
pub(crate) const PEER_GRACE: Duration = Duration::from_secs(2);
/// How many rows are read at once, and how many runs of one kind are woken at once.
pub(crate) const BATCH: usize = 256;

/// A tenant, and whether the runs are large.
type Class = (TenantKey, bool);

/// A timer's time, or zero, and a run's key.
type Cursor = (Timestamp, i64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Timer,
    Recovery,
}

#[derive(Default)]
pub(crate) struct Wakeups(Mutex<State>);

#[derive(Default)]
struct State {
    slots: BTreeMap<Class, Arc<Semaphore>>,
    /// Runs whose wake-up has a place and has not yet had its turn.
    pending: BTreeSet<RunKey>,
    catching_up: BTreeSet<(Class, Cause)>,
}

/// Lets the run be woken again, once it is dropped.
pub(crate) struct WakeGuard(Arc<Runtime>, RunKey);

impl Drop for WakeGuard {
    fn drop(&mut self) {
        self.0.wakeups.0.lock().pending.remove(&self.1);
    }
}

pub(crate) fn start(runtime: &Arc<Runtime>) {
    recovery::start(runtime);
    runtime.world.tasks.spawn(timers::run(Arc::clone(runtime)));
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
        if self == Self::Timer {
            return timers::due(runtime, after, BATCH).await.map(|due| (due.rows, due.end));
        }
        let rows = runtime.world.store.abandoned_runs(after.1, BATCH).await?;
        let end = rows.last().map(|last| self.cursor_at(last));
        Ok((rows, end))
    }
}

impl Runtime {
    /// For a run whose timer has just been set to now, which wakes it in any case.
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
        Arc::clone(
            self.wakeups
                .0
                .lock()
                .slots
                .entry(class)
                .or_insert_with(|| Semaphore::new(BATCH).into()),
        )
    }

    fn wake(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        log_bytes: u64,
        slot: OwnedSemaphorePermit,
    ) {
        let key = run_key(tenant, id);
        if self.wakeups.0.lock().pending.insert(key) {
            let (driver, pending) =
                (Driver::of(self, tenant, id), WakeGuard(Arc::clone(self), key));
            self.world.tasks.spawn(async move {
                driver.wake(log_bytes, pending).await;
                drop(slot);
            });
        }
    }

    /// Never waits.
    fn wake_rows(self: &Arc<Self>, rows: &[RunRow], cause: Cause) {
        for row in rows {
            let class = class_of(&row.tenant, row.log_bytes);
            match self.slots(class).try_acquire_owned() {
                Ok(slot) => self.wake(&row.tenant, &row.id, row.log_bytes, slot),
                Err(_) if self.wakeups.0.lock().catching_up.insert((class, cause)) => {
                    let (time, key) = cause.cursor_at(row);
                    self.world.tasks.spawn(Arc::clone(self).catch_up(
                        class,
                        cause,
                        (time, key - 1),
                    ));
                }
                Err(_) => {}
            }
        }
    }

    /// Wakes the runs of one kind from `after` on, each as a place comes free.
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
        self.wakeups.0.lock().catching_up.remove(&(class, cause));
    }
}
