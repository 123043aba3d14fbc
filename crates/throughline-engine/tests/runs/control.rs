//! Cancel, pause, resume and recovery.

use throughline_engine::run::DrainPolicy::{DrainCurrentNode, Immediate};
use throughline_engine::run::Input;
use throughline_json::json;
use throughline_protocol::{ErrorCode, RunStatus};

use crate::trial::*;

fn paying() -> Trial {
    let mut trial = Trial::start("steps: {pay: {CALL}, mail: {CALL, after: pay}}");
    trial.news();
    trial
}

#[test]
fn a_cancel_closes_every_step_under_way_and_nothing_moves_the_run_again() {
    let mut trial = Trial::start(
        "steps: {pay: {CALL}, gate: {type: approval}, last: {type: noop, after: pay}}",
    );
    trial.news();
    trial.cancel().unwrap();
    assert_eq!(trial.news(), "node.cancelled pay, node.cancelled gate, run.cancelled");

    trial.answer("pay", 200);
    trial.recover(vec![]);
    assert_eq!(trial.vote("gate", "ann", "accept"), Err(ErrorCode::InterruptAlreadyResolved));
    for refused in [trial.cancel(), trial.pause(Immediate), trial.resume()] {
        assert_eq!(refused, Err(ErrorCode::RunTerminal));
    }
    assert_eq!((&*trial.news(), &*trial.states()), ("", "cancelled cancelled pending"));
}

#[test]
fn a_draining_pause_lets_the_call_finish_and_starts_nothing_more() {
    let mut trial = paying();
    trial.pause(DrainCurrentNode).unwrap();
    assert_eq!((&*trial.news(), trial.status()), ("", RunStatus::Paused));
    trial.answer("pay", 200);
    assert_eq!(trial.news(), "node.completed pay, run.paused");
    assert_eq!(trial.payload("run.paused", ""), json!({"drainPolicy": "drain-current-node"}));
    trial.resume().unwrap();
    assert_eq!(trial.news(), "run.resumed, node.started mail");
}

#[test]
fn a_resume_during_the_drain_logs_both_events_and_keeps_the_call() {
    let mut trial = paying();
    trial.pause(DrainCurrentNode).unwrap();
    trial.resume().unwrap();
    assert_eq!(trial.news(), "run.paused, run.resumed");
    assert!(trial.run.calls_in_flight().eq([trial.calls[0].attempt]));
}

#[test]
fn an_immediate_pause_cuts_the_attempt_and_a_resume_starts_another_at_no_cost_in_retries() {
    let mut trial = Trial::start("steps: {pay: {CALL, retry: 2}}");
    trial.news();
    trial.pause(Immediate).unwrap();
    let cut =
        json!({"drainPolicy": "immediate", "interruptedNodeId": "pay", "interruptedAttempt": 1});
    assert_eq!(trial.payload("run.paused", ""), cut);
    trial.answer("pay", 200);
    trial.resume().unwrap();
    trial.answer("pay", 503);
    assert_eq!(trial.news(), "run.paused, run.resumed, node.started pay, node.retried pay");
}

#[test]
fn only_a_running_run_pauses_and_only_a_paused_one_resumes() {
    let conflict = Err(ErrorCode::RunStateConflict);
    for policy in [DrainCurrentNode, Immediate] {
        assert_eq!(Trial::start("steps: {gate: {type: approval}}").pause(policy), conflict);
        let mut trial = paying();
        assert_eq!(trial.resume(), conflict);
        trial.pause(policy).unwrap();
        let refusal = trial.decide(Input::Pause { reason: None, policy: Immediate }).unwrap_err();
        assert_eq!(refusal.details.unwrap()["runStatus"], "paused");
        trial.cancel().unwrap();
        assert_eq!(trial.status(), RunStatus::Cancelled);
    }
}

#[test]
fn a_pause_does_not_lengthen_a_sleep() {
    for policy in [DrainCurrentNode, Immediate] {
        let mut trial = Trial::start("steps: {nap: {type: sleep, for: 10s}}");
        trial.skip(1_000).pause(policy).unwrap();
        assert!(trial.news().ends_with("run.paused"));
        trial.skip(2_000).resume().unwrap();
        assert_eq!((trial.wake(), trial.status()), (7_000, RunStatus::Completed));
    }
}

#[test]
fn a_retry_waits_for_the_resume() {
    let mut trial = paying();
    trial.answer("pay", 503);
    trial.pause(DrainCurrentNode).unwrap();
    trial.skip(60_000).tick();
    assert_eq!((trial.wake_at, trial.calls.len()), (None, 1));
    trial.resume().unwrap();
    assert_eq!(trial.calls.len(), 2);
}

#[test]
fn neither_a_failure_nor_a_timeout_ends_a_run_until_it_is_resumed() {
    for (status, failure) in [(404, "upstream_unavailable"), (200, "run_timeout")] {
        let mut trial =
            Trial::start("{timeout: 1s, steps: {pay: {CALL}, mail: {CALL, after: pay}}}");
        trial.pause(DrainCurrentNode).unwrap();
        trial.answer("pay", status);
        trial.skip(60_000).tick();
        assert_eq!(trial.status(), RunStatus::Paused);
        trial.resume().unwrap();
        assert!(trial.failure("").starts_with(failure));
        assert_eq!(trial.state("mail"), "pending");
    }
}

#[test]
fn recovery_shows_in_the_log_and_repeats_only_the_calls_that_were_lost() {
    let mut trial = Trial::start(
        "steps: {lost: {CALL, retry: 1}, alive: {CALL}, done: {CALL}, gate: {type: approval}}",
    );
    trial.answer("done", 200);
    trial.news();
    trial.recover(vec![trial.attempt("alive")]);
    assert_eq!(trial.news(), "workflow.restored, node.started lost");
    assert_eq!(trial.states(), "running running completed suspended");
}

#[test]
fn a_crash_during_the_drain_completes_the_pause() {
    let mut trial = paying();
    trial.pause(DrainCurrentNode).unwrap();
    trial.recover(vec![]);
    assert_eq!(trial.news(), "workflow.restored, run.paused");
    trial.resume().unwrap();
    assert_eq!(trial.news(), "run.resumed, node.started pay");
}
