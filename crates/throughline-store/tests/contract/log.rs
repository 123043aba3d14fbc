//! A tenant's log has one order, grows only at its end, and keeps what it was given.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::{Position, RunStatus};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    events_are_numbered_in_their_run_their_source_and_their_tenant,
    the_next_seq_counts_every_event_that_an_entity_has_had,
    positions_rise_though_the_clock_goes_back,
    a_reader_beside_many_writers_misses_nothing,
    notifications_come_in_order_and_each_names_the_one_before,
    streams_merge_in_order_at_every_page_size,
    each_stream_can_be_walked_backwards,
    a_cursor_inside_an_entry_gives_that_entry,
    a_page_is_cut_by_size_but_holds_at_least_one_entry,
    a_private_record_is_kept_but_is_no_event,
    a_runs_log_starts_at_the_entry_that_holds_the_sequence,
    another_tenants_streams_are_empty,
    payloads_come_back_byte_for_byte,
);

async fn events_are_numbered_in_their_run_their_source_and_their_tenant(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    assert_eq!(store.head(&acme.tenant).await.unwrap(), Position::START);
    let mut runs = [acme.run("pay", 1).await, acme.run("pay", 2).await, acme.run("ship", 3).await];
    let mut last = None;
    for (run, events) in [(0, 2), (1, 1), (2, 3), (0, 2), (2, 1)] {
        last = runs[run].append(&vec![event("a"); events]).await.position;
    }

    let log = acme.log().await;
    let events: Vec<_> = log.iter().flat_map(Entry::events).collect();
    assert!(events.iter().map(Event::sequence).eq([0, 1, 0, 0, 1, 2, 2, 3, 3]));
    assert!(log.iter().map(|entry| entry.source_seq).eq([0, 2, 0, 3, 3]));
    assert!(events.is_sorted_by(|earlier, later| earlier.position() < later.position()));
    assert_eq!(events.last().map(Event::position), last);
    assert_eq!(Some(store.head(&acme.tenant).await.unwrap()), last);
}

async fn the_next_seq_counts_every_event_that_an_entity_has_had(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let mut run = acme.run("pay", 1).await;
    let sources = [acme.entity("orders").await.key, run.workflow.key];
    let next_seqs = async || {
        let counts = join_all(sources.map(|source| store.next_seq(&acme.tenant, source))).await;
        counts.into_iter().map(Result::unwrap).collect::<Vec<_>>()
    };
    assert_eq!(next_seqs().await, [0, 0]);

    let [first, _] = acme.events().await;
    globex.events::<5>().await;
    run.append(&[event("a"), private("p"), event("b"), event("c")]).await;
    assert_eq!(next_seqs().await, [2, 3]);
    run.progress.status = RunStatus::Completed;
    let head = run.append(&[private("q")]).await.position.unwrap();
    assert_eq!(next_seqs().await, [2, 3], "a private record is no event");

    for through in [first.position, head] {
        acme.prune_feed(through).await;
        assert_eq!(next_seqs().await, [2, 3], "pruned events still count");
    }
    assert_eq!(store.prune(Expiring::EndedRuns, at(1), 9).await.unwrap().count, 1);
    assert_eq!(next_seqs().await, [2, 3], "with no row left");

    acme.events::<1>().await;
    assert_eq!((acme.log().await[0].source_seq, next_seqs().await), (2, vec![3, 3]));
}

async fn positions_rise_though_the_clock_goes_back(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    let times = [100, 100, 5, -86_400, 101, 0].map(at);
    for time in times {
        run.time = time;
        run.append(&[event("a"), event("b")]).await;
    }
    let log = acme.log().await;
    assert!(log.iter().map(|entry| entry.time).eq(times));
    let positions = log.iter().flat_map(Entry::events).map(|event| event.position());
    assert!(positions.is_sorted_by(|earlier, later| earlier < later));
}

