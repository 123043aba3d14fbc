//! A change commits whole or not at all, and a conflict harms nobody else.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::RunStatus;
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_change_stores_its_row_its_entry_and_its_idempotency_record,
    a_taken_idempotency_record_refuses_the_whole_change,
    a_stale_change_keeps_no_idempotency_record,
    a_change_must_name_the_current_version,
    of_racing_changes_to_one_version_exactly_one_wins,
    of_racing_changes_with_one_idempotency_record_exactly_one_wins,
    conflicts_leave_their_neighbours_whole,
    an_exclusive_scope_is_busy_until_its_run_ends,
    a_shared_scope_admits_all_but_an_exclusive_run,
    of_racing_runs_in_an_exclusive_scope_exactly_one_starts,
    tenants_share_no_idempotency_records_scopes_or_runs,
    pruning_frees_old_idempotency_records_a_few_at_a_time,
    the_writer_goes_on_after_a_panic,
);

async fn in_scope(client: &Client, key: i64, digest: u8, exclusive: bool) -> Run {
    let scope = Some(RunScope { digest: [digest; 16], exclusive });
    Run { expected: Expected::New { revision: 1, scope }, ..client.run("pay", key).await }
}

/// The index of the one change that committed. Every other must have met `loss`.
fn sole_winner(outcomes: &[Option<Conflict>], loss: impl Fn(usize) -> Conflict) -> usize {
    let winner = outcomes.iter().position(Option::is_none).unwrap();
    let expected = (0..outcomes.len()).map(|index| (index != winner).then(|| loss(winner)));
    assert_eq!(outcomes, expected.collect::<Vec<_>>());
    winner
}

async fn a_change_stores_its_row_its_entry_and_its_idempotency_record(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    run.expected = Expected::New { revision: 7, scope: None };
    run.progress = Progress { wake_at: Some(at(9)), calling: true, ..run.progress };
    let change = Change {
        idempotency_record: Some(idempotency_record(1)),
        ..run.change(&[event("a"), event("b")])
    };
    let committed = store.commit(change).await.unwrap();

    let row = RunRow {
        id: run.id.clone(),
        tenant: acme.tenant.clone(),
        workflow: run.workflow.clone(),
        revision: 7,
        version: 1,
        progress: run.progress,
        log_bytes: 44,
        ended_at: None,
        orphaned: false,
        call_owners: CallOwners::default(),
    };
    let entry = Entry {
        position: committed.position.unwrap(),
        salt: run.id.salt,
        time: at(0),
        source: run.workflow.clone(),
        source_seq: 0,
        run: Some(RunOffset { key: 1, sequence: 0 }),
        audience: None,
        records: Records::from_iter([event("a"), event("b")]),
    };
    let stored = run.row().await.zip(acme.run_log(&run.id, 0).await);
    assert_eq!(stored, Some((row, vec![entry])));
    assert_eq!(acme.idempotency_record(1).await, Some(idempotency_record(1)));
}

async fn a_taken_idempotency_record_refuses_the_whole_change(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let with = |idempotency_record, write| Change {
        idempotency_record: Some(idempotency_record),
        ..acme.change(write)
    };
    let committed = store.commit(with(idempotency_record(1), Write::Nothing)).await.unwrap();
    assert_eq!(committed.position, None);

    let mut run = acme.run("pay", 1).await;
    let writes = [
        run.change(&[event("a")]).write,
        Write::DeleteWorkflow { id: "pay".to_owned() },
        Write::AddKey { key: acme.key("k", "ann"), hash: [1; 32], from_environment: false },
    ];
    for write in writes {
        let second = IdempotencyRecord { reply: b"second".to_vec(), ..idempotency_record(1) };
        assert_eq!(
            conflict(store.commit(with(second, write)).await),
            Some(Conflict::IdempotencyKeyTaken)
        );
    }
    assert_eq!((run.row().await, acme.log().await), (None, vec![]));
    assert_eq!(store.workflow(&acme.tenant, "pay").await.unwrap().unwrap().current, Some(1));
    assert!(!store.has_keys().await.unwrap());
    assert_eq!(acme.idempotency_record(1).await, Some(idempotency_record(1)));
}

