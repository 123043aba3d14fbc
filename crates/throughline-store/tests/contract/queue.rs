//! The queue of a workflow that limits its runs.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::{RunStatus, Timestamp};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    runs_are_admitted_in_the_order_of_their_commits,
    a_key_holds_back_only_its_own_runs_and_the_total_holds_all,
    runs_that_come_together_do_not_pass_the_limit,
    the_runs_of_one_change_take_the_slots_that_are_left,
    slots_that_a_change_frees_go_to_earlier_runs_before_its_own,
    a_change_decided_before_the_admission_cannot_lose_it,
    an_awaited_run_is_listed_with_those_in_its_way_until_it_enters,
);

fn limits(key_digest: u8, per_key: u32, total: Option<u32>) -> ConcurrencyLimits {
    ConcurrencyLimits { key_digest: [key_digest; 16], per_key, total }
}

/// A run whose first change will join the queue.
async fn queued_draft(client: &Client, workflow: &str, key: i64, limits: ConcurrencyLimits) -> Run {
    let mut run = client.run(workflow, key).await;
    (run.queueing, run.progress.status) =
        (Some(Queueing::Join(limits, Vec::new())), RunStatus::Pending);
    run
}

async fn join(client: &Client, workflow: &str, key: i64, limits: ConcurrencyLimits) -> Run {
    let mut run = queued_draft(client, workflow, key, limits).await;
    run.append(&[event("1")]).await;
    run
}

async fn mark_as_leaving(run: &mut Run) {
    run.expected = Expected::Version(run.row().await.unwrap().version);
    (run.queueing, run.progress.status) = (Some(Queueing::Leave), RunStatus::Cancelled);
}

async fn end(run: &mut Run) {
    mark_as_leaving(run).await;
    run.append(&[event("2")]).await;
}

/// The runs that are admitted and have not ended, by key.
async fn admitted(store: &Arc<dyn Store>) -> Vec<i64> {
    keys_of(store.timers((Timestamp::default(), 0), 99).await)
}

async fn runs_are_admitted_in_the_order_of_their_commits(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut runs = Vec::new();
    for key in [5, 4, 3, 2, 1] {
        runs.push(join(&acme, "pay", key, limits(0, 2, None)).await);
    }
    for (index, expected) in [(2, &[4, 5][..]), (0, &[2, 4]), (3, &[1, 4]), (1, &[1])] {
        end(&mut runs[index]).await;
        assert_eq!(admitted(&store).await, expected);
    }
}

async fn a_key_holds_back_only_its_own_runs_and_the_total_holds_all(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let mut runs = Vec::new();
    for (key, key_digest) in (1..).zip(*b"aabcd") {
        runs.push(join(&acme, "pay", key, limits(key_digest, 1, Some(2))).await);
    }
    assert_eq!(admitted(&store).await, [1, 3]);
    for (index, expected) in [(0, [2, 3]), (3, [2, 3]), (2, [2, 5])] {
        end(&mut runs[index]).await;
        assert_eq!(admitted(&store).await, expected);
    }
    join(&acme, "ship", 6, limits(b'a', 1, Some(2))).await;
    join(&globex, "pay", 7, limits(b'a', 1, Some(2))).await;
    assert_eq!(admitted(&store).await, [2, 5, 6, 7]);
}

async fn runs_that_come_together_do_not_pass_the_limit(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    join_all((1..=24).map(|key| join(&acme, "pay", key, limits(0, 3, None)))).await;
    assert_eq!(admitted(&store).await.len(), 3);
}

async fn the_runs_of_one_change_take_the_slots_that_are_left(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut first = join(&acme, "pay", 1, limits(b'a', 2, None)).await;
    let mut runs = Vec::new();
    let newcomers = [
        ("pay", b'a', None),
        ("pay", b'a', None),
        ("pay", b'b', Some(4)),
        ("ship", b'a', Some(1)),
        ("pay", b'c', Some(4)),
        ("pay", b'b', Some(4)),
        ("ship", b'a', Some(1)),
    ];
    for (key, (workflow, key_digest, total)) in (2..).zip(newcomers) {
        let mut run = queued_draft(&acme, workflow, key, limits(key_digest, 2, total)).await;
        runs.push(part(&mut run, &[event("1")]));
    }
    acme.write_at(at(0), Write::Multi(MultiWrite { runs, ..MultiWrite::default() })).await;
    assert_eq!(admitted(&store).await, [1, 2, 4, 5, 6]);
    end(&mut first).await;
    assert_eq!(admitted(&store).await, [2, 3, 4, 5, 6]);
}

async fn slots_that_a_change_frees_go_to_earlier_runs_before_its_own(store: Arc<dyn Store>) {
    let (acme, limits) = (Client::of(&store, "acme").await, limits(0, 2, None));
    let mut earlier = Vec::new();
    for key in 1..=3 {
        earlier.push(join(&acme, "pay", key, limits).await);
    }
    let mut runs = Vec::new();
    for (key, leaver) in [4, 5].into_iter().zip(&mut earlier) {
        mark_as_leaving(leaver).await;
        let mut run = queued_draft(&acme, "pay", key, limits).await;
        runs.extend([part(leaver, &[event("2")]), part(&mut run, &[event("1")])]);
    }
    acme.write_at(at(0), Write::Multi(MultiWrite { runs, ..MultiWrite::default() })).await;
    assert_eq!(admitted(&store).await, [3, 4]);
    end(&mut earlier[2]).await;
    assert_eq!(admitted(&store).await, [4, 5]);
}

async fn a_change_decided_before_the_admission_cannot_lose_it(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut first = join(&acme, "pay", 1, limits(0, 1, None)).await;
    let second = join(&acme, "pay", 2, limits(0, 1, None)).await;
    end(&mut first).await;
    assert_eq!(second.attempt("late", None).await, Some(Conflict::Stale));
    assert_eq!(admitted(&store).await, [2]);
}

async fn an_awaited_run_is_listed_with_those_in_its_way_until_it_enters(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let contested = async || {
        let places = store.contended_queue_entries().await.unwrap().into_iter();
        Vec::from_iter(places.map(|place| (place.run.key, place.stage, place.awaited_by)))
    };
    for (workflow, base, total) in [("pay", 0, None), ("ship", 10, Some(2))] {
        let mut first = join(&acme, workflow, base + 1, limits(b'a', 1, total)).await;
        join(&acme, workflow, base + 2, limits(b'b', 1, total)).await;
        let next = join(&acme, workflow, base + 3, limits(b'a', 1, total)).await;
        assert_eq!(contested().await, []);

        let mut child = queued_draft(&acme, workflow, base + 4, limits(0, 0, None)).await;
        child.queueing = Some(Queueing::Join(limits(b'a', 1, total), vec![i64::MAX, base + 1]));
        child.append(&[event("1")]).await;
        let mut expected = vec![(base + 1, Stage::Admitted, vec![])];
        expected.extend(total.map(|_| (base + 2, Stage::Admitted, vec![])));
        expected.push((base + 4, Stage::AwaitsKey, vec![i64::MAX, base + 1]));
        assert_eq!(contested().await, expected);

        (child.queueing, child.progress.status) = (Some(Queueing::Enter), RunStatus::Running);
        child.append(&[event("2")]).await;
        assert_eq!(contested().await, []);
        end(&mut first).await;
        assert!(!admitted(&store).await.contains(&next.id.key));
        end(&mut child).await;
        assert!(admitted(&store).await.contains(&next.id.key));
    }
}