async fn a_reader_beside_many_writers_misses_nothing(store: Arc<dyn Store>) {
    const WRITERS: i64 = 8;
    const CHANGES: i64 = 25;
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let mut writers = Vec::new();
    for key in 0..WRITERS {
        let mut run = [&acme, &globex][key as usize % 2].run("pay", key).await;
        writers.push(tokio::spawn(async move {
            for change in 0..CHANGES {
                run.time = at((key * 37 + change * 11) % 23);
                let position = run.append(&[event("a")]).await.position.unwrap();
                assert!(run.client.store.head(&run.client.tenant).await.unwrap() >= position);
                tokio::task::yield_now().await;
            }
        }));
    }

    let mut seen = Vec::<Entry>::new();
    loop {
        let is_complete = writers.iter().all(|writer| writer.is_finished());
        let cursor = seen.last().map_or(Position::START, |entry| entry.position);
        let page = acme.page(&[Stream::Tenant], cursor, 7).await;
        seen.extend(page.entries);
        if is_complete && !page.more {
            break;
        }
    }
    join_all(writers).await.into_iter().for_each(Result::unwrap);
    assert_eq!(seen, acme.log().await);
    assert!(seen.iter().map(|entry| entry.source_seq).eq(0..WRITERS / 2 * CHANGES));
}

async fn notifications_come_in_order_and_each_names_the_one_before(store: Arc<dyn Store>) {
    let clients = [Client::of(&store, "acme").await, Client::of(&store, "globex").await];
    let listener = Listener::of(&store);
    let runs = join_all((0..20).map(|key| clients[key as usize % 2].run("pay", key))).await;
    join_all(runs.into_iter().map(|run| run.attempt("a", None))).await;

    let listener = listener.0.lock().unwrap().clone();
    for client in clients {
        let log = client.log().await;
        assert_eq!(log.len(), 10);
        let before = [Position::START].into_iter().chain(log.iter().map(|entry| entry.position));
        let heard = listener.iter().filter(|hint| hint.tenant == client.tenant.key);
        assert!(heard.map(|hint| (hint.follows, &*hint.entry)).eq(before.zip(&log)));
    }
}

async fn streams_merge_in_order_at_every_page_size(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut runs = Vec::new();
    for (key, workflow) in (0..).zip(["pay", "pay", "ship", "mail"]) {
        runs.push(acme.run(workflow, key).await);
    }
    for (number, run) in [0, 0, 0, 2, 1, 3, 3, 2, 0, 1, 2, 3].into_iter().enumerate() {
        runs[run].append(&[event(&number.to_string())]).await;
    }
    let [pay, ship] = [0, 2].map(|run| Stream::Source(runs[run].workflow.key));
    let cases: [(&[Stream], &str); 6] = [
        (&[], ""),
        (&[Stream::Run(1)], "4 9"),
        (&[ship], "3 7 10"),
        (&[ship, pay], "0 1 2 3 4 7 8 9 10"),
        (&[pay, Stream::Run(0), Stream::Run(3), pay], "0 1 2 4 5 6 8 9 11"),
        (&[Stream::Tenant, ship], "0 1 2 3 4 5 6 7 8 9 10 11"),
    ];
    for (streams, expected) in cases {
        let total = expected.split_whitespace().count();
        for limit in 1..=total + 1 {
            let (mut seen, mut more) = (Vec::<Entry>::new(), true);
            while more {
                let cursor = seen.last().map_or(Position::START, |entry| entry.position);
                let page = acme.page(streams, cursor, limit).await;
                assert_eq!(page.entries.len(), limit.min(total - seen.len()));
                seen.extend(page.entries);
                more = page.more;
                assert_eq!(more, seen.len() < total, "{streams:?} by {limit}");
            }
            assert_eq!(payloads(&seen).join(" "), expected, "{streams:?} by {limit}");
        }
    }
}

