//! Finding runs: by id, by filter, and by timer.

use std::sync::Arc;

use throughline_protocol::{RunId, RunStatus, Timestamp};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_run_is_found_only_by_its_whole_id,
    every_filter_lists_its_runs_newest_first,
    a_run_is_listed_under_its_latest_status_alone,
    the_runs_of_every_waiting_status_are_one_list,
    a_tag_finds_its_runs_until_they_expire,
    timers_come_earliest_first_and_page_through_ties,
    a_change_moves_or_clears_its_timer,
    the_calls_of_a_living_process_are_not_abandoned,
);

async fn a_run_is_found_only_by_its_whole_id(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    run.append(&[event("a")]).await;
    assert_eq!(run.row().await.unwrap().id, run.id);
    for id in [RunId { salt: 0, ..run.id.clone() }, RunId { key: 2, ..run.id }] {
        assert_eq!(store.run(&acme.tenant, &id).await.unwrap(), None);
        assert_eq!(acme.run_log(&id, 0).await, None);
    }
}

async fn every_filter_lists_its_runs_newest_first(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let statuses = [RunStatus::Completed, RunStatus::Failed, RunStatus::WaitingInput];
    let mut runs = Vec::new();
    for key in 0..30 {
        let client = if key % 5 == 0 { &globex } else { &acme };
        let mut run = client.run(["pay", "ship"][key % 2], key as i64).await;
        run.progress.status = statuses[key % 3];
        run.append(&[]).await;
        runs.insert(0, run);
    }

    let workflows = [acme.workflow("pay").await, globex.workflow("pay").await];
    for workflow in [None].into_iter().chain(workflows.map(|entity| Some(entity.key))) {
        for status in [None, Some(RunStatus::Paused)].into_iter().chain(statuses.map(Some)) {
            for (before, limit) in [(None, 99), (None, 2), (Some(14), 99), (Some(14), 1)] {
                let matching = runs.iter().filter(|run| {
                    run.client.tenant == acme.tenant
                        && workflow.is_none_or(|workflow| run.workflow.key == workflow)
                        && status.is_none_or(|status| run.progress.status == status)
                        && before.is_none_or(|before| run.id.key < before)
                });
                let expected: Vec<_> = matching.take(limit).map(|run| run.id.key).collect();
                let filter = RunFilter { workflow, status, before };
                let listed = keys_of(store.runs(&acme.tenant, filter, limit).await);
                assert_eq!(listed, expected, "{filter:?} by {limit}");
            }
        }
    }
}

async fn a_run_is_listed_under_its_latest_status_alone(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    for &latest in RunStatus::ALL {
        run.progress.status = latest;
        run.append(&[]).await;
        for &status in RunStatus::ALL {
            let filter = RunFilter { status: Some(status), ..RunFilter::default() };
            let listed = store.runs(&acme.tenant, filter, 9).await.unwrap();
            assert_eq!(listed.len(), usize::from(status == latest), "{latest} under {status}");
        }
    }
}

async fn the_runs_of_every_waiting_status_are_one_list(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let mut waiting = Vec::new();
    for (key, &status) in (1..=50).zip(RunStatus::ALL.iter().cycle()) {
        let client = if key % 7 == 0 { &globex } else { &acme };
        let mut run = client.run("pay", key).await;
        run.progress.status = status;
        run.append(&[]).await;
        if client.tenant == acme.tenant && status.as_str().starts_with("waiting-") {
            waiting.insert(0, key);
        }
    }
    for (before, limit) in [(i64::MAX, 99), (i64::MAX, 2), (waiting[1], 99), (waiting[1], 4)] {
        let expected = waiting.iter().copied().filter(|key| *key < before).take(limit);
        let listed = keys_of(store.waiting_runs(&acme.tenant, before, limit).await);
        assert_eq!(listed, Vec::from_iter(expected), "below {before} by {limit}");
    }
}

async fn a_tag_finds_its_runs_until_they_expire(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let tagged = [
        (&acme, 1, vec!["eu", AWKWARD, "eu"]),
        (&acme, 2, vec![]),
        (&globex, 3, vec!["eu"]),
        (&acme, 4, vec!["eu", "us"]),
    ];
    for (client, key, tags) in tagged {
        let mut run = Run { tags, time: at(key), ..client.run("pay", key).await };
        run.append(&[]).await;
        assert_eq!(run.row().await.unwrap().ended_at, None);
        (run.tags, run.progress.status) = (vec!["later"], RunStatus::Completed);
        run.append(&[]).await;
        assert_eq!(run.row().await.unwrap().ended_at, Some(at(key)));
    }
    let find = async |tag, before, limit| {
        keys_of(store.runs_tagged(&acme.tenant, tag_digest(tag), before, limit).await)
    };
    assert_eq!(find("eu", i64::MAX, 9).await, [4, 1]);
    assert_eq!(find("eu", i64::MAX, 1).await, [4]);
    assert_eq!(find("eu", 4, 9).await, [1]);
    assert_eq!(find(AWKWARD, i64::MAX, 9).await, [1]);
    assert!(find("later", i64::MAX, 9).await.is_empty());

    store.prune(Expiring::EndedRuns, at(2), 9).await.unwrap();
    acme.run("pay", 1).await.append(&[]).await;
    assert_eq!(find("eu", i64::MAX, 9).await, [4]);

    let erasure = Erasure::of(acme.run("pay", 4).await.id, 2, &[]);
    assert_eq!(acme.write(Write::Erase(erasure.into())).await, None);
    acme.run("pay", 4).await.append(&[]).await;
    assert!(find("eu", i64::MAX, 9).await.is_empty());
}

async fn timers_come_earliest_first_and_page_through_ties(store: Arc<dyn Store>) {
    let clients = [Client::of(&store, "acme").await, Client::of(&store, "globex").await];
    for (key, wake_at) in (1..).zip([Some(30), Some(10), None, Some(10), Some(10), Some(20)]) {
        let mut run = clients[key as usize % 2].run("pay", key).await;
        run.progress.wake_at = wake_at.map(at);
        run.append(&[]).await;
    }
    let mut after = (Timestamp::default(), 0);
    for expected in [&[2, 4][..], &[5, 6], &[1], &[]] {
        let page = store.timers(after, 2).await.unwrap();
        for row in &page {
            assert_eq!(row.tenant, clients[row.id.key as usize % 2].tenant);
            after = (row.progress.wake_at.unwrap(), row.id.key);
        }
        assert_eq!(keys_of(Ok(page)), expected);
    }
}

async fn a_change_moves_or_clears_its_timer(store: Arc<dyn Store>) {
    let mut run = Client::of(&store, "acme").await.run("pay", 1).await;
    for wake_at in [Some(at(10)), Some(Timestamp::MAX), None, Some(at(-5))] {
        run.progress.wake_at = wake_at;
        run.append(&[]).await;
        let timers = store.timers((Timestamp::default(), 0), 9).await.unwrap();
        assert!(timers.iter().map(|row| row.progress.wake_at).eq(wake_at.map(Some)));
    }
}

async fn the_calls_of_a_living_process_are_not_abandoned(store: Arc<dyn Store>) {
    let mut run = Client::of(&store, "acme").await.run("pay", 1).await;
    run.progress.calling = true;
    run.append(&[]).await;
    assert!(!run.row().await.unwrap().orphaned);
    assert_eq!(store.abandoned_runs(0, 9).await.unwrap(), []);
}
