//! Triggers' cursors, and the delivery ids of inbound webhooks.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::{Position, RunStatus, Timestamp};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    of_the_runs_that_would_advance_one_trigger_only_one_is_made,
    a_run_that_is_refused_leaves_the_cursor,
    a_reader_is_due_exactly_while_events_lie_above_its_cursor,
    a_reader_stays_due_until_it_has_passed_what_was_pruned,
    a_reader_stays_due_when_its_run_is_part_of_a_multi_write,
    a_new_revision_keeps_the_cursors_whose_config_is_the_same,
    a_disabled_reader_keeps_its_cursor_and_is_due_once_enabled,
    scheduled_triggers_are_in_the_order_of_due_times,
    a_delivery_outlasts_the_erasure_of_its_run,
    a_delivery_is_known_for_as_long_as_its_run,
    counts_add_up_once_and_go_with_their_trigger,
);

fn timed(name: &str, config_digest: u8, second: i64) -> NewTrigger {
    NewTrigger {
        name: name.to_owned(),
        config_digest: [config_digest; 16],
        awaits: Awaits::Time(at(second)),
    }
}

fn reading(name: &str, source: Option<&str>) -> NewTrigger {
    let awaits = Awaits::Events(source.map(str::to_owned));
    NewTrigger { name: name.to_owned(), config_digest: [0; 16], awaits }
}

impl Client {
    async fn put_triggers(&self, number: u32, triggers: &[NewTrigger]) {
        let (id, revision, triggers) = ("pay".to_owned(), revision("pay"), triggers.to_vec());
        let expected_latest = Some(number - 1).filter(|latest| *latest > 0);
        self.write_at(
            at(0),
            Write::PutWorkflow { id, expected_latest, number, revision, triggers },
        )
        .await;
    }

    async fn triggers(&self) -> Vec<TriggerRow> {
        self.store.triggers(&self.tenant, self.entity("pay").await.key).await.unwrap()
    }

    async fn due_triggers(&self) -> Vec<String> {
        let due = self.triggers().await.into_iter().filter(|row| row.due.is_some());
        due.map(|row| row.name).collect()
    }

    async fn fired(&self, key: i64, firing: Firing) -> Run {
        Run { firing: Some(firing), ..self.run("pay", key).await }
    }

    async fn read_through(&self, index: usize, position: Position) {
        let mut row = self.triggers().await.remove(index);
        let TriggerCursor::Feed(stream, _) = row.cursor else { panic!("{row:?}") };
        self.write_at(
            at(0),
            Write::AdvanceTrigger(row.advance(TriggerCursor::Feed(stream, position))),
        )
        .await;
    }
}

async fn of_the_runs_that_would_advance_one_trigger_only_one_is_made(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    acme.put_triggers(1, &[timed("nightly", 0, 5)]).await;
    let advance = acme.triggers().await[0].advance(TriggerCursor::Time(at(9)));
    assert_eq!(globex.write(Write::AdvanceTrigger(advance)).await, Some(Conflict::Stale));
    let rivals = join_all((1..=8).map(|key| acme.fired(key, Firing::Advance(advance)))).await;
    let conflicts = join_all(rivals.into_iter().map(|run| run.attempt("1", None))).await;
    assert_eq!(conflicts.into_iter().flatten().collect::<Vec<_>>(), vec![Conflict::Stale; 7]);
    assert_eq!(keys_of(store.runs(&acme.tenant, RunFilter::default(), 9).await).len(), 1);
    let row = acme.triggers().await.remove(0);
    assert_eq!((row.cursor, row.due), (TriggerCursor::Time(at(9)), Some(at(9))));
}

async fn a_run_that_is_refused_leaves_the_cursor(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    acme.put_triggers(1, &[timed("nightly", 0, 5)]).await;
    acme.run("pay", 1).await.append(&[event("1")]).await;
    let advance = acme.triggers().await[0].advance(TriggerCursor::Time(at(9)));
    let same_key = acme.fired(1, Firing::Advance(advance)).await;
    assert_eq!(same_key.attempt("2", None).await, Some(Conflict::Stale));
    assert_eq!(acme.triggers().await[0].cursor, TriggerCursor::Time(at(5)));
}

