//! Calls that wait for a slot.

use throughline_engine::run::{DrainPolicy, EffectState};
use throughline_protocol::RunStatus;

use crate::trial::*;

#[test]
fn a_deferred_call_is_made_later_as_the_same_attempt_and_shows_in_no_event() {
    let mut trial = Trial::start("steps: {pay: {CALL, json: {run: '{{ run.id }}'}}}");
    let first = trial.calls[0].clone();
    trial.defer(&["pay"]);
    assert_eq!((trial.calling().len(), &*trial.state("pay")), (0, "running"));
    assert_eq!(trial.history().ledger().unwrap()[0].state, EffectState::Released);
    assert_eq!(trial.dispatch(), ["pay"]);
    assert_eq!((trial.calls[0].attempt, &trial.calls[0].effect), (first.attempt, &first.effect));
    assert_eq!(trial.history().ledger().unwrap()[0].state, EffectState::Claimed);
    trial.answer("pay", 200);
    assert_eq!(trial.news(), "run.started, node.started pay, node.completed pay, run.completed");
    assert_eq!(trial.divergences(), 0);
}

#[test]
fn a_crash_leaves_no_doubt_about_a_call_that_was_never_made() {
    let mut trial = Trial::start("steps: {pay: {CALL, at_most_once: true}}");
    trial.defer(&["pay"]);
    trial.recover(vec![]);
    assert_eq!(trial.status(), RunStatus::Running);
    assert_eq!(trial.dispatch(), ["pay"]);
    trial.recover(vec![]);
    assert_eq!(trial.status(), RunStatus::WaitingInput);
}

#[test]
fn a_pause_does_not_wait_for_a_deferred_call_nor_let_it_go() {
    let mut trial = Trial::start("steps: {pay: {CALL}}");
    trial.pause(DrainPolicy::DrainCurrentNode).unwrap();
    trial.defer(&["pay"]);
    trial.wake();
    assert!(trial.news().ends_with("run.paused") && trial.dispatch().is_empty());
    trial.resume().unwrap();
    assert_eq!(trial.dispatch(), ["pay"]);
}

#[test]
fn a_cancelled_run_makes_a_deferred_call_only_to_learn_what_an_earlier_attempt_did() {
    const UNDOABLE: &str = "steps: {pay: {CALL, compensate: {CALL}}}";
    let mut unsent = Trial::start(UNDOABLE);
    unsent.defer(&["pay"]);
    unsent.cancel().unwrap();
    assert_eq!((unsent.status(), unsent.dispatch().len()), (RunStatus::Cancelled, 0));

    let mut lost = Trial::start(UNDOABLE);
    lost.recover(vec![]);
    lost.defer(&["pay"]);
    lost.cancel().unwrap();
    assert_eq!(lost.dispatch(), ["pay"]);
    lost.answer("pay", 200);
    assert_eq!(lost.calling(), ["pay:compensate"]);
}

#[test]
fn a_loop_that_has_failed_begins_none_of_its_deferred_passes() {
    let mut trial =
        Trial::start("steps: {s: {CALL, for_each: range(3), concurrency: 3, compensate: {CALL}}}");
    trial.defer(&["s:2"]);
    trial.answer("s:0", 400);
    assert!(trial.dispatch().is_empty());
    trial.answer("s:1", 200);
    assert_eq!(trial.calling(), ["s:compensate:0"]);
}
