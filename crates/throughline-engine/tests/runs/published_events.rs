//! Waits with a `source`, and `cancel_on`.

use throughline_engine::run::{Decision, DrainPolicy, Input, MatchedEvent, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{EventId, Position, RunStatus, Timestamp};

use crate::harness::*;

const WAIT: &str = "type: wait_for_event, source: shop, event: com.shop.paid";
const CANCEL_ON: &str =
    "cancel_on: [{source: shop, event: com.shop.deleted, correlation: {id: ID}}]";

fn start(text: &str) -> Harness {
    Harness::start(&text.replace("WAIT", WAIT))
}

fn cancelled_on(id: &str, steps: &str) -> Harness {
    start(&format!("{}\n{steps}", CANCEL_ON.replace("ID", id)))
}

/// The events of `shop`, each with its type, time and data. The first has position 1.
#[derive(Default)]
struct Feed(Vec<(String, Timestamp, Value)>);

impl Feed {
    fn publish(&mut self, host: &Harness, kind: &str, data: Value) -> &mut Self {
        self.0.push((format!("com.shop.{kind}"), host.now, data));
        self
    }

    fn next_for(&self, host: &Harness) -> Option<MatchedEvent> {
        let (watches, cipher) = (host.run.watches(), host.run.plan().cipher.as_deref());
        self.0.iter().zip(1..).find_map(|((kind, time, data), position)| {
            let (digest, _) = watches.iter().find(|(digest, watch)| {
                (watch.selector.event == *kind && watch.after.0 < position)
                    && watch.selector.digest(data, cipher) == Some(**digest)
            })?;
            let (id, data) = (EventId { position: Position(position), salt: 0 }, data.clone());
            Some(MatchedEvent {
                digest: *digest,
                id,
                time: *time,
                data,
                hidden: Default::default(),
            })
        })
    }

    /// Does what a host does: gives the run its events and ticks, until it has no more.
    fn deliver(&self, host: &mut Harness) {
        loop {
            let mut records = Vec::new();
            while let Some(event) = self.next_for(host) {
                records.extend(host.run.take_event(&event, host.now).records);
            }
            records.extend(host.run.end_look_back(host.now).records);
            let tick = host.run.decide(&Input::Tick, host.now);
            records.extend(tick.records);
            host.commit(Decision { records, ..tick }).unwrap();
            if self.next_for(host).is_none() {
                return;
            }
        }
    }
}

#[test]
fn a_wait_takes_the_first_event_that_holds_its_correlation_even_if_that_came_early() {
    let mut host = start(
        "steps: {make: {CALL}, paid: {WAIT, after: make, correlation: {id: '{{ steps.make.body.id }}'}}}",
    );
    let mut feed = Feed::default();
    feed.publish(&host, "paid", json!({"id": 8})).publish(&host, "sent", json!({"id": 7}));
    feed.publish(&host, "paid", json!({"id": 7.0, "n": 1})).publish(
        &host,
        "paid",
        json!({"id": 7}),
    );
    host.answer_with("make", reply(200, r#"{"id": 7}"#));
    feed.deliver(&mut host);
    assert_eq!(host.outputs("paid"), json!({"payload": {"id": 7.0, "n": 1}, "resolved_by": null}));
    assert!(host.run.watches().is_empty());
    host.assert_replays(0);
}

#[test]
fn events_from_before_the_run_do_not_count_and_a_callback_still_ends_the_wait() {
    let options = RunOptions { events_after: Position(1), ..RunOptions::default() };
    let mut host = Harness::of(load(&format!("steps: {{paid: {{{WAIT}}}}}")), options);
    Feed::default().publish(&host, "paid", json!({})).deliver(&mut host);
    assert_eq!(host.status(), RunStatus::WaitingExternal);
    host.resolve("paid", "ann", json!({"by": "hand"})).unwrap();
    assert_eq!(host.outputs("paid")["payload"], json!({"by": "hand"}));
    assert!(host.run.watches().is_empty());
}

#[test]
fn downtime_does_not_change_whether_an_event_or_a_deadline_wins() {
    for text in ["steps: {paid: {WAIT, timeout: 1s}}", "timeout: 1s\nsteps: {paid: {WAIT}}"] {
        for (published_at, state) in [(999, "completed"), (1_001, "failed")] {
            let (mut host, mut feed) = (start(text), Feed::default());
            feed.publish(host.skip(published_at), "paid", json!({})).deliver(host.skip(60_000));
            assert_eq!(host.state("paid") == "completed", state == "completed", "{text}");
        }
    }
}

#[test]
fn passes_and_rounds_never_share_an_event_and_other_steps_do() {
    let mut host = start(
        "steps:
          each: {WAIT, for_each: [b, a, a], concurrency: 2, correlation: {id: '{{ item }}'}, collect: result.payload.n}
          any: {WAIT, correlation: {id: a}}",
    );
    let mut feed = Feed::default();
    for (n, id) in ["a", "b", "a"].into_iter().enumerate() {
        feed.publish(&host, "paid", json!({"id": id, "n": n}));
    }
    feed.deliver(&mut host);
    assert_eq!(host.outputs("each")["results"], json!([1, 0, 2]));
    assert_eq!(host.outputs("any")["payload"]["n"], 0);
    host.assert_replays(0);

    let mut host =
        start("steps: {paid: {WAIT}, check: {type: approval, after: paid, refine: {to: paid}}}");
    let mut feed = Feed::default();
    feed.publish(&host, "paid", json!({"n": 1})).deliver(&mut host);
    host.refine("check", "again").unwrap();
    feed.deliver(&mut host);
    assert_eq!(host.state("check"), "pending");
    feed.publish(&host, "paid", json!({"n": 2})).deliver(&mut host);
    assert_eq!(host.outputs("paid")["payload"]["n"], 2);
}

#[test]
fn an_event_that_does_not_fit_the_schema_is_logged_and_too_many_fail_the_wait() {
    let text = "steps: {paid: {WAIT, schema: {required: [total]}}}";
    let (mut host, mut feed) = (start(text), Feed::default());
    feed.publish(&host, "paid", json!({})).deliver(&mut host);
    let warning = host.payload("log.appended", "paid");
    assert!(warning["message"].as_str().unwrap().contains("total"), "{warning}");
    feed.publish(&host, "paid", json!({"total": 1})).deliver(&mut host);
    assert_eq!(host.status(), RunStatus::Completed);

    let mut host = start(text);
    Feed(vec![feed.0[0].clone(); 100]).deliver(&mut host);
    assert_eq!(host.failure(""), "validation_error event-unfit");
}

#[test]
fn events_that_left_the_feed_before_a_wait_began_are_logged_as_a_gap() {
    let mut host = start("steps: {paid: {WAIT}}");
    let digest = *host.run.watches().keys().next().unwrap();
    let noted = host.run.note_pruned(digest, Position(1), host.now);
    host.commit(noted).unwrap();
    assert_eq!(host.payload("log.appended", "paid")["fields"]["reason"], "events-pruned");
    assert_eq!(host.run.watch_cursor(digest), Some(Position(1)));
}

#[test]
fn a_retry_and_a_branch_count_events_from_the_start_of_their_source() {
    let mut source = start("steps: {paid: {WAIT, timeout: 1s}}");
    source.wake();
    let mut feed = Feed::default();
    feed.publish(source.skip(1), "paid", json!({"n": 1}));
    for mut fork in [source.retry().unwrap(), source.branch(0), source.branch(3)] {
        feed.deliver(&mut fork);
        assert_eq!(fork.outputs("paid")["payload"]["n"], 1);
    }
    assert!(source.replay(2).run.watches().is_empty());
}

#[test]
fn an_event_cancels_a_run_whatever_it_is_doing() {
    for (steps, pauses) in [
        ("steps: {a: {CALL}}", false),
        ("steps: {a: {CALL}}", true),
        ("steps: {a: {type: sleep, for: 1d}}", false),
        ("concurrency: 1\nsteps: {a: {CALL}}", false),
    ] {
        let (mut host, mut feed) = (cancelled_on("7", steps), Feed::default());
        if pauses {
            host.pause(DrainPolicy::Immediate).unwrap();
        }
        feed.publish(&host, "deleted", json!({"id": 8})).deliver(&mut host);
        assert!(!host.status().is_terminal());
        feed.publish(&host, "deleted", json!({"id": 7})).deliver(&mut host);
        let cancelled = host.payload("run.cancelled", "");
        assert!(cancelled["reason"].as_str().unwrap().contains("com.shop.deleted"), "{cancelled}");
        assert!(host.run.watches().is_empty());
        host.assert_replays(0);
    }
}

#[test]
fn a_rule_that_reads_a_step_looks_back_before_the_next_step_starts() {
    let steps = "steps: {make: {CALL, compensate: {CALL}}, greet: {CALL, after: make}}";
    for (deleted, calling) in [(7, "make:compensate"), (8, "greet")] {
        let (mut host, mut feed) =
            (cancelled_on("'{{ steps.make.body.id }}'", steps), Feed::default());
        feed.publish(&host, "deleted", json!({"id": deleted}));
        host.answer_with("make", reply(200, r#"{"id": 7}"#));
        assert_eq!((host.calling().len(), host.wake_at), (0, Some(host.now)));
        feed.deliver(&mut host);
        assert_eq!(host.calling(), [calling]);
        host.answer(calling, 200);
        host.assert_replays(0);
    }
}

#[test]
fn a_rule_that_cannot_be_computed_is_never_silent() {
    let mut host = cancelled_on("'{{ steps.make.body.id }}'", "steps: {make: {CALL}}");
    host.answer("make", 200);
    assert_eq!(host.failure(""), "node_config_invalid expression");

    let skipped = "steps: {make: {CALL, when: false}}";
    assert_eq!(cancelled_on("'{{ steps.make.body.id }}'", skipped).status(), RunStatus::Completed);

    let text =
        CANCEL_ON.replace("ID", "'{{ inputs.id }}'") + "\ninputs: {id: string}\nsteps: {a: {CALL}}";
    let refusal = Harness::numbered(1, load(&text), RunOptions::default()).err().unwrap();
    assert!(refusal.message.starts_with("`cancel_on`"), "{refusal:?}");
}

#[test]
fn a_rule_follows_the_latest_round_of_its_step() {
    let steps = "steps: {make: {CALL}, check: {type: approval, after: make, refine: {to: make}}}";
    let (mut host, mut feed) = (cancelled_on("'{{ steps.make.body.id }}'", steps), Feed::default());
    host.answer_with("make", reply(200, r#"{"id": 7}"#));
    feed.deliver(&mut host);
    host.refine("check", "again").unwrap();
    host.answer_with("make", reply(200, r#"{"id": 8}"#));
    feed.publish(&host, "deleted", json!({"id": 8})).deliver(&mut host);
    assert_eq!(host.status(), RunStatus::Cancelled);
}
