//! Each fixture of `--test-mode` does what the conformance suite expects of it.

use crate::support::*;

#[test]
fn discovery_lists_the_fixtures_and_every_tenant_is_served_them() {
    let host = Host::in_test_mode();
    let names = "all-terminals-skipped approval approval-approvers approval-edit-accept \
        approval-refine approval-reject-routed approval-timeout approval-timeout-approve \
        cancellable cap-breach channel-ttl clarification compensate-unwind delay error-route-only \
        failure idempotent identity interrupt-external-event interrupt-parent-child-cancel \
        interrupt-parent-child-cancel-child interrupt-quorum loopback-refine loopback-refine-fail \
        multi-node noop run-duration-breach subworkflow-child subworkflow-input-mapping \
        subworkflow-input-mapping-child subworkflow-input-mapping-no-default subworkflow-parent";
    let ids: Vec<_> = names.split(' ').map(|name| format!("conformance-{name}")).collect();
    assert_eq!(host.get("/.well-known/openwop").is(200)["fixtures"], json!(ids));
    let other = host.tenant("other");
    for id in ids {
        assert_eq!(other.get(&format!("/workflows/{id}")).is(200)["id"], id);
    }
    assert_contains(&host.stop().stderr, "TEST MODE");
}

#[test]
fn without_test_mode_there_are_no_fixtures_and_no_seam() {
    let host = Host::start();
    let document = host.get("/.well-known/openwop").is(200);
    assert_eq!((document.get("fixtures"), document.get("conformance")), (None, None));
    host.get("/workflows/conformance-noop").refused(404, "not_found");
    host.post("/runs", json!({"workflowId": "conformance-noop"})).refused(404, "not_found");
    let hold = json!({"key": fresh_key(), "holdMs": 5});
    host.post("/conformance/seams/sample/test/idempotency/hold", hold).refused(404, "not_found");
}

#[test]
fn a_put_replaces_a_fixture_for_its_tenant_alone() {
    let host = Host::in_test_mode();
    host.fixture("noop").ended();
    host.register("conformance-noop", "steps: {mine: {type: set, values: {mine: true}}}");
    host.restart();
    assert_eq!(host.fixture("noop").outputs(), json!({"mine": true}));
    assert_eq!(host.tenant("other").fixture("noop").outputs(), json!({}));
}

#[test]
fn noop() {
    let log = Host::in_test_mode().fixture("noop").ended();
    assert_eq!(types(&log), ["run.started", "node.started", "node.completed", "run.completed"]);
    assert_eq!(log[1]["payload"], json!({"nodeId": "noop", "typeId": "core.noop", "attempt": 0}));
}

#[test]
fn delay() {
    let host = Host::in_test_mode();
    assert_eq!(host.start_run("conformance-delay", json!({"delayMs": 30_000})).status(), "running");
    let immediate = host.start_run("conformance-delay", json!({"delayMs": 0}));
    assert_eq!(immediate.outputs(), json!({"sleptMs": 0}));
    assert_eq!(host.fixture("delay").outputs(), json!({"sleptMs": 1_000}));
}

#[test]
fn cancellable() {
    let host = Host::in_test_mode();
    let run = host.fixture("cancellable");
    assert_eq!(run.status(), "running");
    run.cancel().is(200);
    assert_eq!(run.steps_with("node.cancelled"), ["wait"]);
    assert_eq!(run.status(), "cancelled");
}

#[test]
fn identity() {
    let (host, inputs) = (Host::in_test_mode(), json!({"payload": {"a": [1, {"b": null}]}}));
    let run = host.start_run("conformance-identity", inputs.clone());
    assert_eq!(run.outputs(), inputs);
    assert_eq!(run.snapshot()["variables"]["payload"], inputs["payload"]);
}

#[test]
fn failure() {
    let host = Host::in_test_mode();
    let run = host.fixture("failure");
    assert_eq!(types(&run.ended())[2..], ["node.failed", "run.failed"]);
    assert_eq!(run.until("run.failed")["failedNodeId"], "fail");
    for key in ["code", "message"] {
        assert_eq!(text(&run.snapshot()["error"][key]), run.error()[key]);
    }
}

#[test]
fn idempotent() {
    let host = Host::in_test_mode();
    let client = host.keyed(&fresh_key());
    let body = |nonce| json!({"workflowId": "conformance-idempotent", "inputs": {"nonce": nonce}});
    assert_eq!(client.create(body("a")).id, client.create(body("a")).id);
    client.post("/runs", body("b")).refused(409, "idempotency_key_mismatch");
}

#[test]
fn multi_node() {
    assert_eq!(
        Host::in_test_mode().fixture("multi-node").steps_with("node.completed"),
        ["a", "b", "c"]
    );
}

#[test]
fn channel_ttl() {
    let host = Host::in_test_mode();
    let run = host.fixture("channel-ttl");
    run.outputs();
    let entries = run.snapshot()["channels"]["events"].take();
    assert_eq!((entries.as_array().unwrap().len(), &entries[0]["value"]), (1, &json!("d")));
}

