//! Watches, and the indexes of events that make them due.

use std::sync::Arc;

use throughline_protocol::{EventId, Position};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_watch_is_due_whether_it_or_its_event_came_first,
    an_index_is_due_while_its_source_has_unread_events,
    only_a_watch_that_begins_before_its_index_waits_for_the_gap,
    many_watches_become_due_in_bounded_steps,
    pruning_waits_for_an_index_and_keeps_a_match_that_is_awaited,
    a_watch_that_begins_below_pruned_events_is_told,
);

fn watch(digest: u8, after: Position) -> Watch {
    Watch { digest: [digest; 16], after, source: "orders".to_owned(), selector: AWKWARD.to_owned() }
}

async fn put(run: &mut Run, digest: u8, after: Position) {
    run.watches.put.push(watch(digest, after));
    run.append(&[]).await;
}

pub async fn watching(client: &Client, key: i64, digest: u8, after: Position) -> Run {
    let mut run = client.run("wait", key).await;
    put(&mut run, digest, after).await;
    run
}

async fn due_index(client: &Client) -> Option<EventIndex> {
    let indexes = client.store.due_indexes([0; 16], 9).await.unwrap();
    indexes.into_iter().find(|index| index.tenant == client.tenant)
}

fn advance(index: &EventIndex, to: Position, events: &[(u8, EventId)]) -> Write {
    let events = events.iter().map(|&(digest, id)| ([digest; 16], IndexedEvent { id, bytes: 5 }));
    let (from, events) = (index.cursor, events.collect());
    Write::AdvanceIndex(IndexAdvance { index: index.id, from, to, events })
}

/// Moves the tenant's index to the end of the feed.
pub async fn index_all(client: &Client, events: &[(u8, EventId)]) {
    let (index, head) = (due_index(client).await.unwrap(), client.store.head(&client.tenant).await);
    assert_eq!(client.write(advance(&index, head.unwrap(), events)).await, None);
}

async fn due_runs(client: &Client) -> Vec<i64> {
    keys_of(client.store.runs_with_due_watches(0, 9).await)
}

async fn row_of(run: &Run) -> WatchRow {
    run.client.store.watches(&run.client.tenant, run.id.key).await.unwrap().remove(0)
}

async fn a_watch_is_due_whether_it_or_its_event_came_first(store: Arc<dyn Store>) {
    let (acme, stranger) = (Client::of(&store, "acme").await, Client::of(&store, "other").await);
    let mut early = watching(&acme, 1, 7, Position::START).await;
    watching(&acme, 2, 8, Position::START).await;
    watching(&stranger, 3, 7, Position::START).await;
    let [first, second] = acme.events().await;
    watching(&acme, 4, 7, second.position).await;
    index_all(&acme, &[(7, first), (7, second)]).await;
    watching(&acme, 5, 7, Position::START).await;
    assert_eq!(due_runs(&acme).await, [1, 5]);
    assert_eq!(keys_of(store.runs_with_due_watches(1, 9).await), [5]);
    assert_eq!(store.watches(&stranger.tenant, 1).await.unwrap(), []);

    let row = row_of(&early).await;
    assert_eq!((row.next, row.index_cursor), (Some(IndexedEvent { id: first, bytes: 5 }), None));
    let next = store.next_match(row.index, row.digest, first.position).await.unwrap();
    assert_eq!(next.unwrap().id, second);
    put(&mut early, 7, first.position).await;
    assert_eq!(due_runs(&acme).await, [1, 5]);
    put(&mut early, 7, second.position).await;
    assert_eq!(due_runs(&acme).await, [5]);

    let mut stale = Run { expected: Expected::Version(1), ..early.clone() };
    stale.watches.removed.push([7; 16]);
    assert_eq!(stale.attempt("late", None).await, Some(Conflict::Stale));
    assert_eq!(row_of(&early).await.next, None);
    early.watches.removed.push([7; 16]);
    early.append(&[]).await;
    assert_eq!(store.watches(&acme.tenant, 1).await.unwrap(), []);
}

async fn an_index_is_due_while_its_source_has_unread_events(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let run = watching(&acme, 1, 7, Position::START).await;
    assert_eq!(due_index(&acme).await.unwrap().source, None);
    index_all(&acme, &[]).await;
    assert_eq!(store.entity(&acme.tenant, "orders").await.unwrap(), None);
    acme.publish([app_event("elsewhere", "{}")]).await;
    assert_eq!(due_index(&acme).await, None);

    let [first, second] = acme.events().await;
    store.index_became_due().await;
    let index = due_index(&acme).await.unwrap();
    assert_eq!((&*index.selector, index.source), (AWKWARD, Some(acme.entity("orders").await.key)));
    assert_eq!(acme.write(advance(&index, first.position, &[])).await, None);
    let again = advance(&index, second.position, &[(7, second)]);
    assert_eq!(acme.write(again).await, Some(Conflict::Stale));
    let row = row_of(&run).await;
    assert_eq!(
        (row.index_cursor, row.head, row.next),
        (Some(first.position), second.position, None)
    );
    index_all(&acme, &[]).await;
    assert_eq!(due_index(&acme).await, None);
}