async fn a_reader_is_due_exactly_while_events_lie_above_its_cursor(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [earlier] = acme.events().await;
    let triggers =
        [reading("orders", Some("orders")), reading("any", None), reading("own", Some("pay"))];
    acme.put_triggers(1, &triggers).await;
    assert_eq!(
        acme.triggers().await[1].cursor,
        TriggerCursor::Feed(Stream::Published, earlier.position)
    );
    globex.events::<1>().await;
    assert_eq!(acme.due_triggers().await, [""; 0]);

    let [first, second] = acme.events().await;
    store.trigger_became_due().await;
    for position in [first.position, second.position] {
        assert_eq!(acme.due_triggers().await, ["orders", "any"]);
        acme.read_through(0, position).await;
        acme.read_through(1, position).await;
    }
    acme.run("pay", 1).await.append(&[event("1")]).await;
    assert_eq!(acme.due_triggers().await, ["own"]);
    acme.publish([app_event("other", "{}")]).await;
    assert_eq!(acme.due_triggers().await, ["any", "own"]);
}

async fn a_reader_stays_due_until_it_has_passed_what_was_pruned(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    acme.put_triggers(1, &[reading("orders", Some("orders")), reading("any", None)]).await;
    let [read, unread] = acme.events().await;
    acme.prune_feed(unread.position).await;
    for (cursor, due) in [(read, &["orders", "any"][..]), (unread, &[])] {
        acme.read_through(0, cursor.position).await;
        acme.read_through(1, cursor.position).await;
        assert_eq!(acme.due_triggers().await, due);
    }
}

async fn a_reader_stays_due_when_its_run_is_part_of_a_multi_write(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    acme.put_triggers(1, &[reading("orders", Some("orders"))]).await;
    let [read, _unread] = acme.events().await;
    let orders = Stream::Source(acme.entity("orders").await.key);
    let advance = acme.triggers().await[0].advance(TriggerCursor::Feed(orders, read.position));
    let runs = vec![part(&mut acme.fired(1, Firing::Advance(advance)).await, &[event("1")])];
    acme.write_at(at(0), Write::Multi(MultiWrite { runs, ..MultiWrite::default() })).await;
    assert_eq!(acme.due_triggers().await, ["orders"]);
}

async fn a_new_revision_keeps_the_cursors_whose_config_is_the_same(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let orders = reading("orders", Some("orders"));
    acme.put_triggers(
        1,
        &[orders.clone(), timed("kept", 1, 1), timed("changed", 1, 1), timed("gone", 1, 1)],
    )
    .await;
    acme.events::<1>().await;
    let mut before = acme.triggers().await;
    acme.put_triggers(2, &[orders, timed("kept", 1, 2), timed("changed", 2, 2)]).await;
    let after = acme.triggers().await;
    assert_eq!(after[0], TriggerRow { revision: 2, ..before[0].clone() });
    let cursors: Vec<_> = after[1..].iter().map(|row| (&*row.name, row.cursor)).collect();
    assert_eq!(
        cursors,
        [("kept", TriggerCursor::Time(at(1))), ("changed", TriggerCursor::Time(at(2)))]
    );
    let decided_earlier = Write::AdvanceTrigger(before[1].advance(TriggerCursor::Time(at(9))));
    assert_eq!(acme.write(decided_earlier).await, Some(Conflict::Stale));

    acme.write(Write::DeleteWorkflow { id: "pay".to_owned() }).await;
    assert_eq!(acme.triggers().await, []);
}

async fn a_disabled_reader_keeps_its_cursor_and_is_due_once_enabled(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let disabled = |name| NewTrigger { awaits: Awaits::Disabled(None), ..reading(name, None) };
    let states =
        async || Vec::from_iter(acme.triggers().await.iter().map(|row| (row.cursor, row.due)));
    let [start] = acme.events().await;
    let cursor = TriggerCursor::Feed(Stream::Published, start.position);
    acme.put_triggers(1, &[reading("was_on", None), disabled("never_on")]).await;
    for revision in [2, 3] {
        acme.put_triggers(revision, &[disabled("was_on"), disabled("never_on")]).await;
        acme.events::<1>().await;
        assert_eq!(states().await, [(cursor, Some(Timestamp::MAX)); 2]);
    }
    acme.put_triggers(4, &[reading("was_on", None), reading("never_on", None)]).await;
    assert_eq!(states().await, [(cursor, Some(Timestamp::default())); 2]);
}

