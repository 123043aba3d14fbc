//! What only a file can show of retention and the delivery log.

use std::fs;

use throughline_protocol::{Position, RunStatus};
use throughline_store::Role;
use throughline_store::*;

use crate::sqlite_file::Database;
use crate::subscriptions::{Subscriber, attempt, gap, retry};
use crate::support::*;

#[tokio::test]
async fn an_emptied_log_goes_on_from_its_end_after_reopening() {
    let database = Database::new();
    let acme = database.open(Role::Serve).await;
    let batch = acme.publication([app_event("orders", "1"), app_event("orders", "2")]);
    let pruned = acme.write_at(at(100), batch).await.events[1];
    let mut run = acme.run("pay", 1).await;
    run.progress.status = RunStatus::Completed;
    let head = run.append(&[event("a"), event("b"), event("c")]).await.position.unwrap();
    acme.prune_feed(head).await;
    assert_eq!(acme.store.prune(Expiring::EndedRuns, at(1), 9).await.unwrap().count, 1);
    drop((acme, run));

    let acme = database.open(Role::Serve).await;
    let listener = Listener::of(&acme.store);
    assert_eq!(acme.store.head(&acme.tenant).await.unwrap(), head);
    assert_eq!(acme.page(&[Stream::Published], Position::START, 9).await.pruned, Some(pruned));
    acme.events::<1>().await;
    acme.run("pay", 2).await.append(&[event("d")]).await;
    let log = acme.page(&[Stream::Tenant], head, 9).await.entries;
    assert!(log.iter().map(|entry| entry.source_seq).eq([2, 3]));
    assert_eq!(listener.0.lock().unwrap()[0].follows, head);
}

#[tokio::test]
async fn pruning_gives_space_back_while_the_file_is_open() {
    let database = Database::new();
    let acme = database.open(Role::Serve).await;
    let bytes = || -> u64 {
        let files = fs::read_dir(database.path().parent().unwrap()).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum()
    };
    let payload = incompressible(64 << 10);
    let batch = acme.publication(vec![app_event("orders", &payload); 128]);
    let through = acme.write_at(at(0), batch).await.position.unwrap();
    acme.publish([app_event("orders", "kept")]).await;
    assert!(!acme.store.reclaim_space().await.unwrap());
    assert!(bytes() > 8 << 20);

    acme.prune_feed(through).await;
    while acme.store.reclaim_space().await.unwrap() {}
    // The writer runs maintenance jobs in order, so this one follows the checkpoint.
    acme.store.prune(Expiring::IdempotencyRecords, at(0), 1).await.unwrap();
    assert!(bytes() < 1 << 20, "{} bytes are left", bytes());
    assert_eq!(payloads(&acme.log().await), ["kept"]);
}

#[tokio::test]
async fn delivery_progress_commits_though_its_log_cannot_be_written() {
    let database = Database::new();
    let acme = database.open(Role::Serve).await;
    let ([a, b, c], mut subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    subscriber.enqueue(&[retry(a, 1)]).await;
    let settled = vec![subscriber.pending_deliveries(1, 1).await.first[0].0];
    database.execute(
        "CREATE TRIGGER full BEFORE INSERT ON attempts BEGIN SELECT raise(ABORT, 'full'); END",
    );
    let progress = subscriber.advance(|write| {
        (write.state.cursor, write.settled) = (c.position, settled);
        (write.waiting, write.outcomes.gaps) = (vec![retry(b, 5)], vec![gap(c)]);
        write.outcomes.attempts =
            vec![attempt(a, AttemptOutcome::Delivered), attempt(b, AttemptOutcome::Failed)];
    });
    progress.await;
    assert_eq!(
        (subscriber.row.delivery_state.cursor, subscriber.attempts().await),
        (c.position, vec![])
    );
    assert_eq!(subscriber.waiting().await, [retry(b, 5)]);
    assert_eq!(subscriber.gaps().await, [gap(c)]);

    database.execute("DROP TRIGGER full");
    subscriber
        .advance(|write| write.outcomes.attempts = vec![attempt(b, AttemptOutcome::Delivered)])
        .await;
    assert_eq!(subscriber.attempts().await, [attempt(b, AttemptOutcome::Delivered)]);
}

#[tokio::test]
async fn an_erased_run_leaves_no_trace_of_any_summary_that_it_had() {
    let database = Database::new();
    let acme = database.open(Role::Serve).await;
    let mut run = acme.run("pay", 1).await;
    for repeats in [9000, 3, 20_000, 5000] {
        run.summary = Some("a-private-word ".repeat(repeats));
        run.append(&[]).await;
    }
    run.progress.status = RunStatus::Completed;
    run.append(&[]).await;
    assert!(database.holds("a-private-word"));
    acme.write_at(at(0), Write::Erase(Box::new(Erasure::of(run.id, 5, &[])))).await;
    acme.store.scrub().await.unwrap();
    assert!(!database.holds("a-private-word"));
}
