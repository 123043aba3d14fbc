//! Retention: each kind of data expires separately, and a reader can tell what has been pruned.

use std::sync::Arc;

use throughline_protocol::{Position, RunStatus};
use throughline_store::*;

use crate::subscriptions::{Subscriber, attempt, gap};
use crate::support::*;

on_every_database!(
    each_stream_names_its_newest_pruned_event,
    a_floor_never_falls_and_moves_no_other_tenants,
    two_sweeps_count_a_gap_once,
    an_entry_without_events_is_no_pruned_event,
    the_log_goes_on_from_its_end_after_all_of_it_is_pruned,
    a_reader_beside_the_pruning_is_told_of_all_that_it_misses,
    a_runs_entries_outlive_the_feed_while_the_run_is_kept,
    a_runs_entries_outlive_the_run_while_they_are_in_the_feed,
    only_runs_that_ended_before_the_cutoff_expire,
    receipts_expire_oldest_first,
    attempts_and_gaps_each_expire_on_their_own,
    an_ended_subscription_goes_with_all_that_is_kept_about_it,
);

/// Prunes in batches of two, and returns how many things went.
async fn expire(store: &Arc<dyn Store>, what: Expiring, cutoff: i64) -> usize {
    let mut total = 0;
    loop {
        let pruned = store.prune(what, at(cutoff), 2).await.unwrap().count;
        assert!(pruned <= 2);
        total += pruned;
        if pruned < 2 {
            return total;
        }
    }
}

async fn end(run: &mut Run, time: i64) -> Position {
    (run.progress.status, run.time) = (RunStatus::Completed, at(time));
    run.append(&[event("end")]).await.position.unwrap()
}

async fn each_stream_names_its_newest_pruned_event(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    let [_, a, b] =
        acme.publish([app_event("a", "0"), app_event("a", "1"), app_event("b", "2")]).await;
    run.append(&[event("3"), event("4")]).await;
    let of_run = acme.log().await[3].last_event_id().unwrap();
    acme.publish([app_event("a", "5"), app_event("c", "6")]).await;
    assert_eq!(acme.page(&[Stream::Tenant], Position::START, 9).await.pruned, None);
    // The second of these holds no published event, and must not forget those of the first.
    acme.prune_feed(b.position).await;
    acme.prune_feed(of_run.position).await;

    let source = async |name| Stream::Source(acme.entity(name).await.key);
    for (streams, pruned, left) in [
        (vec![Stream::Tenant], Some(of_run), vec!["5", "6"]),
        (vec![Stream::Published], Some(b), vec!["5", "6"]),
        (vec![source("a").await], Some(a), vec!["5"]),
        (vec![source("b").await], Some(b), vec![]),
        (vec![source("c").await], None, vec!["6"]),
        (vec![source("pay").await], Some(of_run), vec![]),
        (vec![source("b").await, source("a").await, source("c").await], Some(b), vec!["5", "6"]),
        (vec![Stream::Run(1)], None, vec!["3", "4"]),
    ] {
        let page = acme.page(&streams, Position::START, 9).await;
        let found = (page.pruned, payloads(&page.entries), page.more);
        assert_eq!(found, (pruned, left, false), "{streams:?}");
        assert_eq!(acme.page(&streams, Position::END, 0).await, Page { pruned, ..Page::default() });
    }
}

async fn a_floor_never_falls_and_moves_no_other_tenants(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [theirs] = globex.events().await;
    let [first] = acme.events().await;
    let through = acme.run("pay", 1).await.append(&[event("a")]).await.position.unwrap();
    acme.events::<1>().await;
    acme.prune_feed(through).await;
    let page = acme.page(&[Stream::Tenant], Position::START, 9).await;
    for again in [through, first.position] {
        acme.prune_feed(again).await;
        assert_eq!(acme.page(&[Stream::Tenant], Position::START, 9).await, page);
    }

    let page = globex.page(&[Stream::Tenant], Position::START, 9).await;
    assert_eq!((ids_of(&page.entries), page.pruned), (vec![theirs], None));
    let foreign = Stream::Source(acme.entity("pay").await.key);
    assert_eq!(globex.page(&[foreign], Position::START, 9).await, Page::default());
}

