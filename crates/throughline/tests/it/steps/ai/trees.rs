//! One budget for a run and all its descendants. Each answer here takes 10 tokens.

use super::providers::openai;
use super::{asking, payloads};
use crate::support::*;
use crate::triggers::runs_of;

/// `leaf` asks three times, and `middle` calls it.
fn register_tree() -> (Host, Mock) {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(openai::answer("Hello")));
    host.register("leaf", &asking(&mock, "repeat: {max: 3}"));
    host.register("middle", "steps: {sub: {type: workflow, workflow: leaf}}");
    (host, mock)
}

fn start(host: &Host, steps: &str, section: &str, limits: Value) -> Run {
    host.register("root", &format!("steps: {{{steps}}}"));
    host.create(json!({"workflowId": "root", "configurable": {"version": 1, section: limits}}))
}

fn retry(host: &Host, failed: &Run) -> Run {
    let created = host.post(&format!("/api{}", failed.path("/retry")), json!({})).is(201);
    host.run_named(text(&created["runId"]))
}

#[test]
fn a_grandchild_calls_no_model_that_the_root_rules_out() {
    let (host, mock) = register_tree();
    let step = "sub: {type: workflow, workflow: middle}";
    for budget in [json!({"modelDeny": ["small"]}), json!({"modelAllow": ["big"]})] {
        let run = start(&host, step, "budget", budget);
        assert_eq!(run.error()["code"], "forbidden");
        assert_eq!(retry(&host, &run).error()["code"], "forbidden");
    }
    let unpriced = start(&host, step, "budget", json!({"maxCostUsd": 1})).error();
    assert_contains(text(&unpriced["message"]), "knows no prices");
    assert!(mock.requests().is_empty());
}

#[test]
fn children_in_a_loop_draw_on_one_budget_and_so_does_a_retry() {
    let (host, mock) = register_tree();
    let step = "sub: {type: workflow, workflow: middle, for_each: range(3), concurrency: 1, on_child_failure: absorb}";
    let run = start(&host, step, "budget", json!({"maxTokens": 45}));
    assert_eq!(run.error()["code"], "budget_exhausted");
    assert_eq!(payloads(&run, "cap.breached")[0]["observed"], 50);
    host.restart();
    assert_eq!(retry(&host, &run).error()["code"], "budget_exhausted");
    assert_eq!(mock.requests().len(), 5);
    let replay = run.post(":fork", json!({"mode": "replay"})).is(201);
    assert_eq!(types(&host.run_named(text(&replay["runId"])).ended()), types(&run.ended()));

    let branch = run.post(":fork", json!({"mode": "branch", "fromSeq": 0})).is(201);
    assert_eq!(host.run_named(text(&branch["runId"])).error()["code"], "budget_exhausted");
    assert_eq!(mock.requests().len(), 10);
    start(&host, step, "budget", json!({"maxTokens": 90})).outputs();
}

#[test]
fn children_in_parallel_see_what_the_others_have_spent() {
    let (host, mock) = register_tree();
    mock.script(|_| None);
    let step = "sub: {type: workflow, workflow: leaf, for_each: range(4), concurrency: 4}";
    let run = start(&host, step, "budget", json!({"maxTokens": 25}));
    let [first, second, third, fourth] = [(); 4].map(|()| mock.next());
    let next = [first, second].map(|held| {
        held.answer(openai::answer("Hello"));
        mock.next()
    });
    third.answer(openai::answer("Hello"));
    assert_eq!(run.error()["code"], "budget_exhausted");
    next.into_iter().chain([fourth]).for_each(Held::until_abandoned);
    assert_eq!(mock.requests().len(), 6);
}

#[test]
fn what_a_child_spends_counts_though_it_fails_or_nobody_waits_for_it() {
    let (host, mock) = register_tree();
    let ask = format!("type: ai, base_url: '{}/v1', model: small, prompt: Hi", mock.url);
    host.register("leaf", &format!("steps: {{ask: {{{ask}}}, no: {{type: fail, after: ask}}}}"));
    host.register("late", &format!("steps: {{go: {{type: approval}}, ask: {{{ask}, after: go}}}}"));
    let steps = format!(
        "a: {{type: workflow, workflow: leaf, on_child_failure: absorb}},
 b: {{type: workflow, workflow: late, after: a, propagate_cancellation: false}},
 gate: {{type: approval, after: a}}, own: {{{ask}, after: gate}}"
    );
    let run = start(&host, &steps, "budget", json!({"maxTokens": 20}));
    let late = runs_of(&host, "late", 1).remove(0).suspended();
    run.decide("gate", "reject").is(200);
    run.error();
    late.decide("go", "accept").is(200);
    late.outputs();

    let second = retry(&host, &run);
    eventually("the gate", || (second.status() == "waiting-approval").then_some(()));
    second.decide("gate", "accept").is(200);
    assert_eq!((&second.error()["code"], mock.requests().len()), (&json!("budget_exhausted"), 2));
}

#[test]
fn children_that_race_get_exactly_the_retries_and_steps_that_are_left() {
    let (host, shop) = (Host::start(), Mock::start());
    let step = "sub: {type: workflow, workflow: leaf, for_each: range(12), concurrency: 12, on_child_failure: absorb}";
    let calling =
        |keys: &str| format!("steps: {{pay: {{type: http, url: '{}', {keys}}}}}", shop.url);
    shop.script(|_| Some(Answer::status(429)));
    host.register("leaf", &calling("retry: {attempts: 9, delay: 1ms}"));
    start(&host, step, "budget", json!({"maxRetries": 5})).outputs();
    assert_eq!(shop.requests().len(), 12 + 5);

    host.register("leaf", &calling("retry: 1"));
    start(&host, step, "run", json!({"recursionLimit": 8})).outputs();
    assert_eq!(shop.requests().len(), 17 + 7);
}
