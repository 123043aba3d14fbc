//! The node types of OpenWOP's published packs.

use throughline_engine::run::RunOptions;
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

fn chain(nodes: Value, edges: Value, options: RunOptions) -> Harness {
    let chain = json!({"chainId": "trial", "dag": {"nodes": nodes, "edges": edges}});
    Harness::of(load(&chain.to_string()), options)
}

/// Runs one node, `n`, with these constants on its ports.
fn single_node(type_id: &str, config: Value, inputs: Value) -> Harness {
    let node = json!({"id": "n", "typeId": type_id, "config": config, "inputs": inputs});
    chain(json!([node]), json!([]), RunOptions::default())
}

fn flow(name: &str, config: Value, inputs: Value) -> Value {
    single_node(&format!("core.flow.{name}"), config, inputs).outputs("n")
}

#[test]
fn each_operator_of_a_predicate() {
    let value = json!({"n": 5, "s": "abc", "list": [1, {"k": 0}], "none": null});
    let cases = json!([
        ["n", "eq", 5.0, true],
        ["n", "eq", "5", false],
        ["gone", "eq", null, false],
        ["n", "neq", 6, true],
        ["gone", "neq", 1, true],
        ["n", "lt", 5, false],
        ["n", "lte", 5, true],
        ["n", "gt", 4.5, true],
        ["s", "gte", "b", false],
        ["gone", "lt", 1, false],
        ["none", "gte", 0, false],
        ["s", "in", ["abc"], true],
        ["n", "in", [], false],
        ["s", "contains", "bc", true],
        ["list", "contains", 1, true],
        ["n", "contains", 5, false],
        ["s", "starts-with", "ab", true],
        ["s", "ends-with", "ab", false],
        ["s", "regex", "b.$", true],
        ["n", "regex", "5", false],
        ["list.1.k", "exists", null, true],
        ["none", "exists", null, false],
        ["gone.on", "not-exists", null, true],
        ["list.1.k", "truthy", null, false],
        ["", "falsy", null, false],
    ]);
    for case in cases.as_array().unwrap() {
        let predicate = json!({"path": case[0], "op": case[1], "value": case[2]});
        let outputs = flow("if", json!({"predicate": predicate}), json!({"value": value}));
        let branch = if case[3] == true { "then" } else { "else" };
        assert_eq!(
            outputs,
            json!({"branch": branch, "matched": case[3], "value": value}),
            "{case}"
        );
    }
}

#[test]
fn text_against_a_number_fails_and_takes_no_branch() {
    let config = json!({"predicate": {"path": "total", "op": "gt", "value": 100}});
    let host = single_node("core.conditional", config, json!({"value": {"total": "150"}}));
    assert_eq!(host.failure("n"), "node_config_invalid expression");
}

#[test]
fn a_branch_reads_what_comes_before_it_and_its_edges_route() {
    let large = json!({"predicate": {"path": "total", "op": "gt", "value": 100}});
    let nodes = json!([
        {"id": "first", "typeId": "core.flow.if", "config": large},
        {"id": "again", "typeId": "core.flow.if", "config": large},
        {"id": "then", "typeId": "core.noop"},
        {"id": "else", "typeId": "core.noop"},
    ]);
    let to = |id| {
        let condition = json!({"type": "equals", "left": "branch", "right": id});
        json!({"from": "again", "to": id, "condition": condition})
    };
    let edges = json!([{"from": "first", "to": "again"}, to("then"), to("else")]);
    let states =
        |total| chain(nodes.clone(), edges.clone(), with_inputs(json!({"total": total}))).states();
    assert_eq!(states(101), "completed completed completed skipped");
    assert_eq!(states(100), "completed completed skipped completed");
}

