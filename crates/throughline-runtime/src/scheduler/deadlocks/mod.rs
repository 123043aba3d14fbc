//! Resolves deadlocks under `concurrency`, where a child run is queued for a slot that its
//! ancestor, or another waiting tree, holds.
//!
//! One task reads the wait-for graph from the store, and acts on runs through their drivers. It
//! keeps no state of its own, so a crash loses nothing, and nodes that scan at once make the same
//! choice.

mod graph;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use throughline_engine::run::{Input, Run};
use throughline_protocol::{ApiError, RunId};
use throughline_store::QueueEntry;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use self::graph::Resolution;
use crate::Runtime;

/// The longest that a lost notification delays a scan.
const POLL: Duration = Duration::from_secs(5);
/// After a scan the task idles this many times as long, which bounds its load on the store.
const IDLE_FACTOR: u32 = 4;

#[derive(Default)]
pub(crate) struct DeadlockDetector {
    /// Whether any run may be waiting for one that is queued.
    is_needed: AtomicBool,
    wake: Notify,
}

impl DeadlockDetector {
    /// Call this when a run has joined a queue while one of its ancestors holds a slot.
    pub fn descendant_queued(&self) {
        self.is_needed.store(true, SeqCst);
        self.wake.notify_one();
    }

    /// Call this when a run has joined a queue, been admitted from one, or left one.
    pub fn queue_changed(&self) {
        if self.is_needed.load(SeqCst) {
            self.wake.notify_one();
        }
    }
}

pub(crate) async fn run(runtime: Arc<Runtime>) {
    loop {
        let began = Instant::now();
        if let Err(error) = scan(&runtime).await {
            tracing::warn!("the queues will be searched for deadlocks again: {error}");
        }
        sleep(POLL.min(began.elapsed() * IDLE_FACTOR)).await;
        tokio::select! {
            biased;
            () = runtime.deadlocks.wake.notified() => {}
            () = sleep(POLL) => {}
        }
    }
}

async fn scan(runtime: &Arc<Runtime>) -> Result<(), ApiError> {
    let mut entries = runtime.world.store.contended_queue_entries().await?;
    runtime.deadlocks.is_needed.store(!entries.is_empty(), SeqCst);
    for entries in entries.chunk_by_mut(|one, next| one.tenant.key == next.tenant.key) {
        let (input, runs) = match confirmed_resolution(runtime, entries).await {
            Some(Resolution::Lend(borrowers)) => (Input::Admit, borrowers),
            Some(Resolution::Fail { victim, .. }) => (Input::Deadlocked, vec![victim]),
            None => continue,
        };
        for QueueEntry { tenant, run, .. } in runs.into_iter().map(|index| &entries[index]) {
            if let Err(error) = runtime.submit(tenant, run, input.clone(), Box::new(|_| None)).await
            {
                tracing::warn!(%run, "the run stays in its queue for now: {error}");
            }
        }
    }
    Ok(())
}

/// Finds a resolution, and confirms each wait that it rests on against the runs' logs. The store
/// records who waited for a run when it was queued, and a step may have stopped waiting since.
async fn confirmed_resolution(
    runtime: &Arc<Runtime>,
    entries: &mut [QueueEntry],
) -> Option<Resolution> {
    let mut checked = BTreeSet::new();
    loop {
        let (resolution, mut holds) = (graph::resolve(entries)?, true);
        let (Resolution::Lend(waiters) | Resolution::Fail { waiters, .. }) = &resolution;
        for &index in waiters.iter().filter(|index| checked.insert(**index)) {
            let entry = &mut entries[index];
            let waiting = waiting_ancestors(runtime, entry).await;
            let before = entry.awaited_by.len();
            entry.awaited_by.retain(|key| waiting.contains(key));
            holds &= entry.awaited_by.len() == before;
        }
        if holds {
            return Some(resolution);
        }
    }
}

/// The keys of the run and of the ancestors that wait for it, each through its child. One that
/// cannot be read counts as not waiting, until the next scan.
async fn waiting_ancestors(runtime: &Arc<Runtime>, entry: &QueueEntry) -> Vec<i64> {
    let (mut keys, mut below, mut next) = (Vec::new(), None::<RunId>, Some(entry.run.clone()));
    while let Some(id) = next {
        let step_up = |run: &Run| {
            let waits = below.as_ref().is_none_or(|child| run.task_awaiting(child).is_some());
            waits.then(|| run.parent().cloned())
        };
        let Ok(Some(Some(parent))) = runtime.read_by_id(&entry.tenant, &id, step_up).await else {
            break;
        };
        keys.push(id.key);
        (below, next) = (Some(id), parent);
    }
    keys
}