async fn each_stream_can_be_walked_backwards(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let mut runs = [acme.run("pay", 1).await, acme.run("pay", 2).await];
    for turn in 0..4 {
        runs[turn % 2].append(&[event("a"), event("b")]).await;
        acme.publish([app_event(["shop", "bank"][turn % 2], "1")]).await;
        globex.publish([app_event("shop", "2")]).await;
    }
    let (log, shop) = (acme.log().await, Stream::Source(acme.entity("shop").await.key));
    for stream in [Stream::Tenant, Stream::Published, shop, Stream::Run(1)] {
        let (all, some) = ((Position::START, Position::END), (log[1].position, log[5].position));
        for ((after, through), limit) in [(all, 99), (all, 1), (some, 3), (some, 99)] {
            let held = log.iter().rev().filter(|entry| entry.streams().any(|own| own == stream));
            let within =
                held.map(|entry| entry.position).filter(|at| after < *at && *at <= through);
            let found = store.positions_between(&acme.tenant, stream, after, through, limit).await;
            assert_eq!(found.unwrap(), Vec::from_iter(within.take(limit)), "{stream:?} by {limit}");
        }
    }
    let foreign = store.positions_between(&globex.tenant, shop, Position::START, Position::END, 9);
    assert_eq!(foreign.await.unwrap(), []);
}

async fn a_cursor_inside_an_entry_gives_that_entry(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    acme.run("pay", 1).await.append(&[event("a"), event("b")]).await;
    let log = acme.log().await;
    let [first, last] = [0, 1].map(|offset| log[0].events().nth(offset).unwrap().position());
    assert_eq!(acme.page(&[Stream::Tenant], first, 9).await.entries, log);
    for cursor in [last, Position::END] {
        assert_eq!(acme.page(&[Stream::Tenant], cursor, 9).await, Page::default());
    }
}

async fn a_page_is_cut_by_size_but_holds_at_least_one_entry(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    let huge = "x".repeat(2 * PAGE_BYTES);
    run.append(&[event(&huge)]).await;
    run.append(&[event("small")]).await;

    let first = acme.page(&[Stream::Tenant], Position::START, 9).await;
    assert!(payloads(&first.entries) == [&huge] && first.more);
    let second = acme.page(&[Stream::Tenant], first.entries[0].position, 9).await;
    assert_eq!((payloads(&second.entries), second.more), (vec!["small"], false));
    assert_eq!(run.log_from(0).await.len(), 2);
}

async fn a_private_record_is_kept_but_is_no_event(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    let changes: [&[Record]; 4] = [
        &[private("p"), event("a"), private("q"), event("b")],
        &[private("r")],
        &[event("c")],
        &[private("s")],
    ];
    for records in changes {
        run.append(records).await;
    }
    let log = run.log_from(0).await;
    assert!(log.iter().flat_map(|entry| entry.records.iter()).eq(changes.concat()));
    assert_eq!(payloads(&acme.log().await), ["a", "b", "c"]);
    assert!(log.iter().flat_map(Entry::events).map(|event| event.sequence()).eq(0..3));
    assert!(log.iter().map(|entry| entry.source_seq).eq([0, 2, 2, 3]));
}

async fn a_runs_log_starts_at_the_entry_that_holds_the_sequence(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut run = acme.run("pay", 1).await;
    run.append(&[event("0"), event("1")]).await;
    acme.run("pay", 2).await.append(&[event("other")]).await;
    run.append(&[event("2"), event("3")]).await;
    for (from, expected) in [(0, "0123"), (1, "0123"), (2, "23"), (3, "23"), (4, ""), (!0, "")] {
        assert_eq!(payloads(&run.log_from(from).await).concat(), expected, "from {from}");
    }
}

async fn another_tenants_streams_are_empty(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let mut run = acme.run("pay", 1).await;
    for _ in 0..3 {
        run.append(&[event("ours")]).await;
    }
    for stream in [Stream::Tenant, Stream::Source(run.workflow.key), Stream::Run(1)] {
        assert_eq!(globex.page(&[stream], Position::START, 1).await, Page::default());
    }
    assert_eq!(store.head(&globex.tenant).await.unwrap(), Position::START);
}

async fn payloads_come_back_byte_for_byte(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let json = r#"{"z":123456789012345678901234567890,"a":1.10,"z":"\u0000\ud83d\n", "~":-0}"#;
    let given = [json, AWKWARD, "", "~", "e\u{301}\u{e9}"];
    let mut run = acme.run("pay", 1).await;
    run.append(&given.map(event)).await;
    assert_eq!(payloads(&acme.log().await), given);
    assert_eq!(payloads(&run.log_from(0).await), given);
}