#[test]
fn filter_switch_and_router_label_a_value() {
    let above = |bound| json!({"op": "gt", "value": bound});
    let filtered = flow("filter", json!({"predicate": above(7)}), json!({"value": 7}));
    assert_eq!(filtered, json!({"passed": false, "value": null}));

    let label = |value: Value, default: Value| {
        let config = json!({"cases": {"a": "text", "7": "seven"}, "default": default});
        flow("switch", config, json!({"value": value}))["label"].take()
    };
    assert_eq!(label(json!("a"), json!("other")), "text");
    assert_eq!(label(json!(7), json!("other")), "seven");
    assert_eq!(label(json!(8), json!("other")), "other");
    assert_eq!(label(json!(8), json!(null)), json!(null));

    let branches = |value, mode| {
        let routes =
            json!([{"label": "a", "predicate": above(1)}, {"label": "b", "predicate": above(2)}]);
        let config = json!({"routes": routes, "mode": mode, "defaultLabel": "rest"});
        flow("router", config, json!({"value": value}))["branches"].take()
    };
    assert_eq!(branches(3, "first-match"), json!(["a"]));
    assert_eq!(branches(3, "all-match"), json!(["a", "b"]));
    assert_eq!(branches(0, "all-match"), json!(["rest"]));
}

#[test]
fn lists_are_merged_from_one_port_or_from_several() {
    let (a, b) = (json!([{"id": 1, "x": 1}, {"id": 2}]), json!([{"id": 2, "y": 2}]));
    let cases = [
        ("append", json!([{"id": 1, "x": 1}, {"id": 2}, {"id": 2, "y": 2}])),
        ("combine-by-key", json!([{"id": 1, "x": 1}, {"id": 2, "y": 2}])),
        ("combine-by-position", json!([{"id": 2, "x": 1, "y": 2}, {"id": 2}])),
        ("choose-branch", a.clone()),
    ];
    for (mode, expected) in cases {
        for inputs in [json!({"inputs": [[], a, b]}), json!({"a": a, "b": b})] {
            let merged = flow("merge", json!({"mode": mode, "keyPath": "id"}), inputs);
            assert_eq!(merged["merged"], expected, "{mode}");
        }
    }
    let host = single_node("core.flow.merge", json!({"mode": "append"}), json!({"inputs": [1]}));
    assert_eq!(host.failure("n"), "node_config_invalid expression");
}

