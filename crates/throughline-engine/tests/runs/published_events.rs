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
                watch.after.0 < position
                    && watch.selector.digest(kind, data, cipher) == Some(**digest)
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
        let mut records = Vec::new();
        loop {
            let event = self.next_for(host);
            if event.is_none() {
                records.extend(host.run.end_look_back(host.now).records);
            }
            let time = event.as_ref().map_or(host.now, |event| event.time);
            let caught_up = host.run.catch_up(time, host.now);
            records.extend(caught_up.decision.records);
            if caught_up.has_new_watch {
                continue;
            }
            if let Some(event) = event {
                records.extend(host.run.take_event(&event, host.now).records);
                continue;
            }
            let tick = host.run.decide(&Input::Tick, host.now);
            records.extend(tick.records);
            host.commit(Decision { records: std::mem::take(&mut records), ..tick }).unwrap();
            if self.next_for(host).is_none() && host.wake_at != Some(host.now) {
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

#[test]
fn a_run_with_a_backlog_looks_for_its_cancel_before_any_step_and_so_do_its_forks() {
    let text = CANCEL_ON.replace("ID", "7") + "\nsteps: {a: {CALL}, b: {type: noop}}";
    let options = RunOptions { has_backlog: true, ..RunOptions::default() };
    let (mut host, mut feed) = (Harness::of(load(&text), options), Feed::default());
    assert_eq!((host.calling().len(), &*host.state("b")), (0, "pending"));
    feed.deliver(&mut host);
    host.answer("a", 404);
    host.assert_replays(0);

    feed.publish(&host, "deleted", json!({"id": 7}));
    let options = RunOptions { has_backlog: true, ..RunOptions::default() };
    let mut late = Harness::of(load(&text), options);
    feed.deliver(&mut late);
    assert_eq!((late.status(), &*late.state("a")), (RunStatus::Cancelled, "pending"));
    for mut fork in [host.retry().unwrap(), host.branch(0)] {
        feed.deliver(&mut fork);
        assert_eq!(fork.status(), RunStatus::Cancelled);
    }
}

#[test]
fn an_early_event_ends_a_wait_before_a_rival_or_its_notification_starts() {
    let join =
        "end: {type: noop, after: [paid, remind], trigger_rule: any_success, cancel_others: true}";
    let paid = "paid: {WAIT, after: make, notify: {CALL}}";
    for rival in ["remind: {CALL, after: make}", "remind: {type: noop, after: make}"] {
        for steps in [[paid, rival], [rival, paid]] {
            let text = format!("steps: {{make: {{CALL}}, {}, {join}}}", steps.join(", "));
            let (mut host, mut feed) = (start(&text), Feed::default());
            feed.publish(&host, "paid", json!({}));
            host.answer("make", 200);
            assert_eq!(host.calling().len(), 0);
            feed.deliver(&mut host);
            assert_eq!((host.status(), &*host.state("remind")), (RunStatus::Completed, "skipped"));
            host.assert_replays(0);

            let mut host = start(&text);
            host.answer("make", 200);
            Feed::default().deliver(&mut host);
            assert_ne!(host.state("remind"), "pending");
        }
    }
}

#[test]
fn a_deadline_in_downtime_overtakes_no_event_of_a_wait_that_had_yet_to_begin() {
    let sent = "type: wait_for_event, source: shop, event: com.shop.sent";
    let race = "late: {type: sleep, for: 10s}, \
        end: {type: noop, after: [last, late], trigger_rule: any_success, cancel_others: true}";
    for (steps, second) in [
        ("last: {WAIT, for_each: [1, 2], concurrency: 1}".to_owned(), "paid"),
        (format!("a: {{WAIT}}, b: {{type: noop, after: a}}, last: {{{sent}, after: b}}"), "sent"),
        (format!("a: {{type: sleep, for: 5s}}, last: {{{sent}, after: a}}"), "sent"),
    ] {
        for text in
            [format!("timeout: 10s\nsteps: {{{steps}}}"), format!("steps: {{{steps}, {race}}}")]
        {
            for (delay, is_in_time) in [(8_000, true), (10_000, false)] {
                let (mut host, mut feed) = (start(&text), Feed::default());
                feed.deliver(&mut host);
                feed.publish(host.skip(1_000), "paid", json!({}));
                feed.publish(host.skip(delay), second, json!({})).deliver(host.skip(60_000));
                assert_eq!(host.state("last") == "completed", is_in_time, "{text}");
                assert!(!is_in_time || host.status() == RunStatus::Completed, "{text}");
                host.assert_replays(0);
            }
        }
    }
}

#[test]
fn waits_for_different_types_share_a_selector() {
    let host = start(
        "steps: {paid: {type: wait_for_event, source: shop, event: 'com.shop.{{ item }}.paid', for_each: [a, b], concurrency: 2}}",
    );
    let watches = Vec::from_iter(host.run.watches().into_values());
    assert_eq!((watches.len(), &watches[0].selector), (2, &watches[1].selector));
}

#[test]
fn a_source_may_hold_no_masked_value_and_no_error_quotes_one() {
    let wait = |settings: &str| {
        let mut host = start(&format!(
            "steps: {{make: {{CALL, sensitive: true}}, paid: {{type: wait_for_event, after: make, {settings}}}}}"
        ));
        host.answer_with("make", reply(200, r#"{"id": "customer_8841207"}"#));
        host
    };
    let host = wait("source: '{{ steps.make.body.id }}', event: com.shop.paid");
    assert_eq!(host.failure(""), "node_config_invalid expression");
    let host = wait("source: '{{ steps.make.body.id | reveal }}', event: com.shop.paid");
    assert_eq!(host.run.watches().len(), 1);

    let mut host = wait("source: shop, event: 'com.shop.{{ steps.make.body.id }}'");
    Feed::default().publish(&host, "customer_8841207", json!({})).deliver(&mut host);
    assert_eq!(host.status(), RunStatus::Completed);
    assert!(host.log.iter().all(|record| !record.payload.contains("8841207")));

    for settings in ["source: '{{ inputs.id }}', event: a.b", "source: a, event: '{{ inputs.id }}'"]
    {
        let text = format!(
            "cancel_on: {{{settings}}}\ninputs: {{id: {{type: string, default: my secret}}}}\nsteps: {{a: {{CALL}}}}"
        );
        let refusal = Harness::numbered(1, load(&text), RunOptions::default()).err().unwrap();
        assert!(refusal.message.contains("must be") && !refusal.message.contains("secret"));
    }
}
