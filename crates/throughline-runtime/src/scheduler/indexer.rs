//! The task that reads published events into the indexes by which they find their runs, and the one
//! that wakes those runs.
//!
//! Any node does both. An index moves only from where its reader found it, and a run takes an event
//! in a commit of its own, so two nodes that do the same work cannot repeat an effect.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use throughline_engine::run::{MaskedValues, Selector, unmask_event};
use throughline_json::{self as json, Value, json};
use throughline_platform::World;
use throughline_platform::budget::Share;
use throughline_protocol::Position;
use throughline_protocol::text::REDACTED;
use throughline_store::{
    CommitError, Digest, EntityKey, Entry, Event, EventIndex, IndexAdvance, IndexedEvent,
    PAGE_BYTES, StoreError, Stream, Write,
};
use tokio::sync::Notify;

use super::{BATCH, Cause, Cursor, POLL};
use crate::{MasterKey, Runtime};

const PAGE_ENTRIES: usize = 1_000;
/// How many indexes read a page at once. Runs that hold memory wait for them, so they cannot wait
/// for memory in turn, and this bounds what they take.
const CONCURRENT_PAGES: usize = 4;
/// The pause after a search that found a backlog of runs, which the next would find again.
const BACKLOG_PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct IndexSignals {
    pub index_is_due: Notify,
    pub watch_is_due: Notify,
    /// Wakes all who wait for an index to catch up.
    pub advanced: Notify,
}

pub(crate) fn start(runtime: &Arc<Runtime>) {
    let tasks = &runtime.world.tasks;
    tasks.supervise("the indexes of events", Arc::clone(runtime), index_loop);
    tasks.supervise("the waits for events", Arc::clone(runtime), wake_loop);
}

async fn index_loop(runtime: Arc<Runtime>) {
    loop {
        match advance_due_indexes(&runtime).await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::warn!("published events will be indexed again: {error}"),
        }
        tokio::select! {
            biased;
            () = runtime.world.store.index_became_due() => {}
            () = runtime.wakeups.indexing.index_is_due.notified() => {}
            () = tokio::time::sleep(POLL) => {}
        }
    }
}

/// Gives each due index one page, so that a long backlog delays no other. Returns whether any moved.
async fn advance_due_indexes(runtime: &Arc<Runtime>) -> Result<bool, StoreError> {
    let (mut after, mut has_moved) = (Digest::default(), false);
    loop {
        let indexes = runtime.world.store.due_indexes(after, BATCH).await?;
        let last = indexes.last().filter(|_| indexes.len() == BATCH).map(|index| index.id);
        let advances = stream::iter(indexes).map(|index| advance(Arc::clone(runtime), index));
        for advanced in advances.buffer_unordered(CONCURRENT_PAGES).collect::<Vec<_>>().await {
            match advanced {
                // A conflict means that another node came first, or that the gap has grown.
                Ok(()) | Err(CommitError::Conflict(_)) => has_moved = true,
                Err(error) => tracing::warn!("published events will be indexed again: {error}"),
            }
        }
        let Some(last) = last else { return Ok(has_moved) };
        after = last;
    }
}

async fn advance(runtime: Arc<Runtime>, index: EventIndex) -> Result<(), CommitError> {
    read_page(&runtime, &index, index.cursor).await?;
    match index.gap_cursor {
        Some(cursor) => read_page(&runtime, &index, cursor).await,
        None => Ok(()),
    }
}

async fn read_page(
    runtime: &Runtime,
    index: &EventIndex,
    from: Position,
) -> Result<(), CommitError> {
    let (world, tenant) = (&runtime.world, &index.tenant);
    let _permit = world.budget.replies.charge(Share::named(tenant.key, "indexes"), 2 * PAGE_BYTES);
    let (to, events) = match index.source {
        Some(source) => page_of(runtime, index, source, from).await?,
        None => (index.cursor, Vec::new()),
    };
    let has_events = !events.is_empty();
    let advance = IndexAdvance { index: index.id, from, to, events };
    world.commit(tenant, Write::AdvanceIndex(advance), None).await?;
    runtime.wakeups.indexing.advanced.notify_waiters();
    if has_events {
        runtime.wakeups.indexing.watch_is_due.notify_one();
    }
    Ok(())
}

