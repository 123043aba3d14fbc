//! Erasing a run.

use std::sync::Arc;

use throughline_protocol::{Position, RunStatus};
use throughline_store::*;

use crate::subscriptions::{Subscriber, attempt};
use crate::support::*;

on_every_database!(
    an_erased_runs_events_stay_in_the_feed_as_tombstones,
    an_erasure_removes_the_answers_that_may_quote_the_run,
    of_a_fork_and_an_erasure_that_overlap_only_the_first_commits,
);

async fn erase(client: &Client, run: &Run, version: u32) -> Option<Conflict> {
    let erasure = Erasure::of(run.row().await.unwrap().id, version, &run.log_from(0).await);
    client.write(Write::Erase(Box::new(erasure))).await
}

async fn an_erased_runs_events_stay_in_the_feed_as_tombstones(store: Arc<dyn Store>) {
    let (acme, stranger) = (Client::of(&store, "acme").await, Client::of(&store, "other").await);
    let (mut run, mut neighbour) = (acme.run("pay", 1).await, acme.run("pay", 2).await);
    let pruned = run.append(&[event("a")]).await.position.unwrap();
    acme.prune_feed(pruned).await;
    neighbour.append(&[event("kept")]).await;
    assert_eq!(erase(&acme, &run, 1).await, Some(Conflict::Stale));
    run.append(&[private("b")]).await;
    run.progress.status = RunStatus::Completed;
    run.append(&[event("c"), private("d"), event("e")]).await;
    assert_eq!(erase(&acme, &run, 2).await, Some(Conflict::Stale));
    assert_eq!(erase(&stranger, &run, 3).await, Some(Conflict::Stale));
    let before = acme.log().await;
    assert_eq!(payloads(&before), ["kept", "c", "e"]);

    assert_eq!(erase(&acme, &run, 3).await, None);
    store.scrub().await.unwrap();
    let after = acme.log().await;
    assert_eq!(payloads(&after), ["kept", TOMBSTONE, TOMBSTONE]);
    assert!(after.iter().flat_map(|entry| entry.records.iter()).all(|record| !record.private));
    let places = |log: &[Entry]| {
        let events = log.iter().flat_map(Entry::events);
        Vec::from_iter(events.map(|event| (event.id(), event.source_seq(), event.sequence())))
    };
    assert_eq!((places(&after), run.row().await), (places(&before), None));
    assert_eq!(acme.page(&[Stream::Run(1)], Position::START, 9).await.entries, after[1..]);
    acme.prune_feed(after[2].position).await;
    assert_eq!(acme.page(&[Stream::Run(1)], Position::START, 9).await.entries, []);
}

async fn an_erasure_removes_the_answers_that_may_quote_the_run(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([other], mut run) = (acme.events().await, acme.run("pay", 1).await);
    run.progress.status = RunStatus::Completed;
    run.append(&[event("private")]).await;
    let own = run.log_from(0).await[0].last_event_id().unwrap();
    let response_body = Some("bad value: private".to_owned());
    let failed = |id| DeliveryAttempt {
        response_body: response_body.clone(),
        ..attempt(id, AttemptOutcome::Failed)
    };
    let mut subscriber = Subscriber::stored(&acme, 1).await;
    subscriber.advance(|write| write.outcomes.attempts = vec![failed(own), failed(other)]).await;
    assert_eq!(erase(&acme, &run, 1).await, None);
    assert_eq!(subscriber.attempts().await, [attempt(own, AttemptOutcome::Failed), failed(other)]);
}

async fn of_a_fork_and_an_erasure_that_overlap_only_the_first_commits(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut source = acme.run("pay", 1).await;
    let id = source.id.clone();
    let fork = async |key| {
        let runs = vec![part(&mut acme.run("pay", key).await, &[event("copy")])];
        acme.write(Write::Multi(MultiWrite {
            runs,
            source: Some(id.clone()),
            ..MultiWrite::default()
        }))
        .await
    };
    source.append(&[event("a")]).await;
    assert_eq!(fork(2).await, None);
    // A live run's driver meets no conflict.
    source.progress.status = RunStatus::Completed;
    source.append(&[event("b")]).await;

    assert_eq!(fork(3).await, None);
    assert_eq!(erase(&acme, &source, 2).await, Some(Conflict::Stale));
    assert_eq!(erase(&acme, &source, 3).await, None);
    assert_eq!(fork(4).await, Some(Conflict::Stale));
}
