//! The steps whose effect commits with their record: `publish` and `workflow`.

use std::sync::Arc;

use throughline_engine::run::{
    Attempt, CallResult, ChildRunRequest, ChildRunStart, DrainPolicy, Effect, Input, Run,
    RunOptions,
};
use throughline_json::json;
use throughline_protocol::{EventId, Position, RunId, RunStatus};

use crate::harness::*;

fn id(position: i64, salt: i64) -> String {
    EventId { position: Position(position), salt }.to_string()
}

/// Publishes the events of these steps in one commit, and returns the calls that the run accepted.
fn publish(host: &mut Harness, salts: &[(&str, i64)]) -> Vec<Attempt> {
    let salts = salts.iter().map(|(step, salt)| (host.attempt(step), *salt)).collect();
    let decision = host.run.publish(&salts, host.now);
    let accepted = decision.atomic_calls.clone();
    host.commit(decision).unwrap();
    accepted
}

fn complete_publishes(host: &mut Harness, last: i64) {
    let decision = host.run.complete_publishes(Position(last), host.now);
    host.commit(decision).unwrap();
}

#[test]
fn a_publish_step_completes_with_the_position_that_its_commit_gave() {
    let mut host = Harness::start(
        "steps:
  tell: {type: publish, event: {source: shop, type: order.paid}}
  next: {CALL, after: tell, body: '{{ steps.tell.id }}'}",
    );
    assert_eq!(publish(&mut host, &[("tell", 7)]), [host.attempt("tell")]);
    assert!(host.run.awaits_event_ids() && host.run.calls_in_flight().next().is_none());
    assert_eq!((&*host.state("tell"), host.calls_of("next").len()), ("running", 0));

    complete_publishes(&mut host, 99);
    host.recover(Vec::new());
    assert!(!host.run.awaits_event_ids());
    assert_eq!((host.calls_of("tell").len(), host.bodies("next")), (1, vec![&*id(99, 7)]));
    host.answer("next", 200);
    host.assert_replays(0);
}

#[test]
fn events_that_commit_together_take_their_positions_in_the_order_of_the_accepted_calls() {
    let mut host = Harness::start(
        "steps:
  each: {type: publish, for_each: [a, b], concurrency: 2, event: {source: shop, type: order.paid}}
  tell: {type: publish, event: {source: shop, type: order.paid}}",
    );
    let accepted = publish(&mut host, &[("tell", 9), ("each:1", 8), ("each:0", 7)]);
    assert_eq!(accepted, ["each:0", "each:1", "tell"].map(|step| host.attempt(step)));
    complete_publishes(&mut host, 52);
    host.tick();
    assert_eq!(host.outputs("each")["results"], json!([{"id": id(50, 7)}, {"id": id(51, 8)}]));
    assert_eq!(host.outputs("tell"), json!({"id": id(52, 9)}));
    host.assert_replays(0);
}

#[test]
fn an_event_is_not_published_by_a_run_whose_time_is_up() {
    let mut host = Harness::start(
        "timeout: 1s\nsteps: {tell: {type: publish, event: {source: shop, type: order.paid}}}",
    );
    assert_eq!(publish(host.skip(2_000), &[("tell", 7)]), []);
}

pub fn child_id(key: i64) -> RunId {
    RunId { tenant: "acme".into(), key, salt: 0 }
}

impl Harness {
    /// Answers the step's request for a child with the run `key`.
    pub fn start_child(&mut self, step: &str, key: i64) -> ChildRunRequest {
        let Effect::Child(request) = self.calls_of(step)[0].effect.clone() else {
            panic!("no child")
        };
        self.end_call(step, Ok(CallResult::Child(ChildRunStart::New(child_id(key)))));
        *request
    }

    /// Runs a child run of pure steps to its end, and delivers its report to the parent twice.
    fn run_child(&mut self, key: i64, request: &ChildRunRequest, text: &str) {
        let (mut child, _) =
            Run::start_child(child_id(key), Arc::new(load(text).plan), request, self.now).unwrap();
        child.decide(&Input::Tick, self.now);
        let (messages, done) = child.outbox();
        let [(parent, report)] = &messages[..] else { panic!("{messages:?}") };
        assert_eq!(parent, self.run.id());
        (0..2).for_each(|_| self.decide(report.clone()).unwrap());
        child.decide(&done, self.now);
        assert!(!child.has_outbox_messages());
    }

