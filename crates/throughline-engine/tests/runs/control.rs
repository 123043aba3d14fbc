//! Cancel, pause, resume and recovery.

use throughline_engine::run::DrainPolicy::{DrainCurrentNode, Immediate};
use throughline_engine::run::Input;
use throughline_json::json;
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

fn paying() -> Harness {
    let mut host = Harness::start("steps: {pay: {CALL}, mail: {CALL, after: pay}}");
    host.new_events();
    host
}

#[test]
fn a_cancel_closes_every_active_step_and_nothing_moves_the_run_again() {
    let mut host = Harness::start(
        "steps: {pay: {CALL}, gate: {type: approval}, last: {type: noop, after: pay}}",
    );
    host.new_events();
    host.cancel().unwrap();
    assert_eq!(host.new_events(), "node.cancelled pay, node.cancelled gate, run.cancelled");

    host.answer("pay", 200);
    host.recover(vec![]);
    assert_eq!(host.vote("gate", "ann", "accept"), Err(ErrorCode::InterruptAlreadyResolved));
    for refused in [host.cancel(), host.pause(Immediate), host.resume()] {
        assert_eq!(refused, Err(ErrorCode::RunTerminal));
    }
    assert_eq!((&*host.new_events(), &*host.states()), ("", "cancelled cancelled pending"));
}

#[test]
fn a_draining_pause_lets_the_call_finish_and_starts_nothing_more() {
    let mut host = paying();
    host.pause(DrainCurrentNode).unwrap();
    assert_eq!((&*host.new_events(), host.status()), ("", RunStatus::Paused));
    host.answer("pay", 200);
    assert_eq!(host.new_events(), "node.completed pay, run.paused");
    assert_eq!(host.payload("run.paused", ""), json!({"drainPolicy": "drain-current-node"}));
    host.resume().unwrap();
    assert_eq!(host.new_events(), "run.resumed, node.started mail");
}

#[test]
fn a_resume_during_the_drain_logs_both_events_and_keeps_the_call() {
    let mut host = paying();
    host.pause(DrainCurrentNode).unwrap();
    host.resume().unwrap();
    assert_eq!(host.new_events(), "run.paused, run.resumed");
    assert!(host.run.calls_in_flight().eq([host.calls[0].attempt]));
}

#[test]
fn an_immediate_pause_interrupts_the_attempt_and_a_resume_starts_another_at_no_cost_in_retries() {
    let mut host = Harness::start("steps: {pay: {CALL, retry: 2}}");
    host.new_events();
    host.pause(Immediate).unwrap();
    let cut =
        json!({"drainPolicy": "immediate", "interruptedNodeId": "pay", "interruptedAttempt": 1});
    assert_eq!(host.payload("run.paused", ""), cut);
    host.answer("pay", 200);
    host.resume().unwrap();
    host.answer("pay", 503);
    assert_eq!(host.new_events(), "run.paused, run.resumed, node.started pay, node.retried pay");
}

#[test]
fn only_a_running_run_pauses_and_only_a_paused_one_resumes() {
    let conflict = Err(ErrorCode::RunStateConflict);
    for policy in [DrainCurrentNode, Immediate] {
        assert_eq!(Harness::start("steps: {gate: {type: approval}}").pause(policy), conflict);
        let mut host = paying();
        assert_eq!(host.resume(), conflict);
        host.pause(policy).unwrap();
        let refusal = host.decide(Input::Pause { reason: None, policy: Immediate }).unwrap_err();
        assert_eq!(refusal.details.unwrap()["runStatus"], "paused");
        host.cancel().unwrap();
        assert_eq!(host.status(), RunStatus::Cancelled);
    }
}

#[test]
fn a_pause_does_not_lengthen_a_sleep() {
    for policy in [DrainCurrentNode, Immediate] {
        let mut host = Harness::start("steps: {nap: {type: sleep, for: 10s}}");
        host.skip(1_000).pause(policy).unwrap();
        assert!(host.new_events().ends_with("run.paused"));
        host.skip(2_000).resume().unwrap();
        assert_eq!((host.wake(), host.status()), (7_000, RunStatus::Completed));
    }
}

#[test]
fn a_retry_waits_for_the_resume() {
    let mut host = paying();
    host.answer("pay", 503);
    host.pause(DrainCurrentNode).unwrap();
    host.skip(60_000).tick();
    assert_eq!((host.wake_at, host.calls.len()), (None, 1));
    host.resume().unwrap();
    assert_eq!(host.calls.len(), 2);
}

#[test]
fn neither_a_failure_nor_a_timeout_ends_a_run_until_it_is_resumed() {
    for (status, failure) in [(404, "upstream_unavailable"), (200, "run_timeout")] {
        let mut host =
            Harness::start("{timeout: 1s, steps: {pay: {CALL}, mail: {CALL, after: pay}}}");
        host.pause(DrainCurrentNode).unwrap();
        host.answer("pay", status);
        host.skip(60_000).tick();
        assert_eq!(host.status(), RunStatus::Paused);
        host.resume().unwrap();
        assert!(host.failure("").starts_with(failure));
        assert_eq!(host.state("mail"), "pending");
    }
}

#[test]
fn recovery_shows_in_the_log_and_repeats_only_the_calls_that_were_lost() {
    let mut host = Harness::start(
        "steps: {lost: {CALL, retry: 1}, alive: {CALL}, done: {CALL}, gate: {type: approval}}",
    );
    host.answer("done", 200);
    host.new_events();
    host.recover(vec![host.attempt("alive")]);
    assert_eq!(host.new_events(), "workflow.restored, node.started lost");
    assert_eq!(host.states(), "running running completed suspended");
}

#[test]
fn a_crash_during_the_drain_completes_the_pause() {
    let mut host = paying();
    host.pause(DrainCurrentNode).unwrap();
    host.recover(vec![]);
    assert_eq!(host.new_events(), "workflow.restored, run.paused");
    host.resume().unwrap();
    assert_eq!(host.new_events(), "run.resumed, node.started pay");
}
