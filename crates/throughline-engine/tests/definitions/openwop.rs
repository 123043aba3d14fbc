//! Definitions in OpenWOP's own form.

use std::time::Duration;

use throughline_engine::param::Param;
use throughline_engine::plan::{Condition, Port, TriggerRule};
use throughline_engine::steps::Step;
use throughline_engine::steps::approval::Quorum;
use throughline_engine::steps::fail::Fail;
use throughline_engine::steps::set::Set;
use throughline_engine::steps::sleep::Sleep;
use throughline_expr::Budget;
use throughline_json::{Value, json};

use crate::{assert_reads, definition, loaded, node, only_problem, summary};

/// The nodes `a` and `b` with an edge between them, after each pointer is set to its value.
fn changed(changes: &[(&str, Value)]) -> String {
    let nodes = json!([node("a", "core.noop", json!({})), node("b", "core.noop", json!({}))]);
    let mut file =
        definition(nodes, json!([{"id": "e", "sourceNodeId": "a", "targetNodeId": "b"}]));
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match file.pointer_mut(parent).unwrap() {
            Value::Array(items) => items.push(value.clone()),
            parent => parent[key] = value.clone(),
        }
    }
    format!("{file:#}")
}

fn with_b(type_id: &str, config: Value) -> String {
    changed(&[("/nodes/1/typeId", type_id.into()), ("/nodes/1/config", config)])
}

#[test]
fn a_definition_is_kept_as_it_is() {
    let source = changed(&[
        ("/metadata", json!({"zeta": 1, "customProperties": {"outputs": "{{ theirs"}})),
        ("/settings", json!({"timeout": 0, "maxRetries": 2})),
        ("/triggers/-", json!({"id": "off", "type": "schedule", "enabled": false})),
        ("/channels", json!({})),
    ]);
    let workflow = loaded(&source);
    assert_eq!(format!("{:#}", workflow.definition), source);
    assert!(workflow.plan.outputs.is_none() && workflow.plan.timeout.is_none());
    assert_eq!(workflow.warnings, []);
}

#[test]
fn strings_are_templates_only_under_the_marker() {
    let message = |templates: bool| {
        let source = changed(&[
            ("/nodes/1/typeId", "core.fail".into()),
            ("/nodes/1/config", json!({"message": "{{ inputs.undeclared }}"})),
            ("/nodes/1/settings", json!({"templates": templates})),
        ]);
        loaded(&source).plan.nodes.remove(1).step
    };
    assert!(
        matches!(&message(false).computation::<Fail>().unwrap().message, Some(Param::Fixed(text)) if text.0 == "{{ inputs.undeclared }}")
    );
    assert!(matches!(
        message(true).computation::<Fail>().unwrap().message,
        Some(Param::Computed(_))
    ));
}

#[test]
fn ports_and_edges_reach_the_plan() {
    let ports = json!({
        "s": {"type": "static", "value": "{{ x }}"},
        "v": {"type": "variable", "variableName": "n", "optional": true},
        "c": {"type": "connection", "nodeId": "a", "outputKey": "k"},
        "e": {"type": "expression", "expression": "steps.a.k"},
    });
    let source = changed(&[
        ("/nodes/1/inputs", ports),
        ("/nodes/1/typeId", "core.conformance.hold".into()),
        ("/nodes/1/disabled", true.into()),
        ("/edges/0/targetInput", "delayMs".into()),
        (
            "/edges/-",
            json!({"id": "f", "sourceNodeId": "a", "targetNodeId": "b", "triggerRule": "none_failed"}),
        ),
    ]);
    let plan = loaded(&source).plan;
    let b = &plan.nodes[1];
    assert!(matches!(
        b.ports.iter().map(|(_, port)| port).collect::<Vec<_>>()[..],
        [
            Port::Static(_),
            Port::Variable { optional: true, .. },
            Port::Connection { node: 0, optional: false, .. },
            Port::Expression(_)
        ]
    ));
    assert_eq!(b.incoming[0].carries, Some(("output".to_owned(), "delayMs".to_owned())));
    assert_eq!(b.incoming[1].carries, None);
    assert!(b.disabled && matches!(b.step, Step::Sleep(Sleep::ForPort)));
    assert_eq!((b.rule, &plan.nodes[0].targets), (TriggerRule::NoneFailed, &vec![1]));
}

