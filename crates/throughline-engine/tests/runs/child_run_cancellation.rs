//! Compensating a `workflow` step whose child run failed or had to be cancelled.

use std::sync::Arc;

use throughline_engine::run::{Attempt, CallResult, ChildRunStart, Effect, Input, Run};
use throughline_engine::steps::Reply;
use throughline_json::json;
use throughline_protocol::{RunId, RunStatus};

use crate::harness::*;

const BOOK: &str = "type: workflow, workflow: child, compensate: {CALL}";
const PAYS: &str = "steps: {pay: {CALL, method: POST, retry: 1}, more: {CALL, after: pay}}";
const UNDOES: &str = "steps: {pay: {CALL, compensate: {type: noop}}, more: {CALL, after: pay}}";

struct Child(Run);

impl Child {
    fn of(parent: &mut Harness, step: &str, text: &str) -> Self {
        let Effect::Child(request) = parent.calls_of(step)[0].effect.clone() else { panic!() };
        let id = RunId { key: 10 + parent.log.len() as i64, ..parent.run.id().clone() };
        parent.end_call(step, Ok(CallResult::Child(ChildRunStart::New(id.clone()))));
        let (mut run, _) =
            Run::start_child(id, Arc::new(load(text).plan), &request, parent.now).unwrap();
        run.decide(&Input::Tick, parent.now);
        Self(run)
    }

    /// Answers the child run's calls with these statuses, in order.
    fn answered_with(mut self, statuses: &[u16]) -> Self {
        for status in statuses {
            let attempt: Attempt = self.0.calls_in_flight().next().unwrap();
            let result = Ok(CallResult::Executed(Reply::Http(reply(*status, "{}"))));
            self.0.decide(&Input::CallEnded { attempt, result }, START.parse().unwrap());
        }
        self
    }

    /// Delivers each run's outbox to the other, twice.
    fn exchange(&mut self, parent: &mut Harness) {
        for _ in 0..2 {
            for (to, input) in parent.run.outbox().0 {
                if to == *self.0.id() {
                    self.0.decide(&input, parent.now);
                }
            }
            for (_, report) in self.0.outbox().0 {
                if !parent.status().is_terminal() {
                    parent.decide(report).unwrap();
                }
            }
        }
    }
}

fn booking(keys: &str) -> Harness {
    Harness::start(&format!("steps: {{book: {{{BOOK}, {keys}}}, no: {{type: fail, after: book}}}}"))
}

#[test]
fn a_child_that_failed_is_undone_by_what_it_left_behind() {
    let only_reads = "steps: {look: {CALL}, pay: {CALL, after: look, method: POST}}";
    let undoes_half = "steps: {hold: {CALL, compensate: {type: noop}}, pay: {CALL, after: hold, body: x, retry: 1}}";
    for (text, statuses, compensation_status_json) in [
        (PAYS, &[504][..], "running"),
        (PAYS, &[200, 400], "running"),
        (PAYS, &[402], "none"),
        (only_reads, &[200, 402], "none"),
        (UNDOES, &[200, 400], "none"),
        (undoes_half, &[200, 504], "partial"),
    ] {
        for keys in ["", "on_child_failure: absorb"] {
            let mut parent = booking(keys);
            Child::of(&mut parent, "book", text).answered_with(statuses).exchange(&mut parent);
            assert_eq!(
                parent.compensation_status_json(),
                compensation_status_json,
                "{text} {statuses:?} {keys}"
            );
            assert_eq!(
                parent.calls_of("book:compensate").len(),
                usize::from(compensation_status_json == "running")
            );
        }
    }
}

#[test]
fn a_cancelled_parent_waits_to_hear_what_its_child_has_done() {
    for (text, statuses, compensation_status_json) in [
        (PAYS, &[200, 200][..], "running"),
        (PAYS, &[], "running"),
        (UNDOES, &[200], "none"),
        ("steps: {ask: {type: approval}}", &[], "none"),
    ] {
        let mut parent = booking("");
        let mut child = Child::of(&mut parent, "book", text).answered_with(statuses);
        parent.cancel().unwrap();
        parent.recover(Vec::new());
        assert_eq!((parent.status(), parent.calling()), (RunStatus::Cancelling, vec![]));
        child.exchange(&mut parent);
        assert_eq!(
            parent.compensation_status_json(),
            compensation_status_json,
            "{text} {statuses:?}"
        );
        if compensation_status_json == "running" {
            parent.answer("book:compensate", 200);
        }
        assert_eq!(parent.status(), RunStatus::Cancelled);
        parent.assert_replays(0);
    }
}

#[test]
fn a_child_that_an_ancestor_has_cancelled_already_still_reports() {
    let mut parent = booking("");
    let mut child = Child::of(&mut parent, "book", PAYS);
    child.0.decide(&Input::AncestorEnded, parent.now);
    assert!(!child.0.has_outbox_messages());
    parent.cancel().unwrap();
    child.exchange(&mut parent);
    assert_eq!(parent.calling(), ["book:compensate"]);
}

#[test]
fn a_step_that_times_out_fails_once_its_child_has_ended() {
    let mut parent = booking("timeout: 1s");
    let mut child = Child::of(&mut parent, "book", PAYS);
    parent.wake();
    assert_eq!((parent.state("book").as_str(), parent.wake_at), ("running", None));
    child.exchange(&mut parent);
    assert_eq!(parent.failure("book"), "run_timeout timeout");
    assert_eq!(parent.calling(), ["book:compensate"]);
}

#[test]
fn a_failed_pass_cancels_and_awaits_the_child_runs_of_the_others() {
    let mut parent = booking("for_each: [a, b, c], concurrency: 3");
    let mut declined = Child::of(&mut parent, "book:0", PAYS).answered_with(&[402]);
    let mut paid = Child::of(&mut parent, "book:1", PAYS).answered_with(&[200]);
    let mut idle = Child::of(&mut parent, "book:2", "steps: {ask: {type: approval}}");
    for child in [&mut declined, &mut paid, &mut idle] {
        child.exchange(&mut parent);
    }
    assert_eq!(parent.payload("loop", "book:compensate")["items"], json!([1]));
    parent.answer("book:compensate:0", 200);
    assert_eq!(
        (parent.status(), parent.compensation_status_json()),
        (RunStatus::Failed, json!("completed"))
    );
}

#[test]
fn a_child_that_is_left_to_go_on_is_named_as_not_undone() {
    let mut parent = booking("propagate_cancellation: false");
    Child::of(&mut parent, "book", PAYS);
    parent.cancel().unwrap();
    assert_eq!(
        (parent.status(), parent.compensation_status_json()),
        (RunStatus::Cancelled, json!("partial"))
    );
    assert_eq!(parent.failure("book:compensate"), "run_state_conflict child-unsettled");
}

#[test]
fn a_child_that_loses_a_race_is_cancelled_and_undoes_its_own_steps() {
    for (keys, is_awaited) in [("type: workflow, workflow: child", false), (BOOK, true)] {
        let mut parent = Harness::start(&format!(
            "steps: {{book: {{{keys}}}, won: {{CALL}}, join: {{CALL, after: [book, won], {}}}}}",
            crate::races::JOIN
        ));
        let mut child = Child::of(&mut parent, "book", UNDOES).answered_with(&[200]);
        parent.answer("won", 200);
        assert_eq!(parent.calling().is_empty(), is_awaited);
        child.exchange(&mut parent);
        assert_eq!(child.0.status(), RunStatus::Cancelled);
        assert_eq!(json!(child.0.compensation())["status"], "completed");
        assert_eq!((parent.state("book"), parent.calling().len()), ("cancelled".into(), 1));
    }
}
