//! The step that tells someone of a wait.

use throughline_protocol::RunStatus;

use crate::harness::*;

const GATE: &str = "steps: {gate: {type: approval, notify: {CALL, body: '{{ link }}', retry: 2}}}";

#[test]
fn notify_runs_when_the_gate_opens_and_its_reply_is_never_shown() {
    let mut host = Harness::start(GATE);
    assert!(host.new_events().ends_with("node.suspended gate, node.started gate:notify"));
    let link = "https://host.test/gate-at-2";
    host.answer_with("gate:notify", reply(503, link));
    host.wake();
    host.answer_with("gate:notify", reply(200, link));
    assert_eq!(host.bodies("gate:notify"), [link; 2]);
    assert_eq!(host.status(), RunStatus::WaitingApproval);
    assert!(!host.served().contains("host.test"));
    host.vote("gate", "ann", "accept").unwrap();
    assert_eq!(host.outputs("").as_object().unwrap().len(), 5);
}

#[test]
fn a_failed_notify_leaves_the_gate_open() {
    let mut host = Harness::start(GATE);
    host.answer("gate:notify", 404);
    assert_eq!((&*host.state("gate:notify"), &*host.states()), ("failed", "suspended"));
    host.vote("gate", "ann", "accept").unwrap();
    assert_eq!(host.status(), RunStatus::Completed);
}

#[test]
fn notify_stops_once_the_gate_is_decided_and_never_runs_for_one_that_does_not_ask() {
    let mut host = Harness::start(GATE);
    host.vote("gate", "ann", "accept").unwrap();
    assert!(host.new_events().ends_with("node.cancelled gate:notify, run.completed"));

    let host = Harness::start(&GATE.replace("notify:", "required_if: false, notify:"));
    assert_eq!((host.status(), host.calls.len()), (RunStatus::Completed, 0));
}
