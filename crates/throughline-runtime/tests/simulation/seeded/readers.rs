//! Clients that read the feed by a cursor, on any node: two tails and a pager of history. Each must
//! get every event once and in order, or be told that retention deleted it first.

use std::cell::Cell;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use throughline_events::history::{History, HistoryError, Range};
use throughline_events::{Selection, TailError, Viewer};
use throughline_protocol::{EventId, Position, Scope};
use throughline_store::{CatalogStore, Entry, LogStore, Stream};
use tokio::time::timeout;

use crate::host::Host;
use crate::recorder::Counter;

#[derive(Default)]
pub struct Readers {
    /// How far each tail has come.
    tails: [Cell<Position>; 2],
}

async fn streams(host: &Host) -> [Stream; 2] {
    let orders = host.db.store.ensure_entity(&host.tenant, "orders").await.unwrap();
    [Stream::Tenant, Stream::Source(orders.key)]
}

/// The entries with events that were committed to the stream above a position.
fn committed(host: &Host, stream: Stream, after: Position, limit: usize) -> Vec<Arc<Entry>> {
    let journal = host.db.journal();
    let later = &journal[journal.partition_point(|entry| entry.position <= after)..];
    let is_match = |entry: &&Arc<Entry>| {
        entry.records.events() > 0 && entry.streams().any(|candidate| candidate == stream)
    };
    later.iter().filter(is_match).take(limit).cloned().collect()
}

/// The stream's newest event that has left the feed.
async fn pruned(host: &Host, stream: Stream) -> Position {
    let page = host.db.store.read(&host.tenant, &[stream], Position::END, 0).await.unwrap();
    page.pruned.map_or(Position::START, |event| event.position)
}

impl Readers {
    pub async fn read(&self, host: &Host, pace: u64) -> Infallible {
        let [all, orders] = streams(host).await;
        tokio::select! {
            biased;
            never = follow(host, all, &self.tails[0], pace) => never,
            never = follow(host, orders, &self.tails[1], pace) => never,
            never = page(host, orders, pace) => never,
        }
    }

    pub async fn have_caught_up(&self, host: &Host) -> bool {
        let mut tails = streams(host).await.into_iter().zip(&self.tails);
        tails.all(|(stream, cursor)| committed(host, stream, cursor.get(), 1).is_empty())
    }
}

/// Stays on one node until that ends or retention overtakes it. Some readers also hang up once, and
/// stay away for a while.
async fn follow(host: &Host, stream: Stream, cursor: &Cell<Position>, pace: u64) -> Infallible {
    let mut first_visit = host.rng.chance(30).then(|| Duration::from_millis(pace));
    cursor.set(Position(1));
    loop {
        let node = host.node();
        let mut tail = node.feed.tail(&host.tenant, vec![stream], cursor.get());
        let visit = node.process.tasks.until_stopped(async {
            loop {
                match tail.next().await {
                    Ok(entries) => take(host, stream, cursor, &entries),
                    Err(TailError::Store(_)) => host.rng.sleep_up_to(100).await,
                    Err(TailError::Overtaken) => break,
                }
            }
            let floor = pruned(host, stream).await;
            assert!(floor > cursor.replace(floor), "a tail is told of a loss that is none");
            host.recorder.count(Counter::TailOvertaken);
        });
        match first_visit.take() {
            Some(span) => {
                let _ = timeout(span, visit).await;
                host.rng.sleep_up_to(12_000).await;
            }
            None => _ = visit.await,
        }
        host.rng.sleep_up_to(500).await;
    }
}

fn take(host: &Host, stream: Stream, cursor: &Cell<Position>, entries: &[Arc<Entry>]) {
    for entry in entries.iter().filter(|entry| entry.records.events() > 0) {
        let next = committed(host, stream, cursor.replace(entry.position), 1);
        assert_eq!(next.first(), Some(entry), "a tail misses or repeats an entry");
    }
}

async fn page(host: &Host, stream: Stream, pace: u64) -> Infallible {
    const LIMIT: usize = 3;
    host.add_key("reader", None).await;
    let selection = Selection { feed: host.tenant.clone(), streams: vec![stream] };
    let mut cursor = None::<EventId>;
    loop {
        host.rng.sleep_up_to(host.rng.pick(&[pace, pace, 12_000])).await;
        let (node, since, mut got) = (host.node(), cursor.map(|id| id.to_string()), Vec::new());
        let after = cursor.map_or(Position::START, |id| id.position);
        let visible = |after| {
            let entries = committed(host, stream, after, usize::MAX).into_iter();
            let public = entries.filter(|entry| entry.audience.is_none());
            Vec::from_iter(public.filter_map(|entry| entry.last_event_id()))
        };
        let owed = visible(after).len();
        let reply = node.serve(async {
            let (world, feed) = (&node.world, &node.feed);
            let mut viewer = Viewer::of_name(world, &host.tenant, "reader", Scope::ReadEvents);
            viewer.refresh_keys().await?;
            let mut history = History { world, feed, viewer: &mut viewer, selection: &selection };
            let range = Range { since: since.as_deref(), until: None };
            history.page(range, LIMIT, |held| got.push(held.get().id())).await
        });
        match reply.await {
            Ok(next) => {
                let floor = if cursor.is_some() { after } else { pruned(host, stream).await };
                let from = got.first().map_or(floor, |first| floor.min(first.position.previous()));
                assert!(visible(from).starts_with(&got), "a page of history has a hole: {got:?}");
                let is_whole = next.is_some() || floor != after || got.len() >= owed;
                assert!(is_whole, "history ends early, after {got:?}");
                assert!(next.is_none() || next == got.last().copied());
                cursor = got.last().copied().or(cursor);
            }
            Err(HistoryError::Gone { .. }) => {
                assert!(pruned(host, stream).await > after, "a good cursor is refused as gone");
                host.recorder.count(Counter::CursorGone);
                cursor = None;
            }
            Err(HistoryError::Store(_)) => {}
        }
    }
}
