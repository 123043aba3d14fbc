//! Calls that are never sent again unasked.

use throughline_engine::run::{DrainPolicy, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, Failure, RunStatus};

use crate::trial::*;

const WIRE: &str = "steps: {wire: {CALL, at_most_once: true, timeout: 1s}}";

fn say(trial: &mut Trial, outcome: &str, body: Value) -> Result<(), ErrorCode> {
    let answers = json!([{"id": "outcome", "answer": outcome}, {"id": "body", "answer": body}]);
    trial.resolve("wire", "ann", json!({"answers": answers}))
}

fn crashed() -> Trial {
    let mut trial = Trial::start(WIRE);
    trial.recover(Vec::new());
    trial.recover(Vec::new());
    assert_eq!((trial.status(), trial.calls.len()), (RunStatus::WaitingInput, 1));
    assert_eq!(trial.wake_at, None);
    trial
}

#[test]
fn after_a_crash_a_person_says_what_happened() {
    for body in [json!({"id": 7}), json!(r#"{"id": 7}"#)] {
        let mut trial = crashed();
        assert_eq!(say(&mut trial, "maybe", Value::Null), Err(ErrorCode::ValidationError));
        say(&mut trial, "succeeded", body).unwrap();
        assert_eq!(trial.outputs(""), json!({"status": null, "headers": {}, "body": {"id": 7}}));
    }
    let mut trial = crashed();
    say(&mut trial, "failed", Value::Null).unwrap();
    assert_eq!(trial.failure(""), "upstream_unavailable declared-failed");

    let mut trial = crashed();
    say(&mut trial, "resend", Value::Null).unwrap();
    assert_eq!(say(&mut trial, "resend", Value::Null), Err(ErrorCode::InterruptAlreadyResolved));
    trial.answer("wire", 200);
    assert_eq!((trial.status(), trial.calls.len()), (RunStatus::Completed, 2));
}

#[test]
fn only_a_call_that_was_plainly_turned_away_is_retried() {
    let by_status = [(429, "retrying"), (408, "retrying"), (500, "suspended"), (402, "failed")];
    for (status, state) in by_status {
        let mut trial = Trial::start(WIRE);
        trial.answer("wire", status);
        assert_eq!(trial.states(), state, "{status}");
    }
    for (reason, state) in [("dns", "retrying"), ("timeout", "suspended"), ("connect", "suspended")]
    {
        let mut trial = Trial::start(WIRE);
        trial.end_call("wire", Err(Failure::transient(ErrorCode::UpstreamUnavailable, reason, "")));
        assert_eq!(trial.states(), state, "{reason}");
    }
}

#[test]
fn a_pause_does_not_cut_it_short() {
    let mut trial = Trial::start(WIRE);
    trial.pause(DrainPolicy::Immediate).unwrap();
    trial.answer("wire", 200);
    trial.resume().unwrap();
    assert_eq!((trial.status(), trial.calls.len()), (RunStatus::Completed, 1));
}

#[test]
fn a_paused_run_takes_the_answer_after_its_time_limit() {
    let mut trial =
        Trial::start("{timeout: 1s, steps: {wire: {CALL, at_most_once: true}, mail: {CALL}}}");
    trial.pause(DrainPolicy::DrainCurrentNode).unwrap();
    trial.recover(Vec::new());
    say(trial.skip(60_000), "succeeded", Value::Null).unwrap();
    assert_eq!((trial.status(), trial.state("wire").as_str()), (RunStatus::Paused, "completed"));
    trial.resume().unwrap();
    assert_eq!(trial.failure(""), "run_timeout run-duration");
}

#[test]
fn the_question_outlasts_the_time_limit_only_if_the_call_would_then_be_undone() {
    let text = "{timeout: 1s, steps: {wire: {CALL, at_most_once: true, compensate: {type: noop}}}}";
    let undone_only_on_failure = load_edited(text, |definition| {
        definition["settings"]["compensation"] = json!({"triggers": ["node-failure"]});
    });
    for (workflow, outlasts) in [(load(text), true), (undone_only_on_failure, false)] {
        let mut trial = Trial::of(workflow, RunOptions::default());
        trial.recover(Vec::new());
        trial.skip(60_000);
        assert_eq!(trial.run.find_interrupt("wire", None, trial.now).is_ok(), outlasts);
        assert_eq!(say(&mut trial, "succeeded", Value::Null).is_ok(), outlasts);
        assert_eq!(trial.failure(""), "run_timeout run-duration");
        assert_eq!(trial.run.compensation()["status"] == "completed", outlasts);
    }
}
