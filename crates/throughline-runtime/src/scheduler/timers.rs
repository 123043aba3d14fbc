//! The task that scans the store for due timers.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use throughline_protocol::Timestamp;
use throughline_store::{RunRow, StoreError};
use tokio::sync::Notify;

use super::{BATCH, Cause, Cursor, PEER_GRACE, POLL};
use crate::Runtime;

/// Lets a commit that sets an early timer wake the scanning task before its next planned scan.
#[derive(Default)]
pub(crate) struct TimerSignal {
    next_scan: AtomicI64,
    /// The earliest timer that has been set since the last scan.
    earliest_new: AtomicI64,
    notify: Notify,
}

impl TimerSignal {
    pub fn notify_due(&self, due: Timestamp) {
        self.earliest_new.fetch_min(due.millis(), SeqCst);
        if due.millis() < self.next_scan.load(SeqCst) {
            self.notify.notify_one();
        }
    }
}

pub(super) struct Due {
    /// The due runs that this node should wake.
    pub rows: Vec<RunRow>,
    /// The cursor after the last due timer, if any is due.
    pub end: Option<Cursor>,
    /// The first timer that is not yet due, if the page reaches it.
    next: Option<Timestamp>,
}

pub(super) async fn due(runtime: &Runtime, after: Cursor, limit: usize) -> Result<Due, StoreError> {
    let mut rows = runtime.world.store.timers(after, limit).await?;
    let now = runtime.world.clock.now();
    let later = rows.split_off(rows.partition_point(|row| row.progress.wake_at <= Some(now)));
    let end = rows.last().map(|last| Cause::Timer.cursor_at(last));
    rows.retain(|row| {
        row.call_owners.writer.is_none() || row.progress.wake_at <= Some(now - PEER_GRACE)
    });
    Ok(Due { rows, end, next: later.first().and_then(|row| row.progress.wake_at) })
}

/// Each scan resumes where the last one ended, so a backlog that waits for memory does not delay a
/// new timer. Once in each [`POLL`], it restarts from the beginning.
pub(crate) async fn run(runtime: Arc<Runtime>) {
    let (clock, timers) = (runtime.world.clock, &runtime.timers);
    let (mut cursor, mut last_restart) = (Cursor::default(), tokio::time::Instant::now());
    loop {
        // Set before the store is read, so that a timer which the read misses triggers a
        // notification.
        let latest = clock.now() + POLL;
        timers.next_scan.store(latest.millis(), SeqCst);
        let earliest_new = timers.earliest_new.swap(Timestamp::MAX.millis(), SeqCst);
        cursor = cursor.min((Timestamp::from_millis(earliest_new), 0));
        if last_restart.elapsed() >= POLL {
            (cursor, last_restart) = (Cursor::default(), tokio::time::Instant::now());
        }
        let earliest = wake_due_runs(&runtime, &mut cursor).await.unwrap_or_else(|error| {
            tracing::warn!("timers will be tried again: {error}");
            None
        });
        let next = earliest.map_or(latest, |earliest| earliest.min(latest));
        timers.next_scan.store(next.millis(), SeqCst);
        tokio::select! {
            biased;
            () = timers.notify.notified() => {}
            () = clock.sleep_until(next, POLL.saturating_sub(last_restart.elapsed())) => {}
        }
    }
}

/// Returns the earliest timer that is not yet due.
async fn wake_due_runs(
    runtime: &Arc<Runtime>,
    cursor: &mut Cursor,
) -> Result<Option<Timestamp>, StoreError> {
    // Most scans find one timer due or none, and need only the row after it to know that.
    let mut limit = 2;
    loop {
        let Due { rows, end, next } = due(runtime, *cursor, limit).await?;
        runtime.wake_rows(&rows, Cause::Timer);
        *cursor = end.unwrap_or(*cursor);
        if end.is_none() || next.is_some() {
            return Ok(next);
        }
        limit = BATCH.min(limit * 16);
    }
}
