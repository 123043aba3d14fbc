//! The workflows that OpenWOP's conformance scenarios start, as far as this host has their steps.

use std::collections::BTreeMap;

use throughline_json::{Value, json};

/// Definitions as JSON, by id.
pub(crate) fn all() -> BTreeMap<String, String> {
    let fixtures =
        plain().into_iter().chain(routed()).chain(interrupted()).chain(refined()).chain(nested());
    fixtures.map(Fixture::into_definition).collect()
}

fn plain() -> Vec<Fixture> {
    let delay = |name, default: u32| {
        let wait = wired(node("wait", "core.delay", json!({})), "delayMs");
        let variable =
            json!({"name": "delayMs", "type": "number", "required": true, "defaultValue": default});
        Fixture::new(name, [wait]).variable(variable)
    };
    vec![
        Fixture::new("noop", [noop("noop")]),
        delay("delay", 1_000),
        delay("cancellable", 30_000),
        delay("run-duration-breach", 30_000),
        Fixture::new("identity", [echo("echo")]).variable(payload()),
        Fixture::new(
            "failure",
            [node("fail", "core.fail", json!({"message": "this workflow always fails"}))],
        ),
        Fixture::new("idempotent", [noop("noop")])
            .variable(json!({"name": "nonce", "type": "string"})),
        Fixture::chain("multi-node", &["a", "b", "c"]),
        Fixture::chain("cap-breach", &["n1", "n2", "n3", "n4", "n5", "n6"]),
        channel_ttl(),
        compensate_unwind(),
    ]
}

/// Three writes have expired by the time of the fourth.
fn channel_ttl() -> Fixture {
    let write = |value: &str| {
        let config =
            json!({"channelName": "events", "reducer": "append", "ttlMs": 200, "value": value});
        node(&format!("write-{value}"), "core.channelWrite", config)
    };
    let wait = node("ttl-wait", "core.delay", json!({"ms": 300}));
    Fixture::new("channel-ttl", [write("a"), write("b"), write("c"), wait, write("d")]).in_line()
}

/// Each effect, and each inverse, publishes an event, which the effect ledger records.
fn compensate_unwind() -> Fixture {
    const PUBLISH: &str = "private.throughline.publish";
    let config = |kind: &str| json!({"event": {"source": "conformance-effects", "type": format!("com.example.effect.{kind}")}});
    let effect = |id| {
        let inverse = json!({"nodeTypeId": PUBLISH, "inputMapping": config("undone")});
        merged(node(id, PUBLISH, config("done")), json!({"compensation": inverse}))
    };
    let nodes = [effect("e1"), effect("e2"), effect("e3"), node("fail", "core.fail", json!({}))];
    let policy = json!({"orderingModel": "reverse-completion", "triggers": ["node-failure"]});
    let settings = json!({"timeout": 30_000, "compensation": policy});
    Fixture { settings, ..Fixture::new("compensate-unwind", nodes).in_line() }
}

fn routed() -> Vec<Fixture> {
    let on_failure = || json!({"triggerRule": "any_failed"});
    vec![
        Fixture::new("error-route-only", [noop("start"), noop("on-fail")]).edge(
            "start",
            "on-fail",
            on_failure(),
        ),
        Fixture::new("all-terminals-skipped", [echo("check"), noop("act")])
            .edge("check", "act", json!({"condition": {"type": "truthy", "left": "payload.ok"}}))
            .variable(payload()),
        Fixture::new(
            "approval-reject-routed",
            [gate(json!({})), noop("on-accept"), noop("on-reject")],
        )
        .edge("gate", "on-accept", json!({}))
        .edge("gate", "on-reject", on_failure()),
    ]
}

fn interrupted() -> Vec<Fixture> {
    let approval = |name, config| Fixture::new(name, [gate(config)]);
    let questions = json!({"questions": [{"id": "q1", "question": "Which colour should it be?"}]});
    let event = json!({
        "kind": "external-event",
        "timeoutMs": 60_000,
        "data": {
            "eventType": "order.completed",
            "correlation": {"orderId": "fixture-order-1", "status": "completed"},
        },
    });
    vec![
        approval("approval", json!({})),
        approval("approval-timeout", json!({"timeoutMs": 1_500})),
        approval("approval-timeout-approve", json!({"timeoutMs": 1_500, "onTimeout": "approve"})),
        approval("approval-refine", json!({"actions": ["accept", "reject", "refine"]})),
        approval("approval-edit-accept", json!({"actions": ["accept", "reject", "edit-accept"]})),
        approval("approval-approvers", json!({"approversList": ["conformance-approver"]})),
        approval(
            "interrupt-quorum",
            json!({"requiredApprovals": 3, "rejectionPolicy": "majority"}),
        ),
        Fixture::new("clarification", [node("ask", "core.clarificationGate", questions)]),
        Fixture::new(
            "interrupt-external-event",
            [node("wait-for-external", "core.interrupt", event)],
        ),
    ]
}