    fn children_to_cancel(&self) -> Vec<i64> {
        let cancels = self
            .run
            .outbox()
            .0
            .into_iter()
            .filter(|(_, input)| matches!(input, Input::Cancel { .. }));
        cancels.map(|(child, _)| child.key).collect()
    }
}

#[test]
fn a_waiting_parent_has_no_call_and_starts_no_second_child_after_a_pause_or_a_crash() {
    let mut parent =
        Harness::start("steps: {sub: {type: workflow, workflow: child, on_child_failure: absorb}}");
    let request = parent.start_child("sub", 10);
    assert_eq!((parent.calling(), parent.wake_at), (vec![], None));
    parent.pause(DrainPolicy::Immediate).unwrap();
    parent.recover(Vec::new());
    parent.resume().unwrap();
    parent.run_child(10, &request, "steps: {no: {type: fail, message: Sold out}}");
    let outputs = parent.outputs("sub");
    assert_eq!(
        (&outputs["childStatus"], &outputs["childError"]["message"]),
        (&json!("failed"), &json!("Sold out"))
    );
    assert_eq!((parent.status(), parent.calls.len()), (RunStatus::Completed, 1));
    parent.assert_replays(0);
}

#[test]
fn mappings_copy_what_is_set_and_change_no_request_that_is_under_way() {
    let text = "
inputs: {state: string}
steps:
  sub: {type: workflow, workflow: child}
  beside: {CALL, body: '{{ inputs.state }}'}
  later: {CALL, after: sub, body: '{{ inputs.state }}'}";
    let workflow = load_edited(text, |definition| {
        let config = &mut definition["nodes"][0]["config"];
        config["inputMapping"] = json!({"before": "state", "colour": "unset"});
        config["outputMapping"] = json!({"state": "colour", "echo": "seen", "never": "unset"});
    });
    let mut parent = Harness::of(workflow, with_inputs(json!({"state": "old"})));
    let request = parent.start_child("sub", 10);
    assert_eq!(json!(request.inputs), json!({"before": "old"}));
    let child = "
inputs: {before: string, colour: {type: string, default: red}}
steps: {only: {type: set, values: {seen: '{{ inputs.before }}'}}}";
    parent.run_child(10, &request, child);
    assert_eq!(parent.snapshot()["variables"], json!({"state": "red", "echo": "old"}));
    parent.recover(Vec::new());
    assert_eq!((parent.bodies("beside"), parent.bodies("later")), (vec!["old"; 2], vec!["red"; 2]));
}

#[test]
fn a_child_is_cancelled_whenever_its_step_stops_waiting() {
    let text = "
steps:
  each: {type: workflow, workflow: child, for_each: [a, b, c], concurrency: 3}
  slow: {type: workflow, workflow: child, timeout: 1s}
  kept: {type: workflow, workflow: child, propagate_cancellation: false}
  last: {type: workflow, workflow: child}
  net: {type: noop, after: [each, slow], trigger_rule: all_complete}";
    let mut parent = Harness::of(load(text), RunOptions::default());
    let steps = ["each:0", "each:1", "each:2", "slow", "kept", "last"];
    let requests = Vec::from_iter(
        steps.into_iter().zip(10..).map(|(step, key)| parent.start_child(step, key)),
    );

    parent.run_child(11, &requests[1], "steps: {no: {type: fail}}");
    assert_eq!(parent.children_to_cancel(), [10, 12]);
    let (_, first_are_done) = parent.run.outbox();
    assert_eq!((parent.wake(), &*parent.failure("slow")), (1_000, "run_timeout timeout"));
    parent.decide(first_are_done).unwrap();
    parent.cancel().unwrap();
    parent.recover(Vec::new());
    assert_eq!(parent.children_to_cancel(), [13, 15]);
    assert!(!parent.replay(0).run.has_outbox_messages());
}
