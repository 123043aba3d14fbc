//! Keeps children from waiting for ever under `concurrency`, for places that their ancestors or each
//! other's hold.
//!
//! One task reads who waits for whom, and acts on the runs through their drivers. What it does follows
//! from the store alone, so a crash loses nothing, and nodes that look at once choose alike.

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

use self::graph::Remedy;
use crate::Runtime;

/// The longest that a lost hint delays a look.
const POLL: Duration = Duration::from_secs(5);
/// After a look it rests for this many times as long, so that a long queue takes little of the store.
const REST: u32 = 4;

#[derive(Default)]
pub(crate) struct DeadlockDetector {
    /// Whether any run may be waiting for one that is queued.
    is_needed: AtomicBool,
    hint: Notify,
}

impl DeadlockDetector {
    /// A run has joined a queue, and one of its ancestors holds a place.
    pub fn descendant_queued(&self) {
        self.is_needed.store(true, SeqCst);
        self.hint.notify_one();
    }

    /// A run has joined, entered or left a queue.
    pub fn queue_changed(&self) {
        if self.is_needed.load(SeqCst) {
            self.hint.notify_one();
        }
    }
}

pub(crate) async fn keep_watch(runtime: Arc<Runtime>) {
    loop {
        let began = Instant::now();
        if let Err(error) = look(&runtime).await {
            tracing::warn!("the queues will be searched for deadlocks again: {error}");
        }
        sleep(POLL.min(began.elapsed() * REST)).await;
        tokio::select! {
            biased;
            () = runtime.deadlocks.hint.notified() => {}
            () = sleep(POLL) => {}
        }
    }
}

async fn look(runtime: &Arc<Runtime>) -> Result<(), ApiError> {
    let mut places = runtime.world.store.contested_places().await?;
    runtime.deadlocks.is_needed.store(!places.is_empty(), SeqCst);
    for places in places.chunk_by_mut(|one, next| one.tenant.key == next.tenant.key) {
        let (input, runs) = match confirmed_remedy(runtime, places).await {
            Some(Remedy::Lend(borrowers)) => (Input::Admit, borrowers),
            Some(Remedy::Fail { victim, .. }) => (Input::Deadlocked, vec![victim]),
            None => continue,
        };
        for QueueEntry { tenant, run, .. } in runs.into_iter().map(|index| &places[index]) {
            if let Err(error) = runtime.submit(tenant, run, input.clone(), Box::new(|_| None)).await
            {
                tracing::warn!(%run, "the run stays in its queue for now: {error}");
            }
        }
    }
    Ok(())
}

/// The store says who waited for a run when it was queued. A step may have stopped waiting since, so
/// the logs must bear out each wait that a remedy rests on.
async fn confirmed_remedy(runtime: &Arc<Runtime>, places: &mut [QueueEntry]) -> Option<Remedy> {
    let mut checked = BTreeSet::new();
    loop {
        let (remedy, mut holds) = (graph::remedy(places)?, true);
        let (Remedy::Lend(waiters) | Remedy::Fail { waiters, .. }) = &remedy;
        for &index in waiters.iter().filter(|index| checked.insert(**index)) {
            let (waiting, place) =
                (waiting_ancestors(runtime, &places[index]).await, &mut places[index]);
            let before = place.awaited_by.len();
            place.awaited_by.retain(|key| waiting.contains(key));
            holds &= place.awaited_by.len() == before;
        }
        if holds {
            return Some(remedy);
        }
    }
}

/// The keys of those that wait for the run, each through the one below. One that cannot be read
/// counts as not waiting, until the next look.
async fn waiting_ancestors(runtime: &Arc<Runtime>, place: &QueueEntry) -> Vec<i64> {
    let (mut keys, mut below, mut next) = (Vec::new(), None::<RunId>, Some(place.run.clone()));
    while let Some(id) = next {
        let step_up = |run: &Run| {
            let waits = below.as_ref().is_none_or(|child| run.unit_awaiting(child).is_some());
            waits.then(|| run.parent().cloned())
        };
        let Ok(Some(Some(parent))) = runtime.read_by_id(&place.tenant, &id, step_up).await else {
            break;
        };
        keys.push(id.key);
        (below, next) = (Some(id), parent);
    }
    keys
}