#[test]
fn lists_are_numbered_summed_exactly_and_written_out() {
    let numbered = flow("iterator", json!({}), json!({"array": ["a"]}));
    assert_eq!(numbered, json!({"items": [{"item": "a", "index": 0, "total": 1}], "total": 1}));

    let items = json!({"items": [{"n": 0.1}, {"n": 0.2}, {"n": "x"}, {}]});
    for (op, result) in
        [("sum", "0.3"), ("count", "2"), ("avg", "0.15"), ("min", "0.1"), ("max", "0.2")]
    {
        let config = json!({"op": op, "path": "n"});
        let with_text = single_node("core.flow.aggregate-numeric", config.clone(), items.clone());
        assert_eq!(with_text.status() == RunStatus::Completed, op == "count");
        let sparse = json!({"items": [{"n": 0.1}, {"n": 0.2}, {"n": null}, {}]});
        let outputs = flow("aggregate-numeric", config, sparse);
        assert_eq!(outputs.to_string(), format!(r#"{{"result":{result},"count":2}}"#));
    }
    let nothing = flow("aggregate-numeric", json!({"op": "avg"}), json!({"items": []}));
    assert_eq!(nothing, json!({"result": null, "count": 0}));

    let text = |config| flow("aggregate-text", config, items.clone())["text"].take();
    assert_eq!(text(json!({"path": "n", "separator": ","})), "0.1,0.2,x,");
    assert_eq!(text(json!({"template": "<{{ n }}>"})), "<0.1><0.2><x><>");
}

#[test]
fn a_text_that_would_be_huge_fails_its_step() {
    let config = json!({"template": "x".repeat(100_000)});
    let host = single_node("core.flow.aggregate-text", config, json!({"items": vec![0; 10_000]}));
    assert_eq!(host.failure("n"), "node_config_invalid expression");
}

#[test]
fn a_wait_is_a_sleep_or_a_wait_for_an_event() {
    let wait = |config| single_node("core.flow.wait", config, json!({}));
    let mut host = wait(json!({"mode": "duration", "seconds": 1.5}));
    assert_eq!(host.wake(), 1_500);
    assert_eq!(host.outputs(""), json!({"resumed": true, "payload": null}));
    assert_eq!(wait(json!({"mode": "until", "timestamp": "2030-01-01T00:01:00Z"})).wake(), 60_000);

    let mut host = wait(json!({"mode": "webhook"}));
    assert_eq!(host.status(), RunStatus::WaitingExternal);
    host.resolve("n", "", json!({"paid": true})).unwrap();
    assert_eq!(host.outputs(""), json!({"resumed": true, "payload": {"paid": true}}));
}

#[test]
fn the_chat_gate_reports_every_decision_as_an_output() {
    let gate = || {
        let config =
            json!({"actions": ["approve", "reject"], "approverRefs": ["", "ann"], "timeoutMs": 9});
        single_node("core.chat.approvalGate@1.1.0", config, json!({"artifact": "draft"}))
    };
    let mut host = gate();
    assert_eq!(host.vote("n", "bob", "accept"), Err(ErrorCode::Forbidden));
    host.vote("n", "ann", "accept").unwrap();
    let accepted = json!({
        "decision": "accept", "approved": true, "feedback": null, "artifact": "draft",
        "decidedBy": "ann", "decidedAt": host.now,
        "votes": [{"by": "ann", "action": "accept", "feedback": null, "edit": null, "counted": true}],
    });
    assert_eq!(host.outputs(""), accepted);

    let decision =
        |host: Harness| json!([host.outputs("")["decision"], host.outputs("")["approved"]]);
    let mut host = gate();
    host.vote("n", "ann", "reject").unwrap();
    assert_eq!(host.payload("interrupt.resolved", "n")["decision"], "rejected");
    assert_eq!(decision(host), json!(["reject", false]));
    let mut host = gate();
    assert_eq!(host.wake(), 9);
    assert_eq!(decision(host), json!(["timeout", false]));
}

#[test]
fn an_approval_request_asks_its_prompt_and_counts_its_quorum() {
    let request = || {
        let config = json!({"approvers": ["ann", "bob"], "quorum": 2, "deadlineSeconds": 60});
        single_node("core.hitl.approval-request", config, json!({"prompt": "Ship it?"}))
    };
    let mut host = request();
    assert_eq!(host.payload("interrupt.requested", "n")["data"]["title"], "Ship it?");
    host.vote("n", "ann", "accept").unwrap();
    host.resolve("n", "bob", json!({"action": "accept", "feedback": "fine"})).unwrap();
    let decided = json!({"decision": "approve", "comment": "fine", "decidedBy": "bob", "decidedAt": host.now});
    let mut outputs = host.outputs("");
    let votes = outputs.as_object_mut().unwrap().remove("votes").unwrap();
    assert_eq!(outputs, decided);
    assert_eq!([&votes[0]["by"], &votes[1]["by"]], ["ann", "bob"]);

    let mut host = request();
    assert_eq!(host.wake(), 60_000);
    assert_eq!(host.outputs("")["decision"], "reject");
}

#[test]
fn a_question_and_a_form_take_one_answer() {
    let answer = |value| json!({"answers": [{"id": "q1", "answer": value}]});
    let mut host = single_node("core.hitl.ask-user", json!({}), json!({"prompt": "Colour?"}));
    let asked = host.payload("interrupt.requested", "n");
    assert_eq!(asked["data"]["questions"], json!([{"id": "q1", "question": "Colour?"}]));
    host.resolve("n", "ann", answer(json!("blue"))).unwrap();
    let outputs = json!({"answer": "blue", "answeredBy": "ann", "answeredAt": host.now});
    assert_eq!(host.outputs(""), outputs);

    let config = json!({"formSchema": {"type": "object", "required": ["size"]}});
    let mut host = single_node("core.hitl.form-request", config, json!({}));
    assert_eq!(host.resolve("n", "ann", answer(json!({}))), Err(ErrorCode::ValidationError));
    host.resolve("n", "ann", answer(json!({"size": 3}))).unwrap();
    assert_eq!(host.outputs("")["payload"], json!({"size": 3}));
}
