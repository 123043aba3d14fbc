//! Nothing that follows a gate unconditionally runs unless the gate was accepted.

use throughline_engine::definition::{self, Severity, Workflow};
use throughline_engine::run::RunOptions;
use throughline_json::{Value, json};
use throughline_protocol::RunStatus;

use crate::harness::*;

const CHAT: &str = "core.chat.approvalGate";
const REQUEST: &str = "core.hitl.approval-request";
const CORE: &str = "core.approvalGate";
const REFINING: &str = "type: approval, actions: [accept, refine, reject]";

/// Each error of a file, with its hint.
fn errors(text: &str) -> Vec<String> {
    let problems = definition::load(text.as_bytes(), Some("trial")).err().unwrap_or_default();
    let errors = problems.iter().filter(|problem| problem.severity == Severity::Error);
    errors.map(|problem| format!("{}; {}", problem.message, problem.hint)).collect()
}

/// A gate, then `pay`, and then `book`, which a skipped `pay` would not stop.
fn definition(type_id: &str, config: Value) -> Value {
    let text = "steps:
      gate: {type: approval}
      pay: {type: noop, after: gate}
      book: {type: noop, after: pay, trigger_rule: none_failed}";
    let mut definition = load(text).definition;
    (definition["nodes"][0]["typeId"], definition["nodes"][0]["config"]) = (type_id.into(), config);
    definition
}

fn stored(definition: Value) -> Harness {
    let plan = definition::plan_of_stored(&definition.to_string()).unwrap();
    let workflow = Workflow { plan, ..load("steps: {a: {type: noop}}") };
    Harness::of(workflow, RunOptions::default())
}

fn decide(host: &mut Harness, gate: &str, decision: &str) {
    match decision {
        "timeout" => _ = host.wake(),
        "refine" => host.refine(gate, "less").unwrap(),
        action => host.vote(gate, "ann", action).unwrap(),
    }
}

/// Each kind of gate that can complete unaccepted, with a decision that makes it.
fn refusals() -> Vec<(Value, &'static str)> {
    let refining = json!({"actions": ["accept", "refine"]});
    vec![
        (definition(CORE, refining.clone()), "refine"),
        (definition("core.interrupt", json!({"kind": "approval", "data": refining})), "refine"),
        (definition(CHAT, json!({})), "reject"),
        (definition(CHAT, json!({"actions": ["approve", "request-changes"]})), "refine"),
        (definition(CHAT, json!({"actions": ["approve"], "timeoutMs": 9})), "timeout"),
        (definition(REQUEST, json!({})), "reject"),
        (definition(REQUEST, json!({"deadlineSeconds": 9})), "timeout"),
    ]
}

#[test]
fn a_new_file_is_refused_with_a_condition_that_mends_it() {
    for (mut definition, decision) in refusals() {
        let [error] = &errors(&definition.to_string())[..] else { panic!("{definition}") };
        assert!(error.starts_with("`pay` would run even if `gate` "), "{error}");
        definition["edges"][0]["condition"] = error[error.find('{').unwrap()..].parse().unwrap();
        for (decision, pay) in [(decision, "skipped"), ("accept", "completed")] {
            let mut host = Harness::of(load(&definition.to_string()), RunOptions::default());
            decide(&mut host, "gate", decision);
            assert_eq!((host.status(), &*host.state("pay")), (RunStatus::Completed, pay));
        }
    }
}

#[test]
fn a_stored_revision_loads_and_its_gate_fails_unless_it_is_accepted() {
    for (definition, decision) in refusals() {
        let mut host = stored(definition.clone());
        decide(&mut host, "gate", decision);
        assert_eq!(host.states(), "failed pending pending", "{definition}");
        assert!(host.failure("").starts_with("approval_rejected"));

        let mut retry = host.retry().unwrap();
        decide(&mut retry, "gate", "accept");
        assert_eq!(retry.states(), "completed completed completed");
    }
}

#[test]
fn a_stored_gate_that_is_rejected_runs_only_the_step_that_reads_the_decision() {
    for rule in ["all_success", "any_success", "none_failed"] {
        let mut definition = definition(CHAT, json!({}));
        definition["edges"][0]["triggerRule"] = rule.into();
        definition["edges"][1] = json!({
            "id": "no", "sourceNodeId": "gate", "targetNodeId": "book",
            "condition": {"type": "falsy", "left": "approved"},
        });
        let mut host = stored(definition);
        decide(&mut host, "gate", "reject");
        assert_eq!(host.states(), "completed skipped completed", "{rule}");
    }
}