async fn two_sweeps_count_a_gap_once(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([missed], subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let gaps = vec![(subscriber.row.id, gap(missed))];
    let sweep = Write::PruneFeed { through: missed.position, gaps, notices: Vec::new() };
    for outcome in [None, Some(Conflict::Stale)] {
        assert_eq!(acme.write(sweep.clone()).await, outcome);
        assert_eq!(subscriber.gaps().await, [gap(missed)]);
    }
}

async fn an_entry_without_events_is_no_pruned_event(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    run.append(&[event("a")]).await;
    let pruned = acme.log().await[0].last_event_id();
    acme.prune_feed(run.append(&[private("vote")]).await.position.unwrap()).await;
    for stream in [Stream::Tenant, Stream::Source(run.workflow.key)] {
        assert_eq!(
            acme.page(&[stream], Position::START, 9).await,
            Page { pruned, ..Page::default() }
        );
    }
}

async fn the_log_goes_on_from_its_end_after_all_of_it_is_pruned(store: Arc<dyn Store>) {
    let (acme, listener) = (Client::of(&store, "acme").await, Listener::of(&store));
    let mut head = Position::START;
    for round in 0..3 {
        // The clock goes back, so only the store's memory keeps the positions rising.
        let time = 100 - round;
        acme.write_at(
            at(time),
            acme.publication([app_event("orders", "1"), app_event("orders", "2")]),
        )
        .await;
        let end = end(&mut acme.run("pay", round).await, time).await;
        let log = acme.page(&[Stream::Tenant], head, 9).await.entries;
        assert!(log.iter().map(|entry| entry.source_seq).eq([2 * round, 2 * round + 1, round]));
        assert_eq!(listener.0.lock().unwrap().drain(..).next().unwrap().follows, head);

        head = end;
        acme.prune_feed(head).await;
        assert_eq!(expire(&store, Expiring::EndedRuns, 999).await, 1);
        assert_eq!((acme.log().await, store.head(&acme.tenant).await.unwrap()), (vec![], head));
    }
}

async fn a_reader_beside_the_pruning_is_told_of_all_that_it_misses(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ids = acme.events::<60>().await;
    let pruner = acme.clone();
    let pruning = tokio::spawn(async move {
        for id in &ids[..59] {
            pruner.prune_feed(id.position).await;
        }
    });
    for stream in [Stream::Tenant, Stream::Source(acme.entity("orders").await.key)].iter().cycle() {
        let is_complete = pruning.is_finished();
        let page = acme.page(&[*stream], Position::START, 1).await;
        let oldest = ids.into_iter().find(|id| Some(*id) > page.pruned);
        assert_eq!(page.entries[0].last_event_id(), oldest);
        if is_complete {
            break;
        }
        tokio::task::yield_now().await;
    }
    pruning.await.unwrap();
}

async fn a_runs_entries_outlive_the_feed_while_the_run_is_kept(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    acme.prune_feed(run.append(&[event("a"), private("vote")]).await.position.unwrap()).await;
    assert_eq!(expire(&store, Expiring::EndedRuns, 999).await, 0);
    acme.prune_feed(end(&mut run, 5).await).await;

    let log = run.log_from(0).await;
    assert_eq!((payloads(&log), log[0].records.iter().count()), (vec!["a", "end"], 2));
    assert_eq!(acme.page(&[Stream::Run(1)], Position::START, 9).await.entries, log);
    assert_eq!(acme.log().await, []);

    assert_eq!(expire(&store, Expiring::EndedRuns, 6).await, 1);
    assert_eq!(acme.page(&[Stream::Run(1)], Position::START, 9).await.entries, []);
}

async fn a_runs_entries_outlive_the_run_while_they_are_in_the_feed(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    let first = run.append(&[event("a")]).await.position.unwrap();
    let last = end(&mut run, 5).await;
    acme.prune_feed(first).await;
    let feed = acme.log().await;
    assert_eq!(expire(&store, Expiring::EndedRuns, 6).await, 1);
    assert_eq!((run.row().await, payloads(&feed)), (None, vec!["end"]));
    assert_eq!(acme.log().await, feed);
    assert_eq!(acme.page(&[Stream::Run(1)], Position::START, 9).await.entries, feed);

    acme.prune_feed(last).await;
    assert_eq!(acme.page(&[Stream::Run(1)], Position::START, 9).await.entries, []);
}

async fn only_runs_that_ended_before_the_cutoff_expire(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    acme.run("pay", 1).await.append(&[event("live")]).await;
    for (client, key, time) in [(&acme, 2, 10), (&acme, 3, 9), (&globex, 4, 1), (&acme, 5, 2)] {
        let mut run = client.run("pay", key).await;
        run.append(&[event("a")]).await;
        end(&mut run, time).await;
    }
    assert_eq!(expire(&store, Expiring::EndedRuns, 10).await, 3);
    assert_eq!(keys_of(store.runs(&acme.tenant, RunFilter::default(), 9).await), [2, 1]);
}

async fn receipts_expire_oldest_first(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let use_slot = async |slot: u8| {
        let (time, idempotency_record) = (at(slot.into()), Some(idempotency_record(slot)));
        conflict(
            store.commit(Change { time, idempotency_record, ..acme.change(Write::Nothing) }).await,
        )
    };
    for slot in 1..=5 {
        use_slot(slot).await;
    }
    assert_eq!(expire(&store, Expiring::IdempotencyRecords, 4).await, 3);
    assert_eq!(
        (acme.idempotency_record(3).await, acme.idempotency_record(4).await),
        (None, Some(idempotency_record(4)))
    );
    assert_eq!((use_slot(3).await, use_slot(4).await), (None, Some(Conflict::IdempotencyKeyTaken)));
}

async fn attempts_and_gaps_each_expire_on_their_own(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let (ids, mut subscriber) = (acme.events::<5>().await, Subscriber::stored(&acme, 1).await);
    // The last write adds to the first gap, which then counts as new.
    for (time, id) in (1..).zip(ids.into_iter().chain([ids[0]])) {
        let attempts =
            vec![DeliveryAttempt { time: at(time), ..attempt(id, AttemptOutcome::Failed) }];
        let rows = (attempts, vec![gap(id)]);
        let write = subscriber
            .delivery_write(|write| (write.outcomes.attempts, write.outcomes.gaps) = rows);
        acme.write_at(at(time), write).await;
        subscriber.row.delivery_state.version += 1;
    }
    acme.prune_feed(ids[4].position).await;
    assert_eq!(expire(&store, Expiring::Attempts, 4).await, 3);
    assert!(subscriber.attempts().await.iter().map(|attempt| attempt.time).eq([4, 5, 6].map(at)));
    assert_eq!(subscriber.gaps().await.len(), 5);

    assert_eq!(expire(&store, Expiring::Gaps, 5).await, 0, "its lane has passed none");
    subscriber.advance(|write| write.state.cursor = ids[2].position).await;
    assert_eq!(expire(&store, Expiring::Gaps, 5).await, 2);
    subscriber.advance(|write| write.state.cursor = ids[4].position).await;
    assert_eq!(expire(&store, Expiring::Gaps, 5).await, 1);
    assert_eq!(subscriber.gaps().await, [Gap { events: 2, ..gap(ids[0]) }, gap(ids[4])]);
    assert_eq!(subscriber.attempts().await.len(), 3);
}

async fn an_ended_subscription_goes_with_all_that_is_kept_about_it(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([id], mut all) = (acme.events().await, Vec::new());
    for (key, end) in (1..).zip([None, Some(5), Some(4), Some(1), Some(2)]) {
        let mut subscriber = Subscriber::stored(&acme, key).await;
        let rows = (vec![attempt(id, AttemptOutcome::Delivered)], vec![gap(id)]);
        subscriber.advance(|write| (write.outcomes.attempts, write.outcomes.gaps) = rows).await;
        all.push(subscriber.with(|row| row.ended_at = end.map(at)).await);
    }
    assert_eq!(expire(&store, Expiring::EndedSubscriptions, 5).await, 3);
    for kept in &all[..2] {
        assert_eq!(kept.read().await.as_ref(), Some(&kept.row));
        assert_eq!((kept.attempts().await.len(), kept.gaps().await.len()), (1, 1));
    }
    for gone in &all[2..] {
        assert_eq!(gone.read().await, None);
        assert_eq!(acme.write(gone.delivery_write(|_| ())).await, Some(Conflict::Stale));
        let heir = Subscriber::stored(&acme, gone.row.id.key).await;
        assert_eq!((heir.attempts().await, heir.gaps().await), Default::default());
        assert_eq!(heir.read().await, Some(heir.row));
    }
}
