//! Calls that wait for a slot.

use throughline_engine::run::{DrainPolicy, EffectState};
use throughline_protocol::RunStatus;

use crate::harness::*;

#[test]
fn a_deferred_call_is_made_later_as_the_same_attempt_and_shows_in_no_event() {
    let mut host = Harness::start("steps: {pay: {CALL, json: {run: '{{ run.id }}'}}}");
    let first = host.calls[0].clone();
    host.defer(&["pay"]);
    assert_eq!((host.calling().len(), &*host.state("pay")), (0, "running"));
    assert_eq!(host.history().ledger().unwrap()[0].state, EffectState::Released);
    assert_eq!(host.dispatch(), ["pay"]);
    assert_eq!((host.calls[0].attempt, &host.calls[0].effect), (first.attempt, &first.effect));
    assert_eq!(host.history().ledger().unwrap()[0].state, EffectState::Claimed);
    host.answer("pay", 200);
    assert_eq!(
        host.new_events(),
        "run.started, node.started pay, node.completed pay, run.completed"
    );
    assert_eq!(host.divergences(), 0);
}

#[test]
fn a_crash_leaves_no_doubt_about_a_call_that_was_never_made() {
    let mut host = Harness::start("steps: {pay: {CALL, at_most_once: true}}");
    host.defer(&["pay"]);
    host.recover(vec![]);
    assert_eq!(host.status(), RunStatus::Running);
    assert_eq!(host.dispatch(), ["pay"]);
    host.recover(vec![]);
    assert_eq!(host.status(), RunStatus::WaitingInput);
}

#[test]
fn a_pause_does_not_wait_for_a_deferred_call_nor_let_it_go() {
    let mut host = Harness::start("steps: {pay: {CALL}}");
    host.pause(DrainPolicy::DrainCurrentNode).unwrap();
    host.defer(&["pay"]);
    host.wake();
    assert!(host.new_events().ends_with("run.paused") && host.dispatch().is_empty());
    host.resume().unwrap();
    assert_eq!(host.dispatch(), ["pay"]);
}

#[test]
fn a_cancelled_run_makes_a_deferred_call_only_to_learn_what_an_earlier_attempt_did() {
    const UNDOABLE: &str = "steps: {pay: {CALL, compensate: {CALL}}}";
    let mut unsent = Harness::start(UNDOABLE);
    unsent.defer(&["pay"]);
    unsent.cancel().unwrap();
    assert_eq!((unsent.status(), unsent.dispatch().len()), (RunStatus::Cancelled, 0));

    let mut lost = Harness::start(UNDOABLE);
    lost.recover(vec![]);
    lost.defer(&["pay"]);
    lost.cancel().unwrap();
    assert_eq!(lost.dispatch(), ["pay"]);
    lost.answer("pay", 200);
    assert_eq!(lost.calling(), ["pay:compensate"]);
}

#[test]
fn a_loop_that_has_failed_begins_none_of_its_deferred_passes() {
    let mut host = Harness::start(
        "steps: {s: {CALL, for_each: range(3), concurrency: 3, compensate: {CALL}}}",
    );
    host.defer(&["s:2"]);
    host.answer("s:0", 400);
    assert!(host.dispatch().is_empty());
    host.answer("s:1", 200);
    assert_eq!(host.calling(), ["s:compensate:0"]);
}
