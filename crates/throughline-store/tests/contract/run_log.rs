//! A run's log in pages, its size, and the summary that is kept beside it.

use std::sync::Arc;

use throughline_protocol::{Position, RunId, RunStatus};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_log_comes_in_pages_that_hold_an_entry_if_any_is_left,
    a_page_begins_at_the_entry_that_holds_any_event,
    a_large_inheritance_pages_like_the_rest,
    a_fork_is_found_by_a_name_in_a_large_entry_of_its_own,
    a_summary_stays_until_it_is_replaced_and_goes_with_its_run,
    the_texts_of_changes_that_commit_together_are_not_mixed_up,
);

/// Every page of the log, as a reader follows them.
async fn pages(run: &Run, mut from: LogStart) -> Vec<Vec<Entry>> {
    let mut pages = Vec::new();
    loop {
        let RunPage { row, entries, more } = run.page(from).await;
        from = LogStart::After(entries.last().unwrap().position);
        pages.push(entries);
        if !more {
            assert_eq!(run.page(from).await, RunPage { row, entries: Vec::new(), more: false });
            return pages;
        }
    }
}

fn bytes_of(entries: &[Entry]) -> usize {
    entries.iter().map(|entry| entry.records.bytes()).sum()
}

async fn a_log_comes_in_pages_that_hold_an_entry_if_any_is_left(store: Arc<dyn Store>) {
    let mut run = Client::of(&store, "acme").await.run("pay", 1).await;
    run.append(&[]).await;
    let empty = run.page(LogStart::Sequence(0)).await;
    assert_eq!((empty.entries.len(), empty.more, empty.row.log_bytes), (0, false, 0));

    run.append(&[private("first")]).await;
    for halves in [1, 1, 6, 0, 2] {
        run.append(&[event(&"x".repeat(halves * PAGE_BYTES / 2))]).await;
    }
    let found = pages(&run, LogStart::After(Position::START)).await;
    assert!(found.iter().map(Vec::len).eq([3, 1, 2]));
    assert!(found == pages(&run, LogStart::Sequence(0)).await);
    assert!(found.concat() == run.log_from(0).await);
    assert_eq!(run.row().await.unwrap().log_bytes, bytes_of(&found.concat()) as u64);
}

async fn a_page_begins_at_the_entry_that_holds_any_event(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let (mut run, mut neighbour) = (acme.run("pay", 2).await, acme.run("pay", 1).await);
    for number in 0..40 {
        run.time = at(number * number * number);
        let mut records = vec![event("a"); number as usize % 3];
        records.push(private("b"));
        run.append(&records).await;
        neighbour.append(&[event("c")]).await;
    }
    let log = run.log_from(0).await;
    for sequence in 1..run.progress.next_sequence + 2 {
        let has_passed =
            |entry: &Entry| entry.run.unwrap().sequence + entry.records.events() <= sequence;
        let page = run.page(LogStart::Sequence(sequence)).await;
        assert_eq!(page.entries, log[log.partition_point(has_passed)..], "{sequence}");
    }
}

/// Makes the run with an inheritance of these events, each followed by a private record.
async fn inherit(run: &mut Run, payloads: &[String]) -> usize {
    let mut inheritance = Inheritance::default();
    for (number, payload) in (0..).zip(payloads) {
        inheritance.push(at(number / 7), &Records::from_iter([event(payload), private("1")]));
    }
    run.progress.next_sequence = payloads.len() as u32;
    let bytes = inheritance.bytes();
    let (runs, inheritances) = (vec![part(run, &[])], vec![(run.id.key, inheritance)]);
    let write = Write::Multi(MultiWrite { runs, inheritances, ..MultiWrite::default() });
    run.client.write_at(at(0), write).await;
    bytes
}

async fn a_large_inheritance_pages_like_the_rest(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let (mut source, mut run) = (acme.run("pay", 1).await, acme.run("pay", 2).await);
    source.append(&[]).await;
    let text = |number| format!("{number} {} {}", source.id, "é".repeat(PAGE_BYTES / 8));
    let mut texts = Vec::from_iter((0..18).map(text));
    let inherited = inherit(&mut run, &texts).await;
    let replayed = pages(&run, LogStart::Sequence(0)).await.concat();
    run.append(&[event("own")]).await;
    texts.push("own".to_owned());

    let found = pages(&run, LogStart::Sequence(0)).await;
    assert_eq!(found.len(), 5);
    assert!(found.iter().all(|page| bytes_of(page) < PAGE_BYTES * 3 / 2));
    let log = found.concat();
    assert!(payloads(&log) == texts && log.starts_with(&replayed));
    assert_eq!(log.iter().flat_map(|entry| entry.records.iter()).count(), 2 * 18 + 1);
    assert!(log.iter().flat_map(Entry::events).map(|event| event.sequence()).eq(0..19));
    assert!(ids_of(&log).is_sorted_by(|earlier, later| earlier < later));
    for (index, entry) in log.iter().enumerate() {
        let rest = run.page(LogStart::After(entry.position)).await.entries;
        assert!(rest.first() == log.get(index + 1));
        if let Some(event) = entry.events().last() {
            assert!(run.page(LogStart::Sequence(event.sequence())).await.entries[0] == *entry);
        }
    }
    let own = log[log.len() - 1].records.bytes();
    assert_eq!(run.row().await.unwrap().log_bytes, (inherited + own) as u64);
    assert_eq!(store.forks_mentioning(&source.row().await.unwrap()).await.unwrap(), [run.id]);
}

