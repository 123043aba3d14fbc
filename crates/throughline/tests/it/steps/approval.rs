//! The `approval` step.

use crate::support::*;

const EVERY_ACTION: &str =
    "actions: [accept, reject, refine, edit-accept, ask], value: {total: 120}";

/// Starts a run whose one step, `gate`, has these further keys.
fn gate(host: &Host, keys: &str) -> Run {
    host.launch(&format!("steps: {{gate: {{type: approval, title: Pay?, {keys}}}}}"), json!({}))
}

fn status_after(run: &Run, voter: &Client, action: &str) -> Value {
    run.by(voter).decide("gate", action).is(200)["status"].take()
}

#[test]
fn accept_passes_the_value_on_under_the_name_of_the_key() {
    let host = Host::start();
    let run = gate(&host, EVERY_ACTION);
    let asked = run.until("interrupt.requested")["data"].take();
    assert_eq!((text(&asked["title"]), &asked["artifactData"]), ("Pay?", &json!({"total": 120})));
    let decision = json!({
        "action": "accept", "feedback": "fine", "decidedBy": "somebody-else",
        "decidedAt": "2030-01-01T00:00:00Z",
    });
    run.by(&host.person("lead")).resolve("gate", decision).is(200);
    let mut outputs = run.outputs();
    assert_eq!(outputs.as_object_mut().unwrap().remove("votes").unwrap()[0]["by"], "lead");
    let decided = json!({"action": "accept", "decided_by": "lead", "feedback": "fine", "value": {"total": 120}});
    assert_eq!(outputs, decided);
    let resolved = run.until("interrupt.resolved");
    assert_eq!([&resolved["decision"], &resolved["resolvedBy"]["subjectId"]], ["granted", "lead"]);
}

#[test]
fn reject_fails_the_step_for_good() {
    let host = Host::start();
    let run = gate(&host, EVERY_ACTION);
    run.resolve("gate", json!({"action": "reject", "feedback": "too much"})).is(200);
    assert_eq!(run.until("interrupt.resolved")["decision"], "rejected");
    let error = run.until("node.failed")["error"].take();
    assert_eq!((text(&error["code"]), &error["retryable"]), ("approval_rejected", &json!(false)));
    assert_contains(text(&error["message"]), "too much");
    assert_eq!(run.until("run.failed")["failedNodeId"], "gate");
}

#[test]
fn edit_accept_replaces_the_value() {
    let host = Host::start();
    let run = gate(&host, EVERY_ACTION);
    run.resolve("gate", json!({"action": "edit-accept", "editedArtifactData": {"total": 80}}))
        .is(200);
    assert_eq!(run.outputs()["value"], json!({"total": 80}));
}

#[test]
fn refine_resumes_with_its_feedback() {
    let host = Host::start();
    let run = gate(&host, EVERY_ACTION);
    let refine = |feedback: &Value| {
        run.resolve("gate", json!({"action": "refine", "refineFeedback": feedback}))
    };
    refine(&json!({"scope": "somewhere"})).invalid().saying("scope");
    let feedback = json!({"scope": "items", "itemIds": ["a"], "text": "again"});
    refine(&feedback).is(200);
    assert_eq!((text(&run.outputs()["action"]), &run.outputs()["feedback"]), ("refine", &feedback));
}

#[test]
fn ask_leaves_the_gate_open() {
    let host = Host::start();
    let run = gate(&host, EVERY_ACTION);
    let reply = run.resolve("gate", json!({"action": "ask", "feedback": "Which order?"})).is(200);
    assert_eq!(reply["status"], "waiting-approval");
    assert_eq!(run.until("log.appended")["message"], "Which order?");
    assert_eq!(count(&run.log(), "interrupt.resolved"), 0);
    assert_eq!(status_after(&run, &host, "accept"), "completed");
}

#[test]
fn only_an_offered_action_is_taken() {
    let host = Host::start();
    let run = gate(&host, "");
    run.decide("gate", "acept").invalid().saying("`accept`");
    run.decide("gate", "ask").invalid();
    run.resolve("gate", json!("accept")).invalid();
    run.post("/interrupts/gate", json!({"action": "accept"})).invalid();
    assert_eq!(run.status(), "waiting-approval");
}

#[test]
fn only_a_listed_approver_decides() {
    let host = Host::start();
    let run = gate(&host, "approvers: [lead, deputy]");
    run.resolve("gate", json!({"action": "reject", "decidedBy": "lead"})).refused(403, "forbidden");
    assert_eq!(status_after(&run, &host.person("deputy"), "accept"), "completed");
}

#[test]
fn a_quorum_counts_each_name_once_and_its_votes_survive_a_crash() {
    let host = Host::start();
    let run = gate(&host, "quorum: 2");
    let [lead, lead_again, deputy] = ["lead", "lead", "deputy"].map(|name| host.person(name));
    for key in [&lead, &lead, &lead_again] {
        assert_eq!(status_after(&run, key, "accept"), "waiting-approval");
    }
    assert_eq!(count(&run.log(), "interrupt.resolved"), 0);
    host.restart();
    assert_eq!(status_after(&run, &deputy, "accept"), "completed");
}

#[test]
fn one_rejection_vetoes_a_quorum() {
    let host = Host::start();
    let run = gate(&host, "quorum: 3");
    assert_eq!(status_after(&run, &host, "accept"), "waiting-approval");
    assert_eq!(status_after(&run, &host.person("deputy"), "reject"), "failed");
}

#[test]
fn a_timeout_rejects() {
    let host = Host::start();
    let run = gate(&host, "timeout: 50ms");
    let resolved = run.until("interrupt.resolved");
    let verdict = ["action", "decision", "reason"].map(|key| text(&resolved[key]));
    assert_eq!(verdict, ["timeout", "rejected", "timeout"]);
    assert_eq!(run.error()["code"], "approval_rejected");
    run.decide("gate", "accept").refused(409, "interrupt_already_resolved");
}

#[test]
fn required_if_asks_only_when_it_holds() {
    let host = Host::start();
    let source = "
inputs: {total: {type: number}}
steps:
  gate: {type: approval, title: 'Pay {{ inputs.total }}?', required_if: inputs.total > 100}
  pay: {type: noop, after: gate}";
    let small = host.launch(source, json!({"total": 100}));
    assert_eq!(small.steps_with("node.completed"), ["gate", "pay"]);
    assert_eq!(count(&small.ended(), "interrupt.requested"), 0);
    let large = host.start_run("test", json!({"total": 100.01}));
    assert_eq!(large.until("interrupt.requested")["data"]["title"], "Pay 100.01?");
}
