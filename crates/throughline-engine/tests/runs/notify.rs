//! The step that tells someone of a wait.

use throughline_protocol::RunStatus;

use crate::trial::*;

const GATE: &str = "steps: {gate: {type: approval, notify: {CALL, body: '{{ link }}', retry: 2}}}";

#[test]
fn it_runs_when_the_gate_opens_and_its_reply_is_never_shown() {
    let mut trial = Trial::start(GATE);
    assert!(trial.news().ends_with("node.suspended gate, node.started gate:notify"));
    let link = "https://host.test/gate-at-2";
    trial.answer_with("gate:notify", reply(503, link));
    trial.wake();
    trial.answer_with("gate:notify", reply(200, link));
    assert_eq!(trial.bodies("gate:notify"), [link; 2]);
    assert_eq!(trial.status(), RunStatus::WaitingApproval);
    assert!(!trial.served().contains("host.test"));
    trial.vote("gate", "ann", "accept").unwrap();
    assert_eq!(trial.outputs("").as_object().unwrap().len(), 5);
}

#[test]
fn its_failure_leaves_the_gate_open() {
    let mut trial = Trial::start(GATE);
    trial.answer("gate:notify", 404);
    assert_eq!((&*trial.state("gate:notify"), &*trial.states()), ("failed", "suspended"));
    trial.vote("gate", "ann", "accept").unwrap();
    assert_eq!(trial.status(), RunStatus::Completed);
}

#[test]
fn it_stops_once_the_gate_is_decided_and_never_runs_for_one_that_does_not_ask() {
    let mut trial = Trial::start(GATE);
    trial.vote("gate", "ann", "accept").unwrap();
    assert!(trial.news().ends_with("node.cancelled gate:notify, run.completed"));

    let trial = Trial::start(&GATE.replace("notify:", "required_if: false, notify:"));
    assert_eq!((trial.status(), trial.calls.len()), (RunStatus::Completed, 0));
}