async fn a_fork_is_found_by_a_name_in_a_large_entry_of_its_own(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let (mut source, mut run) = (acme.run("pay", 1).await, acme.run("pay", 2).await);
    source.append(&[]).await;
    inherit(&mut run, &["nameless".to_owned()]).await;
    let row = source.row().await.unwrap();
    assert_eq!(store.forks_mentioning(&row).await.unwrap(), []);
    run.append(&[event(&format!("{} {}", "compressible ".repeat(1000), source.id))]).await;
    assert_eq!(store.forks_mentioning(&row).await.unwrap(), [run.id]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_change_as_large_as_a_whole_log_commits_on_postgres() {
    let (store, _database) = crate::databases::postgres().await;
    let mut run = Client::of(&store, "acme").await.run("pay", 1).await;
    let text = incompressible(1 << 20);
    let bytes = inherit(&mut run, &vec![text.clone(); 250]).await;
    let page = run.page(LogStart::Sequence(249)).await;
    assert!(payloads(&page.entries) == [&text] && page.row.log_bytes == bytes as u64);

    let text = text.repeat(50);
    run.append(&[event(&text)]).await;
    assert!(payloads(&run.log_from(250).await) == [&text]);
}

async fn a_summary_stays_until_it_is_replaced_and_goes_with_its_run(store: Arc<dyn Store>) {
    let (acme, other) = (Client::of(&store, "acme").await, Client::of(&store, "other").await);
    let fresh = acme.run("pay", 1).await;
    let summary = async || store.run_summary(&acme.tenant, &fresh.id).await.unwrap();
    for is_erased in [false, true, false] {
        let mut run = fresh.clone();
        for (given, kept) in [
            (None, None),
            (Some("a"), Some("a")),
            (Some(AWKWARD), Some(AWKWARD)),
            (None, Some(AWKWARD)),
        ] {
            run.summary = given.map(Into::into);
            run.append(&[]).await;
            assert_eq!(summary().await.as_deref(), kept);
        }
        let stale = Run { summary: Some("late".into()), ..fresh.clone() };
        assert_eq!(stale.attempt("late", None).await, Some(Conflict::Stale));
        assert_eq!(summary().await.as_deref(), Some(AWKWARD));
        let guessed = RunId { salt: 0, ..run.id.clone() };
        assert_eq!(store.run_summary(&acme.tenant, &guessed).await.unwrap(), None);
        assert_eq!(store.run_summary(&other.tenant, &run.id).await.unwrap(), None);

        run.progress.status = RunStatus::Completed;
        run.append(&[]).await;
        if is_erased {
            acme.write_at(at(0), Write::Erase(Box::new(Erasure::of(run.id, 5, &[])))).await;
        } else {
            assert_eq!(store.prune(Expiring::EndedRuns, at(1), 9).await.unwrap().count, 1);
        }
        assert_eq!(summary().await, None);
    }
}

async fn the_texts_of_changes_that_commit_together_are_not_mixed_up(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut runs = Vec::new();
    for key in 1..=30 {
        let mut run = acme.run("pay", key).await;
        run.summary = (key % 2 == 0).then(|| format!("summary {key}"));
        if key % 3 == 0 {
            run.expected = Expected::Version(9);
        }
        runs.push(run);
    }
    let attempt = async |run: &Run| run.clone().attempt(&run.id.to_string(), None).await;
    let outcomes = futures_util::future::join_all(runs.iter().map(attempt)).await;
    for (run, _) in runs.iter().zip(outcomes).filter(|(_, conflict)| conflict.is_none()) {
        assert_eq!(payloads(&run.log_from(0).await), [run.id.to_string()]);
        assert_eq!(store.run_summary(&acme.tenant, &run.id).await.unwrap(), run.summary);
    }
    assert_eq!(acme.log().await.len(), 20);
}

#[test]
fn a_part_of_some_lines_is_shared_and_any_other_text_is_copied() {
    let payload = "x".repeat(100);
    let mut records = Records::from_iter([event(&payload)]);
    let held = records.iter().next().unwrap().payload;
    let shared = records.share(held);
    assert_eq!((shared.as_ptr(), records.share(&payload).as_str()), (held.as_ptr(), held));
    records.push(event("more"));
    assert_eq!((shared.as_str(), records.events()), (payload.as_str(), 2));
}