fn refined() -> Vec<Fixture> {
    let fixture = |name, rounds: u32, on_exhausted| {
        let nodes = [
            node("draft", "core.identity", json!({})),
            gate(json!({"actions": ["accept", "reject", "refine"]})),
            noop("apply"),
        ];
        let loopback = json!({"id": "again", "loopback": {
            "on": "refine", "maxIterations": rounds, "onExhausted": on_exhausted, "historyInput": "rounds",
        }});
        Fixture::new(name, nodes).in_line().edge("gate", "draft", loopback)
    };
    vec![fixture("loopback-refine", 2, "withdraw"), fixture("loopback-refine-fail", 1, "fail")]
}

fn nested() -> Vec<Fixture> {
    let child = |id, name: &str, rest| {
        let config = json!({"workflowId": format!("conformance-{name}")});
        node(id, "core.subWorkflow", merged(config, rest))
    };
    let mapping = json!({"outputMapping": {"childOutcome": "childResult"}});
    let steps = [
        noop("parent-start"),
        child("subwf-call", "subworkflow-child", mapping),
        noop("parent-end"),
    ];
    let seeded = "subworkflow-input-mapping-child";
    let seeding = |name, variable| {
        let mapping = json!({"inputMapping": {"receivedPrdId": "currentPrdId"}});
        Fixture::new(name, [child("subwf-call", seeded, mapping)]).variable(variable)
    };
    let text = |name: &str, default: &str| json!({"name": name, "type": "string", "defaultValue": default});
    let waiting = "interrupt-parent-child-cancel-child";
    vec![
        Fixture::new("subworkflow-parent", steps).in_line(),
        Fixture::chain("subworkflow-child", &["child-n1", "child-n2"])
            .variable(text("childResult", "child-completed")),
        seeding("subworkflow-input-mapping", text("currentPrdId", "prd-1")),
        seeding(
            "subworkflow-input-mapping-no-default",
            json!({"name": "currentPrdId", "type": "string"}),
        ),
        Fixture::new(seeded, [noop("noop")]).variable(text("receivedPrdId", "baked-in")),
        Fixture::new("interrupt-parent-child-cancel", [child("spawn-child", waiting, json!({}))]),
        Fixture::new(waiting, [merged(gate(json!({})), json!({"id": "child-gate"}))]),
    ]
}

#[derive(Default)]
struct Fixture {
    id: String,
    nodes: Vec<Value>,
    edges: Vec<Value>,
    variables: Vec<Value>,
    settings: Value,
}

impl Fixture {
    fn new(name: &str, nodes: impl IntoIterator<Item = Value>) -> Self {
        let (id, nodes) = (format!("conformance-{name}"), nodes.into_iter().collect());
        Self { id, nodes, settings: json!({"timeout": 0}), ..Self::default() }
    }

    /// No-op steps, one after another.
    fn chain(name: &str, ids: &[&str]) -> Self {
        Self::new(name, ids.iter().map(|id| noop(id))).in_line()
    }

    fn in_line(self) -> Self {
        let ids = self.nodes.iter().filter_map(|node| node["id"].as_str().map(str::to_owned));
        let ids: Vec<_> = ids.collect();
        ids.array_windows().fold(self, |fixture, [from, to]| fixture.edge(from, to, json!({})))
    }

    fn edge(mut self, from: &str, to: &str, rest: Value) -> Self {
        let ends = json!({"id": format!("{from}-{to}"), "sourceNodeId": from, "targetNodeId": to});
        self.edges.push(merged(ends, rest));
        self
    }

    fn variable(mut self, variable: Value) -> Self {
        self.variables.push(variable);
        self
    }

    fn into_definition(self) -> (String, String) {
        let Self { id, nodes, edges, variables, settings } = self;
        let definition = json!({
            "id": id, "name": id, "version": "1.0", "nodes": nodes, "edges": edges,
            "triggers": [{"id": "manual", "type": "manual"}], "variables": variables,
            "metadata": {"tags": ["conformance"]}, "settings": settings,
        });
        (id, definition.to_string())
    }
}

fn node(id: &str, type_id: &str, config: Value) -> Value {
    json!({"id": id, "typeId": type_id, "name": id, "position": {"x": 0, "y": 0}, "config": config, "inputs": {}})
}

fn noop(id: &str) -> Value {
    node(id, "core.noop", json!({}))
}

fn echo(id: &str) -> Value {
    wired(node(id, "core.identity", json!({})), "payload")
}

fn payload() -> Value {
    json!({"name": "payload", "type": "object", "required": true, "defaultValue": {}})
}

fn gate(config: Value) -> Value {
    let usual = json!({"title": "Go on?", "actions": ["accept", "reject"]});
    node("gate", "core.approvalGate", merged(usual, config))
}

/// Gives the node a port that reads the variable of the same name.
fn wired(node: Value, name: &str) -> Value {
    merged(node, json!({"inputs": {name: {"type": "variable", "variableName": name}}}))
}

fn merged(mut base: Value, over: Value) -> Value {
    if let (Value::Object(base), Value::Object(over)) = (&mut base, over) {
        base.extend(over);
    }
    base
}