#[test]
fn a_pass_of_a_stored_gate_fails_as_the_gate_would() {
    let mut definition = definition(CHAT, json!({}));
    definition["nodes"][0]["settings"] = json!({"forEach": {"items": ["a", "b"]}});
    assert_eq!(errors(&definition.to_string()).len(), 1);
    let mut host = stored(definition);
    decide(&mut host, "gate:0", "accept");
    decide(&mut host, "gate:1", "reject");
    assert_eq!(host.states(), "failed pending pending");
}

#[test]
fn in_the_short_form_a_follower_must_read_the_decision() {
    let errors = |gate: &str, pay: &str| {
        errors(&format!(
            "inputs: {{total: number}}
steps: {{draft: {{type: noop}}, gate: {{{REFINING}, after: draft, {gate}}}, pay: {{type: noop, after: gate, {pay}}}}}"
        ))
    };
    let refusal = "`pay` would run even if `gate` is answered with `refine`; give `gate` a \
        `refine: {to: STEP}`, take `refine` out of its `actions`, or give `pay` a \
        `when: steps.gate.action != 'refine'`";
    for pay in [
        "",
        "when: inputs.total > 0",
        "when: steps.gate.outcome == 'completed'",
        "trigger_rule: none_failed",
    ] {
        assert_eq!(errors("", pay), [refusal], "{pay}");
    }
    for (gate, pay) in [
        ("refine: {to: draft}", ""),
        ("", "when: steps.gate.action != 'refine'"),
        ("", "trigger_rule: any_failed"),
        ("", "trigger_rule: all_complete"),
        ("repeat: {while: previous.action == 'refine'}", ""),
    ] {
        assert_eq!(errors(gate, pay), [""; 0], "{gate} {pay}");
    }
}

#[test]
fn only_a_branching_node_counts_as_reading_a_decision_on_its_port() {
    let errors = |next: Value, onward: Value| {
        let nodes =
            json!([{"id": "gate", "typeId": CHAT}, next, {"id": "pay", "typeId": "core.noop"}]);
        let edges = json!([
            {"from": "gate.approved", "to": "next.value"},
            {"from": "next", "to": "pay", "condition": onward},
        ]);
        errors(&json!({"chainId": "trial", "dag": {"nodes": nodes, "edges": edges}}).to_string())
            .len()
    };
    let branch =
        json!({"id": "next", "typeId": "core.flow.switch", "config": {"cases": {"true": "yes"}}});
    let taken = json!({"type": "truthy", "left": "matched"});
    assert_eq!(errors(branch.clone(), taken), 0);
    assert_eq!(errors(branch, json!({})), 1);
    assert_eq!(errors(json!({"id": "next", "typeId": "core.noop"}), json!({})), 1);
}

#[test]
fn no_question_split_vote_or_exhausted_round_lets_the_next_step_run() {
    let start = |keys: &str| {
        Harness::start(&format!(
            "steps:
               draft: {{type: noop}}
               gate: {{type: approval, after: draft, actions: [accept, reject, refine, ask], {keys}}}
               pay: {{CALL, after: gate}}"
        ))
    };
    let mut split =
        start("quorum: 3, rejection_policy: majority, timeout: 1s, refine: {to: draft}");
    for (by, action) in [("bob", "accept"), ("cy", "reject"), ("dee", "ask"), ("eve", "accept")] {
        split.vote("gate", by, action).unwrap();
    }
    split.refine("gate", "less").unwrap();
    split.wake();
    assert_eq!((split.status(), split.calls.len()), (RunStatus::Failed, 0));

    for (exhausted, status) in
        [("fail", RunStatus::Failed), ("withdraw", RunStatus::WaitingApproval)]
    {
        let mut host =
            start(&format!("refine: {{to: draft, max_rounds: 1, on_exhausted: {exhausted}}}"));
        host.refine("gate", "less").unwrap();
        _ = host.refine("gate", "less still");
        assert_eq!((host.status(), host.calls.len()), (status, 0));
    }
}

#[test]
fn an_edit_that_no_later_step_would_read_gets_a_warning() {
    let warnings = |amount: &str| {
        let gate = "type: approval, value: 100, actions: [accept, edit-accept]";
        load(&format!("steps: {{gate: {{{gate}}}, pay: {{CALL, after: gate, json: {amount}}}}}"))
            .warnings
    };
    assert_eq!(
        warnings("100")[0].message,
        "the steps after `gate` would ignore an approver's edit"
    );
    assert_eq!(warnings("'{{ steps.gate.value }}'"), []);
}