async fn a_stale_change_keeps_no_idempotency_record(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let run = acme.run("pay", 1).await;
    let unborn = Run { expected: Expected::Version(1), ..run.clone() };
    assert_eq!(unborn.attempt("lost", Some(1)).await, Some(Conflict::Stale));
    assert_eq!(acme.idempotency_record(1).await, None);
    assert_eq!(run.attempt("kept", Some(1)).await, None);
    assert_eq!(payloads(&acme.log().await), ["kept"]);
}

async fn a_change_must_name_the_current_version(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    let new = run.expected;
    run.append(&[event("a")]).await;
    assert_eq!(run.append(&[]).await.position, None);
    let before = run.row().await.unwrap();
    assert_eq!(before.version, 2);

    for expected in [new, Expected::Version(1), Expected::Version(3)] {
        let outcome = Run { expected, ..run.clone() }.attempt("stale", None).await;
        assert_eq!(outcome, Some(Conflict::Stale), "{expected:?}");
    }
    assert_eq!(run.row().await, Some(before));
    run.append(&[event("b")]).await;
    assert_eq!(payloads(&acme.log().await), ["a", "b"]);
}

async fn of_racing_changes_to_one_version_exactly_one_wins(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    run.append(&[]).await;
    let names: Vec<_> = (0..16).map(|racer| racer.to_string()).collect();
    let outcomes = join_all(names.iter().map(|name| run.clone().attempt(name, None))).await;
    let winner = sole_winner(&outcomes, |_| Conflict::Stale);
    assert_eq!(payloads(&acme.log().await), [&names[winner]]);
}

async fn of_racing_changes_with_one_idempotency_record_exactly_one_wins(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let runs = join_all((0..16).map(|key| acme.run("pay", key))).await;
    let outcomes = join_all(runs.into_iter().map(|run| run.attempt("a", Some(1)))).await;
    let winner = sole_winner(&outcomes, |_| Conflict::IdempotencyKeyTaken);
    assert_eq!(keys_of(store.runs(&acme.tenant, RunFilter::default(), 99).await), [winner as i64]);
}

async fn conflicts_leave_their_neighbours_whole(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let holder = in_scope(&acme, 100, 1, true).await;
    assert_eq!(holder.clone().attempt("kept", Some(100)).await, None);
    let listener = Listener::of(&store);

    let (mut attempts, mut expected) = (Vec::new(), Vec::new());
    for slot in 0..40 {
        let run = acme.run("pay", slot.into()).await;
        let (run, slot, conflict) = match slot % 4 {
            0 => (run, slot, None),
            1 => (run, 100, Some(Conflict::IdempotencyKeyTaken)),
            2 => (Run { expected: Expected::Version(1), ..run }, slot, Some(Conflict::Stale)),
            _ => {
                let busy = Conflict::ScopeBusy(holder.id.clone());
                (Run { expected: holder.expected, ..run }, slot, Some(busy))
            }
        };
        attempts.push(run.attempt(if conflict.is_none() { "kept" } else { "lost" }, Some(slot)));
        expected.push(conflict);
    }
    assert_eq!(join_all(attempts).await, expected);

    let log = acme.log().await;
    assert_eq!(payloads(&log), ["kept"; 11]);
    assert!(log.iter().map(|entry| entry.source_seq).eq(0..11));
    assert!(listener.0.lock().unwrap().iter().map(|hint| &*hint.entry).eq(&log[1..]));
    for slot in 0..40 {
        assert_eq!(acme.idempotency_record(slot).await.is_some(), slot % 4 == 0, "slot {slot}");
    }
}