async fn counts_add_up_once_and_go_with_their_trigger(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let workflow = acme.workflow("pay").await.key;
    let count = |trigger: &str, count, second| {
        let (reason, message) = ("late".to_owned(), format!("{AWKWARD} {second}"));
        TriggerCount { trigger: trigger.to_owned(), reason, count, last_at: at(second), message }
    };
    let add = async |id, triggers: &[&str], counts: &[TriggerCount]| {
        let (triggers, counts) =
            (triggers.iter().map(|it| it.to_string()).collect(), counts.to_vec());
        let write = Write::TriggerCounts(CountsWrite { id, workflow, triggers, counts });
        assert_eq!(acme.write(write).await, None);
        store.trigger_counts(&acme.tenant, workflow).await.unwrap()
    };
    let first = [count("a", 2, 5), count("ab", 1, 5)];
    for _repeat in 0..2 {
        assert_eq!(add(1, &["a", "ab"], &first).await, first);
    }
    let later = add(2, &["a", "ab"], &[count("a", 3, 4), count("ab", 1, 6)]).await;
    assert_eq!(later, [count("a", 5, 5), count("ab", 2, 6)]);
    assert_eq!(add(3, &["ab"], &[]).await, [count("ab", 2, 6)]);
    let globex = Client::of(&store, "globex").await;
    assert_eq!(store.trigger_counts(&globex.tenant, workflow).await.unwrap(), []);

    acme.write(Write::DeleteWorkflow { id: "pay".to_owned() }).await;
    assert_eq!(add(4, &["a", "ab"], &first).await, []);
}

async fn scheduled_triggers_are_in_the_order_of_due_times(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    acme.put_triggers(1, &[timed("c", 0, 7), reading("idle", None), timed("a", 0, 3)]).await;
    globex.put_triggers(1, &[timed("b", 0, 3)]).await;
    let names = |rows: &[TriggerRow]| rows.iter().map(|row| &*row.name).collect::<String>();
    let first = store.scheduled_triggers((Timestamp::default(), 0), 1).await.unwrap();
    let rest = store.scheduled_triggers((at(3), first[0].key), 9).await.unwrap();
    assert_eq!([names(&first), names(&rest)], ["a", "bc"]);
    assert_eq!(rest[0], globex.triggers().await[0]);
}

async fn a_delivery_is_known_for_as_long_as_its_run(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let delivery = Firing::Delivery([7; 16]);
    let mut first = acme.fired(1, delivery).await;
    first.progress.status = RunStatus::Completed;
    first.append(&[event("1")]).await;
    let repeat = acme.fired(2, delivery).await;
    assert_eq!(repeat.clone().attempt("2", None).await, Some(Conflict::Delivered(first.id)));
    assert_eq!(globex.fired(3, delivery).await.attempt("3", None).await, None);
    store.prune(Expiring::EndedRuns, at(1), 9).await.unwrap();
    assert_eq!(repeat.attempt("2", None).await, None);
}

async fn a_delivery_outlasts_the_erasure_of_its_run(store: Arc<dyn Store>) {
    let (acme, delivery) = (Client::of(&store, "acme").await, Firing::Delivery([7; 16]));
    let mut first = acme.fired(1, delivery).await;
    first.progress.status = RunStatus::Completed;
    first.append(&[event("1")]).await;
    let erasure = Erasure::of(first.id.clone(), 1, &first.log_from(0).await);
    assert_eq!(acme.write(Write::Erase(Box::new(erasure))).await, None);

    let repeat = acme.fired(2, delivery).await;
    assert_eq!(store.prune(Expiring::ErasedFirings, at(0), 9).await.unwrap().count, 0);
    assert_eq!(repeat.clone().attempt("2", None).await, Some(Conflict::Delivered(first.id)));
    assert_eq!(store.prune(Expiring::ErasedFirings, at(1), 9).await.unwrap().count, 1);
    assert_eq!(repeat.attempt("2", None).await, None);
}
