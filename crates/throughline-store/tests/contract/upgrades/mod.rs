//! Databases of format 1: they open whole, and the release that made them can do them no harm.

mod postgres;
mod sqlite;

use throughline_protocol::{Position, RunId, RunStatus, SubscriptionId};
use throughline_store::*;

use crate::support::*;

/// As format 1 stored it: `a` and `b`, a private record, and `AWKWARD`, at three times.
fn inheritance() -> String {
    let event = |payload| format!("node.completed\tstep\t{payload}\n");
    format!("1\n{}{}2\n~vote\t\t7\n3\n{}", event("a-private-word"), event("b"), event(AWKWARD))
}

const OWN_ENTRY: &str = "node.completed\tstep\té\n";

fn hex(text: &str) -> String {
    data_encoding::HEXLOWER.encode(text.as_bytes())
}

/// Checks the one run of a format 1 database, which has [`inheritance`] and [`OWN_ENTRY`] and was
/// making a call. Returns it ended.
async fn finish_the_run(acme: &Client) -> Run {
    let id = RunId { tenant: acme.tenant.name.clone(), key: 1, salt: 1001 };
    let RunPage { row, entries, more } =
        acme.store.run_log(&acme.tenant, &id, LogStart::Sequence(0)).await.unwrap().unwrap();
    assert_eq!((payloads(&entries), more), (vec!["a-private-word", "b", AWKWARD, "é"], false));
    // Clients hold these positions, in the ids of events.
    assert!(entries.iter().map(|entry| entry.position).eq([3, 4, 6, 5000].map(Position)));
    assert!(entries.iter().flat_map(Entry::events).map(|event| event.sequence()).eq(0..4));
    assert_eq!(row.log_bytes, (inheritance().len() + OWN_ENTRY.len()) as u64);
    assert_eq!(keys_of(acme.store.abandoned_runs(0, 9).await), [1]);

    let mut run =
        Run { expected: Expected::Version(1), progress: row.progress, ..acme.run("pay", 1).await };
    assert_eq!(run.log_from(2).await, entries[2..]);
    for (key, outcome) in [(2, None), (3, Some(Conflict::TooManyDescendants))] {
        let parent = Some(Parent { key: 1, max_descendants: 1 });
        assert_eq!(
            Run { parent, ..acme.run("pay", key).await }.attempt("born", None).await,
            outcome
        );
    }
    run.progress.status = RunStatus::Completed;
    run.append(&[event("end")]).await;
    run
}

/// As `(position, number, redelivery, verdict)`: the events at 10 and 30 never arrived, the one at 20
/// did when it was redelivered, and the one at 40 had arrived before its redelivery failed.
const ATTEMPTS: &str = "(10, 7, false, 'undeliverable'), (10, 7, true, 'undeliverable'),
    (20, 7, false, 'undeliverable'), (20, 1, true, 'delivered'), (30, 7, false, 'undeliverable'),
    (40, 7, true, 'undeliverable'), (50, 1, false, 'failed')";

/// Checks the subscription 7 of a format 1 database, which has [`ATTEMPTS`] and a retry at 50.
async fn check_the_undelivered(acme: &Client) {
    let (store, id) = (&acme.store, SubscriptionId { key: 7, salt: 1 });
    let listed = store.undelivered(&acme.tenant, id, Position::START..=Position::END, 9).await;
    assert!(listed.unwrap().iter().map(|event| event.position.0).eq([10, 30]));
    assert_eq!(store.subscription(&acme.tenant, id).await.unwrap().unwrap().undelivered, 2);
    let pending = store.pending_deliveries(&acme.tenant, id, 9, 9).await.unwrap();
    assert!(pending.first.iter().map(|(_, retry)| retry.event.position.0).eq([50]));
}
