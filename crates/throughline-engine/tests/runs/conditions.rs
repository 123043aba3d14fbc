//! The seven conditions on OpenWOP's edges.

use throughline_json::{Value, json};
use throughline_protocol::RunStatus;

use crate::harness::*;

fn across(text: &str, condition: Value) -> Harness {
    let workflow = load_edited(text, |definition| definition["edges"][0]["condition"] = condition);
    Harness::of(workflow, Default::default())
}

/// Whether the edge is taken from a call that returns `body`.
fn is_taken(condition: &Value, body: &str) -> bool {
    let mut host = across("steps: {a: {CALL}, b: {type: noop, after: a}}", condition.clone());
    host.answer_with("a", reply(200, body));
    assert_eq!(host.status(), RunStatus::Completed, "{condition} on {body}");
    host.state("b") == "completed"
}

/// Tests the member `v`, with each of the values that take the edge and each of those that do not.
/// An empty value leaves the member out.
fn check(kind: &str, right: Value, taken: &[&str], passed_over: &[&str]) {
    let condition = json!({"type": kind, "left": "body.v", "right": right});
    for (values, expected) in [(taken, true), (passed_over, false)] {
        for value in values {
            let body = if value.is_empty() { "{}".into() } else { format!(r#"{{"v": {value}}}"#) };
            assert_eq!(is_taken(&condition, &body), expected, "{condition} on {body}");
        }
    }
}

#[test]
fn equals_and_not_equals_compare_values_exactly() {
    let cases: [(Value, &[&str], &[&str]); 4] = [
        (json!(1), &["1", "1.0"], &["2", r#""1""#, "true", ""]),
        (json!(9_007_199_254_740_993_u64), &["9007199254740993"], &["9007199254740992"]),
        (json!({"a": 1, "b": [2]}), &[r#"{"b": [2], "a": 1}"#], &[r#"{"a": 1}"#]),
        (json!(null), &["null"], &["0", ""]),
    ];
    for (right, same, different) in cases {
        check("equals", right.clone(), same, different);
        check("notEquals", right, different, same);
    }
}

#[test]
fn contains_finds_a_part_of_a_string_or_an_item_of_a_list() {
    let absent = [r#""a b""#, r#"["cab"]"#, r#"{"ab": 1}"#, ""];
    check("contains", json!("ab"), &[r#""cabin""#, r#"[1, "ab"]"#], &absent);
    check("contains", json!(1), &["[0, 1]"], &[r#""1""#, "1"]);
}

#[test]
fn regex_matches_anywhere_in_a_string_unless_it_is_anchored() {
    check("regex", json!(r"\d{3}"), &[r#""no. 123!""#], &[r#""12""#, "123", ""]);
    check("regex", json!("^a$"), &[r#""a""#], &[r#""ab""#]);
}

#[test]
fn truthy_and_falsy_are_javascripts() {
    let truthy = ["true", "-1", "0.5", r#""0""#, "[]", "{}"];
    let falsy = ["false", "0", "-0.0", r#""""#, "null", ""];
    check("truthy", json!("ignored"), &truthy, &falsy);
    check("falsy", json!("ignored"), &falsy, &truthy);
}

#[test]
fn an_expression_reads_the_edges_source() {
    let condition = json!({"type": "expression", "expression": "steps.a.body.total > 100"});
    assert!(is_taken(&condition, r#"{"total": 100.01}"#));
    assert!(!is_taken(&condition, r#"{"total": 100}"#));
}

#[test]
fn an_expression_that_cannot_be_evaluated_fails_the_edges_target() {
    let condition = json!({"type": "expression", "expression": "steps.a.total > 100"});
    let host = across("steps: {a: {type: noop}, b: {type: noop, after: a}}", condition);
    assert_eq!(host.failure("b"), "node_config_invalid expression");
}

#[test]
fn a_path_leads_through_lists_and_a_missing_segment_is_no_error() {
    let at = |path| json!({"type": "truthy", "left": path});
    let body = r#"{"items": [{"ok": true}]}"#;
    assert!(is_taken(&at("body.items.0.ok"), body));
    for missing in ["body.items.1.ok", "body.items.ok", "body.items.0.ok.more", "nothing"] {
        assert!(!is_taken(&at(missing), body), "{missing}");
    }
}

#[test]
fn a_condition_decides_which_failures_an_edge_routes() {
    let text = "steps: {a: {CALL}, b: {type: noop, after: a, trigger_rule: any_failed}}";
    let condition = json!({"type": "equals", "left": "error.details.status", "right": 404});
    for (status, end) in [(404, RunStatus::Completed), (403, RunStatus::Failed)] {
        let mut host = across(text, condition.clone());
        host.answer("a", status);
        assert_eq!(host.status(), end);
    }
}

#[test]
fn a_comparison_past_the_steps_budget_fails_the_edges_target() {
    let condition = json!({"type": "regex", "left": "body", "right": "a[ab]{2000}c"});
    let mut host = across("steps: {a: {CALL}, b: {type: noop, after: a}}", condition);
    host.answer_with("a", reply(200, &"ab".repeat(50_000)));
    assert_eq!(host.failure("b"), "node_config_invalid expression");
}

#[test]
fn reads_onto_ports_count_towards_the_end_of_a_decision() {
    let steps: String = (0..60).map(|index| format!("s{index}: {{CALL}}, ")).collect();
    let text = format!("{{inputs: {{list: array}}, steps: {{{steps}}}}}");
    let workflow = load_edited(&text, |definition| {
        for node in definition["nodes"].as_array_mut().unwrap() {
            node["inputs"] =
                json!({"unused": {"type": "expression", "expression": "inputs.list | list"}});
        }
    });
    // Each new list takes a fiftieth of a budget.
    let mut host = Harness::of(workflow, with_inputs(json!({"list": vec![false; 21_000]})));
    assert_eq!(host.calls.len(), 51);
    assert_eq!(host.wake(), 0);
    assert_eq!(host.calls.len(), 60);
}
