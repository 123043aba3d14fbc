//! Gives a run the published events that it watches for, before any other input.
//!
//! So whatever the run decides next, be it a timeout or its next step, comes after every event that
//! was acknowledged by then.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use throughline_engine::plan::Plan;
use throughline_engine::run::{CatchUp, MatchedEvent, Run, Watch, WatchDigest};
use throughline_json as json;
use throughline_protocol::{EventId, Position, Timestamp};
use throughline_store::{self as store, IndexedEvent, StoreError, Tenant, WatchRow, WatchWrites};
use tokio::time::{Instant, timeout};

use super::{Driver, PendingCommit};
use crate::Runtime;
use crate::scheduler::indexer::true_data;
use crate::state::OverBudget;

/// How long an input waits for an index that is behind, before it is tried again later.
const INDEX_PATIENCE: Duration = Duration::from_secs(10);
/// Another node's progress on an index sends no signal.
const INDEX_POLL: Duration = Duration::from_millis(100);
/// An event that ends a wait is in the entry that was read, in two records and in their write.
const EVENT_COPIES: usize = 5;

pub(crate) type Watches = BTreeMap<WatchDigest, Watch>;

/// How far a run has come with its events.
#[derive(PartialEq)]
pub(super) enum Events {
    Taken,
    /// A watch has begun that must be stored, before the run takes another event or any input.
    AwaitCommit,
}

fn catch_up(pending: &mut PendingCommit, time: Timestamp) -> Events {
    let now = pending.now;
    let CatchUp { decision, has_new_watch } =
        pending.loaded.with_run(|run| run.catch_up(time, now));
    pending.add(decision);
    if has_new_watch { Events::AwaitCommit } else { Events::Taken }
}

/// The write that takes a run's stored watches from `before` to what its state now says.
pub(crate) fn watch_writes(before: &Watches, run: &Run) -> WatchWrites {
    let now = run.watches();
    let removed = before.keys().filter(|digest| !now.contains_key(*digest)).copied().collect();
    let changed = now.into_iter().filter(|(digest, watch)| before.get(digest) != Some(watch));
    let put = changed.map(|(digest, Watch { selector, after })| {
        let text = json::to_text(&selector);
        store::Watch { digest, after, source: selector.source, selector: text }
    });
    WatchWrites { put: put.collect(), removed }
}

impl Runtime {
    /// Where the events that count begin, for a run of this plan that starts now.
    pub(crate) async fn events_after(
        &self,
        tenant: &Tenant,
        plan: &Plan,
    ) -> Result<Position, StoreError> {
        if plan.watches_events() {
            self.world.store.head(tenant).await
        } else {
            Ok(Position::START)
        }
    }
}

impl Driver {
    pub(super) async fn take_events(
        &self,
        mut pending: PendingCommit,
    ) -> Result<Result<(PendingCommit, Events), OverBudget>, StoreError> {
        let (rows, horizon) = self.indexed_watches().await?;
        // The next match of each watch, earliest first.
        let mut matches = BTreeSet::new();
        let entry = |row: usize, IndexedEvent { id, bytes }| (id, row, bytes);
        matches.extend(rows.iter().enumerate().filter_map(|(at, row)| Some(entry(at, row.next?))));
        for row in &rows {
            if let Some(missed) = row.missed.filter(|missed| is_before(*missed, row.next)) {
                let decision = pending.loaded.run.note_pruned(row.digest, missed, pending.now);
                pending.add(decision);
            }
        }
        while let Some((id, at, bytes)) =
            matches.pop_first().filter(|next| next.0.position <= horizon)
        {
            let WatchRow { digest, index, .. } = rows[at];
            if pending.loaded.run.watch_cursor(digest).is_none() {
                continue;
            }
            let bytes = bytes as usize;
            if let Err(over) =
                pending.loaded.grow_permit(pending.records.bytes() + EVENT_COPIES * bytes)
            {
                return Ok(Err(over));
            }
            pending = match self.take_event(pending, digest, id, bytes).await? {
                (pending, Events::Taken) => pending,
                unfinished => return Ok(Ok(unfinished)),
            };
            if pending.loaded.run.watch_cursor(digest).is_some() {
                let next = self.runtime.world.store.next_match(index, digest, id.position).await?;
                matches.extend(next.map(|next| entry(at, next)));
            }
        }
        let decision = pending.loaded.run.end_look_back(pending.now);
        pending.add(decision);
        let (now, bytes) = (pending.now, pending.loaded.run.log_bytes());
        if !pending.loaded.run.must_catch_up(now) {
            return Ok(Ok((pending, Events::Taken)));
        }
        let finish = move || {
            let events = catch_up(&mut pending, now);
            Ok((pending, events))
        };
        self.runtime.blocking.run(bytes, finish).await
    }

    async fn take_event(
        &self,
        mut pending: PendingCommit,
        digest: WatchDigest,
        id: EventId,
        bytes: usize,
    ) -> Result<(PendingCommit, Events), StoreError> {
        let runtime = Arc::clone(&self.runtime);
        let entry = runtime.world.store.indexed_entry(&self.tenant, id.position).await?;
        let take = move || {
            // It is kept while the watch is due, so it is gone only if another node has taken it.
            let gone = || StoreError::Unavailable(format!("the event {id} has just been pruned"));
            let event = entry.as_ref().and_then(|entry| entry.events().next()).ok_or_else(gone)?;
            if catch_up(&mut pending, event.entry.time) == Events::AwaitCommit {
                return Ok((pending, Events::AwaitCommit));
            }
            let (data, hidden) = true_data(&runtime.world, event)?;
            let matched = MatchedEvent { digest, id, time: event.entry.time, data, hidden };
            let now = pending.now;
            let decision = pending.loaded.with_run(|run| run.take_event(&matched, now));
            pending.add(decision);
            Ok((pending, Events::Taken))
        };
        self.runtime.blocking.run(bytes, take).await?
    }

    /// The run's watches, once their indexes have all read up to the position that is returned. That
    /// is where the feed ended when this began.
    async fn indexed_watches(&self) -> Result<(Vec<WatchRow>, Position), StoreError> {
        let (world, indexing) = (&self.runtime.world, &self.runtime.wakeups.indexing);
        let began = Instant::now();
        let mut horizon = None;
        loop {
            let advanced = indexing.advanced.notified();
            let rows = world.store.watches(&self.tenant, self.id.key).await?;
            let head = rows.first().map_or(Position::START, |row| row.head);
            let horizon = *horizon.get_or_insert(head);
            if rows.iter().all(|row| row.index_cursor.is_none_or(|cursor| cursor >= horizon)) {
                return Ok((rows, horizon));
            }
            if began.elapsed() >= INDEX_PATIENCE {
                let cause = "the events that the run watches for are still being indexed";
                return Err(StoreError::Unavailable(cause.to_owned()));
            }
            indexing.index_is_due.notify_one();
            let _ = timeout(INDEX_POLL, advanced).await;
        }
    }
}

/// A match that was kept from within the gap is taken first.
fn is_before(missed: Position, next: Option<IndexedEvent>) -> bool {
    next.is_none_or(|next| missed < next.id.position)
}
