//! Calls that are never sent again unasked.

use throughline_engine::run::{DrainPolicy, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, Failure, RunStatus};

use crate::harness::*;

const WIRE: &str = "steps: {wire: {CALL, at_most_once: true, timeout: 1s}}";

fn say(host: &mut Harness, outcome: &str, body: Value) -> Result<(), ErrorCode> {
    let answers = json!([{"id": "outcome", "answer": outcome}, {"id": "body", "answer": body}]);
    host.resolve("wire", "ann", json!({"answers": answers}))
}

fn crashed() -> Harness {
    let mut host = Harness::start(WIRE);
    host.recover(Vec::new());
    host.recover(Vec::new());
    assert_eq!((host.status(), host.calls.len()), (RunStatus::WaitingInput, 1));
    assert_eq!(host.wake_at, None);
    host
}

#[test]
fn after_a_crash_a_person_says_what_happened() {
    for body in [json!({"id": 7}), json!(r#"{"id": 7}"#)] {
        let mut host = crashed();
        assert_eq!(say(&mut host, "maybe", Value::Null), Err(ErrorCode::ValidationError));
        say(&mut host, "succeeded", body).unwrap();
        assert_eq!(
            host.outputs(""),
            json!({"status": null, "headers": {}, "body": {"id": 7}, "links": {}})
        );
    }
    let mut host = crashed();
    say(&mut host, "failed", Value::Null).unwrap();
    assert_eq!(host.failure(""), "upstream_unavailable declared-failed");

    let mut host = crashed();
    say(&mut host, "resend", Value::Null).unwrap();
    assert_eq!(say(&mut host, "resend", Value::Null), Err(ErrorCode::InterruptAlreadyResolved));
    host.answer("wire", 200);
    assert_eq!((host.status(), host.calls.len()), (RunStatus::Completed, 2));
}

#[test]
fn only_a_call_that_was_plainly_turned_away_is_retried() {
    let by_status = [(429, "retrying"), (408, "retrying"), (500, "suspended"), (402, "failed")];
    for (status, state) in by_status {
        let mut host = Harness::start(WIRE);
        host.answer("wire", status);
        assert_eq!(host.states(), state, "{status}");
    }
    for (reason, state) in [("dns", "retrying"), ("timeout", "suspended"), ("connect", "suspended")]
    {
        let mut host = Harness::start(WIRE);
        host.end_call("wire", Err(Failure::transient(ErrorCode::UpstreamUnavailable, reason, "")));
        assert_eq!(host.states(), state, "{reason}");
    }
}

#[test]
fn a_pause_does_not_interrupt_an_at_most_once_call() {
    let mut host = Harness::start(WIRE);
    host.pause(DrainPolicy::Immediate).unwrap();
    host.answer("wire", 200);
    host.resume().unwrap();
    assert_eq!((host.status(), host.calls.len()), (RunStatus::Completed, 1));
}

#[test]
fn a_paused_run_takes_the_answer_after_its_time_limit() {
    let mut host =
        Harness::start("{timeout: 1s, steps: {wire: {CALL, at_most_once: true}, mail: {CALL}}}");
    host.pause(DrainPolicy::DrainCurrentNode).unwrap();
    host.recover(Vec::new());
    say(host.skip(60_000), "succeeded", Value::Null).unwrap();
    assert_eq!((host.status(), host.state("wire").as_str()), (RunStatus::Paused, "completed"));
    host.resume().unwrap();
    assert_eq!(host.failure(""), "run_timeout run-duration");
}

#[test]
fn the_question_outlasts_the_time_limit_only_if_the_call_would_then_be_undone() {
    let text = "{timeout: 1s, steps: {wire: {CALL, at_most_once: true, compensate: {type: noop}}}}";
    let undone_only_on_failure = load_edited(text, |definition| {
        definition["settings"]["compensation"] = json!({"triggers": ["node-failure"]});
    });
    for (workflow, outlasts) in [(load(text), true), (undone_only_on_failure, false)] {
        let mut host = Harness::of(workflow, RunOptions::default());
        host.recover(Vec::new());
        host.skip(60_000);
        assert_eq!(host.run.find_interrupt("wire", None, host.now).is_ok(), outlasts);
        assert_eq!(say(&mut host, "succeeded", Value::Null).is_ok(), outlasts);
        assert_eq!(host.failure(""), "run_timeout run-duration");
        assert_eq!(json!(host.run.compensation())["status"] == "completed", outlasts);
    }
}