async fn an_exclusive_scope_is_busy_until_its_run_ends(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    assert_eq!(in_scope(&acme, 9, 2, true).await.attempt("elsewhere", None).await, None);
    for (key, end) in (1..).zip([RunStatus::Completed, RunStatus::Failed, RunStatus::Cancelled]) {
        let mut holder = in_scope(&acme, key, 1, true).await;
        for status in [RunStatus::Running, RunStatus::Paused, RunStatus::WaitingApproval] {
            holder.progress.status = status;
            holder.append(&[]).await;
            let refused = in_scope(&acme, key + 1, 1, true).await.attempt("a", None).await;
            assert_eq!(refused, Some(Conflict::ScopeBusy(holder.id.clone())));
            assert!(store.is_scope_busy(&acme.tenant, [1; 16]).await.unwrap());
        }
        holder.progress.status = end;
        holder.append(&[]).await;
        assert!(!store.is_scope_busy(&acme.tenant, [1; 16]).await.unwrap());
    }
    assert_eq!(in_scope(&acme, 4, 1, true).await.attempt("a", None).await, None);
}

async fn a_shared_scope_admits_all_but_an_exclusive_run(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut first = in_scope(&acme, 1, 1, false).await;
    first.append(&[]).await;
    let refused = in_scope(&acme, 2, 1, true).await.attempt("a", None).await;
    assert_eq!(refused, Some(Conflict::ScopeBusy(first.id)));
    assert_eq!(in_scope(&acme, 3, 1, false).await.attempt("a", None).await, None);
}

async fn of_racing_runs_in_an_exclusive_scope_exactly_one_starts(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let runs = join_all((0..16).map(|key| in_scope(&acme, key, 1, true))).await;
    let outcomes = join_all(runs.iter().map(|run| run.clone().attempt("a", None))).await;
    sole_winner(&outcomes, |winner| Conflict::ScopeBusy(runs[winner].id.clone()));
    assert_eq!(acme.log().await.len(), 1);
}

async fn tenants_share_no_idempotency_records_scopes_or_runs(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let ours = in_scope(&acme, 1, 1, true).await;
    assert_eq!(ours.clone().attempt("ours", Some(1)).await, None);
    assert_eq!(globex.idempotency_record(1).await, None);
    assert_eq!(in_scope(&globex, 2, 1, true).await.attempt("theirs", Some(1)).await, None);

    let misdirected = Run { client: globex.clone(), expected: Expected::Version(1), ..ours };
    assert_eq!(misdirected.row().await, None);
    assert_eq!(globex.run_log(&misdirected.id, 0).await, None);
    assert_eq!(misdirected.attempt("theirs", None).await, Some(Conflict::Stale));
    assert_eq!(payloads(&acme.log().await), ["ours"]);
}

async fn pruning_frees_old_idempotency_records_a_few_at_a_time(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let keep = |slot: u8| {
        let (time, idempotency_record) = (at(slot.into()), Some(idempotency_record(slot)));
        store.commit(Change { time, idempotency_record, ..acme.change(Write::Nothing) })
    };
    for slot in 0..5 {
        keep(slot).await.unwrap();
    }
    for pruned in [2, 1, 0] {
        assert_eq!(
            store.prune(Expiring::IdempotencyRecords, at(3), 2).await.unwrap().count,
            pruned
        );
    }
    for slot in 0..5 {
        let taken = (slot >= 3).then_some(Conflict::IdempotencyKeyTaken);
        assert_eq!(conflict(keep(slot).await), taken, "slot {slot}");
    }
}

async fn the_writer_goes_on_after_a_panic(store: Arc<dyn Store>) {
    struct Panicking;

    impl LogListener for Panicking {
        fn appended(&self, appended: &[Appended]) {
            assert!(appended.iter().all(|one| one.entry.source_seq > 0), "an injected panic");
        }
    }

    let acme = Client::of(&store, "acme").await;
    store.listen(Arc::new(Panicking));
    let change = acme.change(acme.publication([app_event("orders", "1")]));
    let outcome = tokio::spawn(async move { store.commit(change).await }).await;
    assert!(!matches!(outcome, Ok(Ok(_))));
    acme.publish([app_event("orders", "2")]).await;
    assert_eq!(payloads(&acme.log().await), ["1", "2"]);
}