#[test]
fn compensate_unwind() {
    let host = Host::in_test_mode();
    let run = host.fixture("compensate-unwind");
    run.error();
    let steps = |route: &str, list: &str| {
        let reply = run.get(route).is(200);
        let ids = reply[list].as_array().unwrap().iter().map(|entry| text(&entry["nodeId"]));
        ids.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(steps("/compensation", "attempts"), "e3 e2 e1");
    assert_eq!(steps("/effects", "effects"), "e1 e2 e3 e3:compensate e2:compensate e1:compensate");
}

fn limited(host: &Host, fixture: &str, limits: Value) -> Run {
    let configurable = json!({"version": 1, "run": limits});
    host.create(
        json!({"workflowId": format!("conformance-{fixture}"), "configurable": configurable}),
    )
}

#[test]
fn cap_breach() {
    let host = Host::in_test_mode();
    let run = limited(&host, "cap-breach", json!({"recursionLimit": 3}));
    let breach = json!({"kind": "node-executions", "limit": 3, "observed": 4, "nodeId": "n4"});
    assert_eq!(run.until("cap.breached"), breach);
    assert_eq!(run.error()["code"], "recursion_limit_exceeded");
    assert_eq!(run.steps_with("node.started"), ["n1", "n2", "n3"]);
}

#[test]
fn run_duration_breach() {
    let host = Host::in_test_mode();
    let run = limited(&host, "run-duration-breach", json!({"runTimeoutMs": 1_000}));
    let breach = run.until("cap.breached");
    assert_eq!((text(&breach["kind"]), &breach["limit"]), ("run-duration", &json!(1_000)));
    assert!(breach["observed"].as_u64() > Some(1_000));
    assert_eq!(run.error()["code"], "run_timeout");
}

#[test]
fn approval() {
    let host = Host::in_test_mode();
    let [accepted, rejected] = [(); 2].map(|()| host.fixture("approval").suspended());
    assert_eq!(accepted.status(), "waiting-approval");
    assert_eq!(accepted.snapshot()["currentNodeId"], "gate");
    for action in ["refine", "timeout", "maybe"] {
        accepted.decide("gate", action).invalid();
    }
    let reply = accepted.decide("gate", "accept").is(200);
    assert_eq!(reply, json!({"runId": accepted.id, "nodeId": "gate", "status": "completed"}));
    rejected.decide("gate", "reject").is(200);
    assert_eq!(rejected.error()["code"], "approval_rejected");
}

#[test]
fn approval_reject_routed() {
    let host = Host::in_test_mode();
    let run = host.fixture("approval-reject-routed").suspended();
    run.decide("gate", "reject").is(200);
    assert_eq!(run.steps_with("node.completed"), ["on-reject"]);
    assert_eq!(run.status(), "completed");
}

#[test]
fn approval_timeout_and_timeout_approve() {
    let host = Host::in_test_mode();
    for run in ["approval-timeout", "approval-timeout-approve"].map(|name| host.fixture(name)) {
        assert_eq!(run.until("interrupt.requested")["timeoutMs"], 1_500);
        assert_eq!(run.error()["code"], "approval_rejected");
    }
}

#[test]
fn approval_refine_and_edit_accept() {
    let host = Host::in_test_mode();
    let cases = [
        ("refine", "refineFeedback", json!({"scope": "whole", "text": "shorter"})),
        ("edit-accept", "editedArtifactData", json!({"total": 5})),
    ];
    for (action, key, data) in cases {
        let run = host.fixture(&format!("approval-{action}")).suspended();
        run.decide("gate", action).invalid().saying(key);
        run.resolve("gate", json!({"action": action, key: data})).is(200);
        let resolved = run.until("interrupt.resolved");
        assert_eq!((text(&resolved["action"]), &resolved[key]), (action, &data));
        run.outputs();
    }
}

#[test]
fn approval_approvers() {
    let host = Host::in_test_mode();
    let run = host.fixture("approval-approvers").suspended();
    run.decide("gate", "accept").refused(403, "forbidden");
    assert_eq!(run.status(), "waiting-approval");
}

#[test]
fn clarification() {
    let host = Host::in_test_mode();
    let run = host.fixture("clarification").suspended();
    assert_eq!(run.status(), "waiting-input");
    run.resolve("ask", json!({"answers": {"q1": "blue"}})).invalid();
    run.resolve("ask", json!({"answers": [{"id": "q1", "answer": "blue"}]})).is(200);
    assert_eq!(run.outputs()["answers"], json!({"q1": "blue"}));
}

#[test]
fn interrupt_external_event() {
    let host = Host::in_test_mode();
    let run = host.fixture("interrupt-external-event").suspended();
    assert_eq!(run.status(), "waiting-external");
    let link = run.link("");
    let send = |order| {
        let event = json!({"orderId": order, "status": "completed"});
        host.anonymous().post(&link, json!({"resumeValue": event}))
    };
    // The 422 that v1 gives a mismatch has no code in v2's registry.
    send("another-order").invalid().saying("orderId");
    send("fixture-order-1").is(200);
    assert_eq!(run.steps_with("node.completed"), ["wait-for-external"]);
}

#[test]
fn interrupt_quorum() {
    let host = Host::in_test_mode();
    let voters = ["first", "second", "third"].map(|name| host.person(name));
    let statuses = |action, voters: &[Client]| {
        let run = host.fixture("interrupt-quorum").suspended();
        let vote = |voter| run.by(voter).decide("gate", action).is(200)["status"].take();
        voters.iter().map(vote).collect::<Vec<_>>()
    };
    assert_eq!(statuses("accept", &voters), ["waiting-approval", "waiting-approval", "completed"]);
    assert_eq!(statuses("reject", &voters[..2]), ["waiting-approval", "failed"]);
}

#[test]
fn error_route_only() {
    let completed = Host::in_test_mode().fixture("error-route-only").until("run.completed");
    assert_eq!(completed["skippedTerminals"], json!(["on-fail"]));
}

#[test]
fn all_terminals_skipped() {
    let host = Host::in_test_mode();
    let run =
        |ok| host.start_run("conformance-all-terminals-skipped", json!({"payload": {"ok": ok}}));
    assert_eq!(run(false).until("run.completed")["skippedTerminals"], json!(["act"]));
    assert_eq!(run(true).until("run.completed").get("skippedTerminals"), None);
    assert_eq!(run(true).steps_with("node.completed"), ["check", "act"]);
}