async fn only_a_watch_that_begins_before_its_index_waits_for_the_gap(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let [first, second, third] = acme.events().await;
    watching(&acme, 1, 7, second.position).await;
    index_all(&acme, &[(8, third)]).await;
    let recent = watching(&acme, 2, 7, third.position).await;
    assert_eq!(due_index(&acme).await, None);

    let old = watching(&acme, 3, 7, first.position).await;
    let cursors = async || [row_of(&recent).await.index_cursor, row_of(&old).await.index_cursor];
    assert_eq!(cursors().await, [Some(third.position), Some(first.position)]);
    let [new] = acme.events().await;
    index_all(&acme, &[(7, new)]).await;
    assert_eq!(cursors().await, [Some(new.position), Some(first.position)]);
    let prune =
        Write::PruneFeed { through: second.position, gaps: Vec::new(), notices: Vec::new() };
    assert_eq!(acme.write(prune).await, Some(Conflict::Stale));

    let index = due_index(&acme).await.unwrap();
    let gap = EventIndex { cursor: index.gap_cursor.unwrap(), ..index };
    assert_eq!(acme.write(advance(&gap, third.position, &[(7, second), (8, third)])).await, None);
    assert_eq!((cursors().await, due_index(&acme).await), ([None, None], None));
    assert_eq!(row_of(&old).await.next.unwrap().id, second);
}

async fn many_watches_become_due_in_bounded_steps(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let template = acme.run("wait", 0).await;
    let runs = (1..=WATCHES_PER_ADVANCE as i64 + 1).map(|key| {
        let mut run = Run { id: acme.tenant.run_id(key, 0), ..template.clone() };
        run.watches.put.push(watch(7, Position::START));
        part(&mut run, &[])
    });
    acme.write_at(at(0), Write::Multi(MultiWrite { runs: runs.collect(), ..Default::default() }))
        .await;
    let [event] = acme.events().await;
    for due in [WATCHES_PER_ADVANCE, WATCHES_PER_ADVANCE + 1] {
        index_all(&acme, &[(7, event)]).await;
        assert_eq!(store.runs_with_due_watches(0, 9_999).await.unwrap().len(), due);
    }
    assert_eq!(due_index(&acme).await, None);
}

async fn pruning_waits_for_an_index_and_keeps_a_match_that_is_awaited(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = watching(&acme, 1, 7, Position::START).await;
    let [awaited, other] = acme.events().await;
    let prune = Write::PruneFeed { through: other.position, gaps: Vec::new(), notices: Vec::new() };
    assert_eq!(acme.write(prune).await, Some(Conflict::Stale));
    index_all(&acme, &[(7, awaited), (8, other)]).await;
    acme.prune_feed(other.position).await;
    let WatchRow { index, missed, next, .. } = row_of(&run).await;
    assert_eq!((missed, next.unwrap().id), (None, awaited));
    let held = async |digest| store.next_match(index, [digest; 16], Position::START).await.unwrap();
    let entry = async |id: EventId| store.indexed_entry(&acme.tenant, id.position).await.unwrap();
    assert_eq!((held(8).await, entry(other).await), (None, None));
    assert_eq!(entry(awaited).await.unwrap().last_event_id(), Some(awaited));
    assert_eq!(acme.log().await, []);

    // Without a watch, the match and the index go too, so a new event makes nothing due.
    run.watches.removed.push([7; 16]);
    run.append(&[]).await;
    acme.prune_feed(other.position).await;
    acme.events::<1>().await;
    assert_eq!((held(7).await, entry(awaited).await, due_index(&acme).await), (None, None, None));
}

async fn a_watch_that_begins_below_pruned_events_is_told(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut steady = watching(&acme, 1, 7, Position::START).await;
    let [first, pruned] = acme.events().await;
    index_all(&acme, &[]).await;
    acme.prune_feed(pruned.position).await;
    put(&mut steady, 7, first.position).await;
    let mut late = watching(&acme, 2, 7, first.position).await;
    assert_eq!(
        (row_of(&late).await.missed, due_runs(&acme).await),
        (Some(pruned.position), vec![2])
    );
    put(&mut late, 7, pruned.position).await;
    assert_eq!((row_of(&late).await.missed, due_runs(&acme).await), (None, vec![]));
}