/// The digests of a page of events above `from`, and the position up to which that reaches.
async fn page_of(
    runtime: &Runtime,
    index: &EventIndex,
    source: EntityKey,
    from: Position,
) -> Result<(Position, Vec<(Digest, IndexedEvent)>), StoreError> {
    let (world, tenant) = (&runtime.world, &index.tenant);
    let selector: Selector = json::from_str(&index.selector).map_err(damaged)?;
    let head = world.store.head(tenant).await?;
    let page = world.store.read(tenant, &[Stream::Source(source)], from, PAGE_ENTRIES).await?;
    let last = page.entries.last().map_or(from, |entry| entry.position);
    let to = if page.more { last } else { last.max(head) };

    let bytes = page.entries.iter().map(|entry| entry.records.bytes()).sum();
    let reader = world.clone();
    let events = runtime.blocking.run(bytes, move || digests(&reader, &selector, &page.entries));
    Ok((to, events.await??))
}

/// A run's events and a subscriber's private notices never match.
fn digests(
    world: &World,
    selector: &Selector,
    entries: &[Entry],
) -> Result<Vec<(Digest, IndexedEvent)>, StoreError> {
    let (cipher, mut indexed) = (MasterKey(world.vault.clone()), Vec::new());
    let published = entries.iter().filter(|entry| entry.run.is_none() && entry.audience.is_none());
    for event in published.flat_map(Entry::events) {
        let (data, _) = true_data(world, event)?;
        if let Some(digest) = selector.digest(event.record.kind, &data, Some(&cipher)) {
            let bytes = event.entry.records.bytes().try_into().unwrap_or(u32::MAX);
            indexed.push((digest, IndexedEvent { id: event.id(), bytes }));
        }
    }
    Ok(indexed)
}

/// A published event's `data` as its publisher had it, and what a run that reads that must mask.
pub(crate) fn true_data(world: &World, event: Event) -> Result<(Value, MaskedValues), StoreError> {
    let parse = |text: &str| match text {
        "" => Ok(Value::Null),
        text => json::parse_stored(event.entry.records.share(text)).map_err(damaged),
    };
    let data = parse(event.record.payload)?;
    let sealed = event.entry.records.with_sealed_parts().next().and_then(|(_, sealed)| sealed);
    let Some(sealed) = sealed.filter(|_| event.record.payload.contains(REDACTED)) else {
        return Ok((data, MaskedValues::default()));
    };
    let mut parts = json!({"subject": parse(event.record.subject)?, "data": data});
    let hidden = unmask_event(&MasterKey(world.vault.clone()), &mut parts, sealed);
    let hidden = hidden.ok_or_else(|| damaged("an event was sealed under another master key"))?;
    Ok((parts["data"].take(), hidden))
}

fn damaged(cause: impl ToString) -> StoreError {
    StoreError::Damaged(cause.to_string())
}

/// Wakes the runs that have a due watch. A watch stays due until its run has taken the event.
async fn wake_loop(runtime: Arc<Runtime>) {
    loop {
        match wake_due_runs(&runtime).await {
            Ok(woken) if woken > BATCH => tokio::time::sleep(BACKLOG_PAUSE).await,
            Ok(_) => {}
            Err(error) => tracing::warn!("runs that have an event will be woken later: {error}"),
        }
        let _ = tokio::time::timeout(POLL, runtime.wakeups.indexing.watch_is_due.notified()).await;
    }
}

async fn wake_due_runs(runtime: &Arc<Runtime>) -> Result<usize, StoreError> {
    let (mut next, mut woken) = (Some(Cursor::default()), 0);
    while let Some(after) = next {
        let (rows, end) = Cause::Event.page(runtime, after).await?;
        runtime.wake_rows(&rows, Cause::Event);
        woken += rows.len();
        next = end.filter(|_| rows.len() == BATCH);
    }
    Ok(woken)
}