#[test]
fn each_type_of_condition_is_read() {
    let read = |kind: &str| {
        let condition =
            json!({"type": kind, "left": "x.y", "right": "^a", "expression": "steps.a.x"});
        let mut plan = loaded(&changed(&[("/edges/0/condition", condition)])).plan;
        plan.nodes[1].incoming[0].condition.take().unwrap()
    };
    let predicate = |kind| match read(kind) {
        Condition::Output(predicate) => predicate,
        other => panic!("{other:?}"),
    };
    let operators = ["equals", "notEquals", "contains", "regex", "truthy", "falsy"]
        .map(|kind| predicate(kind).operator.as_str());
    assert_eq!(operators, ["eq", "neq", "contains", "regex", "truthy", "falsy"]);
    assert!(predicate("equals").path == "x.y" && predicate("equals").operand == "^a");
    assert_eq!(predicate("regex").holds(Some(&json!("ab")), &mut Budget::for_step()), Ok(true));
    assert!(matches!(read("expression"), Condition::Expression(_)));
}

#[test]
fn each_types_own_config_is_read() {
    let b = |type_id, config| loaded(&with_b(type_id, config)).plan.nodes.remove(1);
    let gate = json!({"requiredApprovals": 3, "approversList": [], "timeoutMs": 1500});
    let mut data = gate.clone();
    data.as_object_mut().unwrap().remove("timeoutMs");
    let interrupt = json!({"kind": "approval", "data": data, "timeoutMs": 1500});
    for node in [b("core.approvalGate", gate), b("core.interrupt", interrupt)] {
        assert_eq!(node.timeout, Some(Duration::from_millis(1500)));
        let Step::Approval(gate) = node.step else { panic!() };
        assert!(matches!(gate.quorum, Param::Fixed(Quorum(3))) && gate.approvers.is_none());
    }

    let asked = json!({"questions": [{"id": "q", "question": "{{ why }}"}], "form": {"a": 1}});
    let custom = json!({"customKind": "k", "payload": [1]});
    for (node, data) in [
        (b("core.clarificationGate", asked.clone()), &asked),
        (b("core.interrupt", json!({"kind": "clarification", "data": asked})), &asked),
        (b("core.interrupt", json!({"kind": "custom", "data": custom, "timeoutMs": 0})), &custom),
    ] {
        let Step::Interrupt(wait) = node.step else { panic!() };
        assert_eq!((wait.data.as_constant(), node.timeout), (Some(data), None));
    }

    let retry = json!({"maxAttempts": 7, "maxDelayMs": 100});
    let fetch = b("core.openwop.http.fetch", json!({"url": "https://x/{{id}}", "retry": retry}));
    assert_eq!((fetch.retry.attempts, fetch.retry.delay), (Some(7), Duration::from_millis(100)));
    let delay = b("core.delay", json!({"ms": 250})).step;
    assert!(
        matches!(delay, Step::Sleep(Sleep::For(Param::Fixed(span))) if span.as_millis() == 250)
    );
    assert!(b("core.flow.noop", json!({})).step.computation::<Set>().is_some());
}

#[test]
fn what_has_no_effect_gets_a_warning() {
    let disagreeing = changed(&[
        ("/edges/0/triggerRule", "any_success".into()),
        (
            "/edges/-",
            json!({"id": "f", "sourceNodeId": "a", "targetNodeId": "b", "triggerRule": "any_failed"}),
        ),
    ]);
    let cases = [
        (with_b("core.approvalGate", json!({"onTimeout": "approve"})), "a timeout always rejects"),
        (with_b("core.approvalGate", json!({"descripton": "a"})), "no effect…`description`?"),
        (with_b("core.noop", json!({"retry": 3})), "[nodes[1].config.retry] …no effect"),
        (with_b("core.openwop.http.fetch", json!({"url": "https://x/{{id}}"})), "the slot `id`"),
        (disagreeing, "[edges[1].triggerRule] `any_failed` has no effect"),
    ];
    for (source, expected) in cases {
        let warnings = loaded(&source).warnings;
        assert_eq!(warnings.len(), 1, "{warnings:#?}");
        assert_reads(&summary(&warnings[0]), expected);
    }
}

