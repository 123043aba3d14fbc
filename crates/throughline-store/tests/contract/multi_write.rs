//! Changes with several parts, and the inherited start of a fork's log.

use std::sync::Arc;

use throughline_protocol::{Position, RunStatus};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    events_take_the_positions_just_before_the_entry_of_their_run,
    one_failed_precondition_writes_no_part,
    an_inheritance_is_read_with_its_run_and_is_in_no_feed,
    an_inheritance_goes_with_its_run,
);

async fn events_take_the_positions_just_before_the_entry_of_their_run(store: Arc<dyn Store>) {
    let (listener, acme) = (Listener::of(&store), Client::of(&store, "acme").await);
    let (mut parent, mut child) = (acme.run("pay", 1).await, acme.run("ship", 2).await);
    for own in [vec![private("7")], vec![event("a"), private("7"), event("b")]] {
        let events = [5, 6].map(|salt| NewEvent { salt, ..app_event("orders", "{}") }).into();
        let runs = vec![part(&mut parent, &own), part(&mut child, &[event("born")])];
        let write = MultiWrite { events, runs, ..MultiWrite::default() };
        let ids = acme.write_at(at(0), Write::Multi(write)).await.events;

        let log = acme.log().await;
        let [first, second, of_parent, _] = log.last_chunk().unwrap();
        assert!(of_parent.records.iter().eq(own));
        let last = of_parent.preceding_position();
        assert_eq!([first.position, second.position], [Position(last.0 - 1), last]);
        assert_eq!(ids_of(&[first.clone(), second.clone()]), ids);
    }
    let log = acme.log().await;
    assert!(listener.0.lock().unwrap().iter().map(|hint| &*hint.entry).eq(&log));
}

async fn one_failed_precondition_writes_no_part(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let (mut old, new) = (acme.run("pay", 1).await, acme.run("pay", 2).await);
    let (taken, mut ahead) = (old.clone(), old.clone());
    old.append(&[event("a")]).await;
    ahead.expected = Expected::Version(2);
    let cases = [
        (taken, "orders", Conflict::Stale),
        (ahead, "orders", Conflict::Stale),
        (old, "pay", Conflict::SourceIsWorkflow("pay".to_owned())),
    ];
    for (mut other, source, expected) in cases {
        let runs = vec![part(&mut new.clone(), &[event("b")]), part(&mut other, &[event("c")])];
        let write =
            MultiWrite { events: vec![app_event(source, "{}")], runs, ..MultiWrite::default() };
        assert_eq!(acme.write(Write::Multi(write)).await, Some(expected));
        assert_eq!((payloads(&acme.log().await), new.row().await), (vec!["a"], None));
    }
}

/// Inherits `a`, `b` and `AWKWARD` at two times, with a private record at a third between them.
async fn fork(run: &mut Run, own: &[Record<'_>]) {
    let mut inheritance = Inheritance::default();
    for (time, record) in
        [(-9, event("a")), (-9, event("b")), (-8, private("7")), (-7, event(AWKWARD))]
    {
        inheritance.push(at(time), &Records::from_iter([record]));
    }
    run.progress.next_sequence = 3;
    let (runs, inheritances) = (vec![part(run, own)], vec![(run.id.key, inheritance)]);
    let write = Write::Multi(MultiWrite { runs, inheritances, ..MultiWrite::default() });
    run.client.write_at(at(0), write).await;
}

async fn an_inheritance_is_read_with_its_run_and_is_in_no_feed(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let (mut replay, mut branch) = (acme.run("pay", 1).await, acme.run("pay", 2).await);
    fork(&mut replay, &[]).await;
    assert_eq!(payloads(&replay.log_from(0).await), ["a", "b", AWKWARD]);
    assert_eq!(store.head(&acme.tenant).await.unwrap(), Position::START);

    fork(&mut branch, &[private("forked")]).await;
    branch.append(&[event("d")]).await;
    let log = branch.log_from(0).await;
    assert_eq!(payloads(&log), ["a", "b", AWKWARD, "d"]);
    assert!(log.iter().map(|entry| entry.time).eq([-9, -8, -7, 0, 0].map(at)));
    assert!(log.iter().flat_map(Entry::events).map(|event| event.sequence()).eq(0..4));
    assert!(ids_of(&log).is_sorted_by(|earlier, later| earlier < later));
    assert_eq!(branch.log_from(2).await, log[2..]);
    assert_eq!(branch.log_from(3).await, log[4..]);
    assert_eq!(acme.log().await, log[3..]);
    assert_eq!(store.next_seq(&acme.tenant, branch.workflow.key).await.unwrap(), 1);
}

async fn an_inheritance_goes_with_its_run(store: Arc<dyn Store>) {
    let mut run = Client::of(&store, "acme").await.run("pay", 1).await;
    run.progress.status = RunStatus::Completed;
    for _ in 0..2 {
        // An inheritance that stayed would keep the same key from being used again.
        fork(&mut run.clone(), &[]).await;
        assert_eq!(store.prune(Expiring::EndedRuns, at(1), 9).await.unwrap().count, 1);
    }
}