#[test]
fn a_mistake_is_reported_under_openwops_names() {
    let back = json!({"id": "f", "sourceNodeId": "b", "targetNodeId": "a"});
    let later = json!({"p": {"type": "connection", "nodeId": "b", "outputKey": "k"}});
    let cases = [
        ("/version", json!(1.0), "4:14 [version] `version` must be text"),
        ("/colour", json!(1), "[colour] a definition has no key `colour`"),
        ("/nodes/0/typeId", json!("noop"), "8:17 [nodes[0].typeId] …did you mean `core.noop`?"),
        ("/nodes/0/typeId", json!("core.delay"), "[nodes[0].config] this delay has no length"),
        ("/nodes/0/position", json!({"x": 0}), "[nodes[0].position] a position needs `y`"),
        ("/nodes/-", node("a", "core.noop", json!({})), "[nodes[2].id] two nodes have the id `a`"),
        ("/nodes/0/inputs", json!({"p": 3}), "[nodes[0].inputs.p] …\"static\""),
        ("/nodes/0/inputs", later, "[nodes[0].inputs.p.nodeId] …does not come before `a`"),
        ("/edges/0/targetNodeId", json!("c"), "[edges[0].targetNodeId] there is no step `c`"),
        ("/edges/-", back, "in a loop: a → b → a"),
        (
            "/edges/0/condition",
            json!({"type": "equals", "left": "error"}),
            "a condition needs `right`",
        ),
        ("/edges/0/condition", json!({"expression": "steps.b.x"}), "does not come before `a`"),
        (
            "/edges/0/condition",
            json!({"type": "regex", "left": "error", "right": "(?=a)"}),
            "[edges[0].condition.right] this is not a regular expression: look-around",
        ),
        (
            "/variables/-",
            json!({"name": "n", "type": "array", "defaultValue": {}}),
            "[variables[0].defaultValue] …must be of type array",
        ),
        ("/settings/timeout", json!(-1), "[settings.timeout] …a number of milliseconds"),
        ("/configurableSchema", json!("x"), "[configurableSchema] …must be a JSON Schema"),
    ];
    for (pointer, value, expected) in cases {
        assert_reads(&summary(&only_problem(changed(&[(pointer, value)]))), expected);
    }
}

#[test]
fn a_missing_family_is_named() {
    let cases = [
        ("/nodes/0/typeId", json!("core.dispatch"), Some("multiAgent")),
        ("/nodes/0/typeId", json!("core.ai.toolCalling"), Some("aiProviders")),
        ("/triggers/-", json!({"id": "t", "type": "artifact"}), Some("triggerBridge")),
        ("/engines", json!({}), Some("packs")),
        ("/variables/-", json!({"name": "n", "type": "string", "sensitive": true}), None),
    ];
    for (pointer, value, family) in cases {
        let problem = only_problem(changed(&[(pointer, value)]));
        assert_reads(&problem.message, "this version…does not have");
        assert_eq!(problem.missing_capability, family, "{pointer}");
    }
}

#[test]
#[ignore = "needs OpenWOP's own files in $THROUGHLINE_SAMPLES"]
fn the_protocols_own_fixtures_load_unchanged() {
    let read = |name| throughline_testbed::sample(&format!("conformance-{name}.json"));
    for name in [
        "approval",
        "delay",
        "identity",
        "interrupt-external-event",
        "multi-node",
        "subworkflow-child",
        "subworkflow-parent",
    ] {
        let (source, workflow) = (read(name), loaded(&read(name)));
        let original: Value = throughline_json::from_str(&source).unwrap();
        assert_eq!(workflow.definition.to_string(), original.to_string());
        assert_eq!(workflow.warnings, []);
    }
}

#[test]
fn a_condition_or_a_port_that_names_no_output_of_its_source_gets_a_warning() {
    let call = node("a", "core.openwop.http.fetch", json!({"url": "https://x.test"}));
    let mut keep = node("b", "core.identity", json!({}));
    keep["inputs"]["p"] = json!({"type": "connection", "nodeId": "a", "outputKey": "attempts"});
    let condition = json!({"type": "equals", "left": "statusCode", "right": 200});
    let edge = json!({"id": "e", "sourceNodeId": "a", "targetNodeId": "b", "condition": condition});
    let warnings = loaded(&definition(json!([call, keep]), json!([edge])).to_string()).warnings;
    let messages: Vec<_> = warnings.iter().map(|warning| &warning.message).collect();
    assert_eq!(
        messages,
        ["step `a` has no output `attempts`", "step `a` has no output `statusCode`"]
    );
}
