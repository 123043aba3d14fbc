//! The `workflow` step.

use std::sync::Arc;

use throughline_testbed::Postgres;

use super::*;
use crate::sources::{ASLEEP, GATE};

const CALLS_CHILD: &str = "steps: {sub: {type: workflow, workflow: child}}";

pub fn child_of(host: &Client, parent: &Run) -> Run {
    host.run_named(text(&parent.until("node.dispatched")["childRunId"]))
}

fn runs_of(host: &Client, workflow: &str) -> Vec<Value> {
    items(&host.get(&format!("/runs?workflowId={workflow}&limit=100")).is(200)["runs"]).to_vec()
}

#[test]
fn a_child_takes_inputs_waits_over_a_crash_and_gives_outputs() {
    let host = Host::start();
    let child = "
inputs: {total: {type: number, required: true}, currency: {type: string, default: EUR}}
steps: {gate: {type: approval}}
outputs: {text: '{{ inputs.total }} {{ inputs.currency }}'}";
    host.register("child", child);
    let source = "
steps: {sub: {type: workflow, workflow: child, inputs: {total: '{{ 2 + 3 }}'}}}
outputs: {text: '{{ steps.sub.outputs.text }}'}";
    let parent = host.person("ann").launch(source, json!({}));
    let child = child_of(&host, &parent).suspended();
    assert_eq!(
        (parent.status(), &child.snapshot()["owner"]),
        ("running".to_owned(), &parent.snapshot()["owner"])
    );
    host.restart();
    child.decide("gate", "accept").is(200);
    assert_eq!(parent.outputs(), json!({"text": "5 EUR"}));
    let outputs =
        json!({"childRunId": child.id, "childStatus": "completed", "outputs": {"text": "5 EUR"}});
    assert_eq!(parent.until("node.completed")["outputs"], outputs);

    let [top, below] = [&parent, &child].map(|run| run.get("/ancestry").is(200));
    assert_eq!(top, json!({"runId": parent.id, "hostId": text(&top["hostId"]), "parent": null}));
    assert_eq!(
        below["parent"],
        json!({"runId": parent.id, "hostId": top["hostId"], "cause": "core.subWorkflow"})
    );
    assert_eq!(child.snapshot().get("parentRunId"), None);
    child.by(&host.tenant("other")).get("/ancestry").refused(403, "id_tenant_mismatch");

    replayed(&host, &parent);
    assert_eq!(runs_of(&host, "child").len(), 1);
    assert_eq!(replayed(&host, &child).get("/ancestry").is(200)["parent"], Value::Null);
}

#[test]
fn the_subworkflow_fixtures() {
    let host = Host::in_test_mode();
    let parent = host.fixture("subworkflow-parent");
    assert_eq!(parent.steps_with("node.completed"), ["parent-start", "subwf-call", "parent-end"]);
    assert_eq!(parent.snapshot()["variables"]["childOutcome"], "child-completed");

    let parent = host.fixture("interrupt-parent-child-cancel");
    let child = child_of(&host, &parent).suspended();
    parent.cancel().is(200);
    let cancelled = child.until("run.cancelled");
    assert_eq!(
        (&cancelled["reason"], &cancelled["parentRunId"]),
        (&json!("parent-cancelled"), &json!(parent.id))
    );
    child.decide("child-gate", "accept").refused(409, "interrupt_already_resolved");
}

#[test]
fn a_cancellation_reaches_grandchildren_through_a_crash() {
    let host = Host::start();
    host.register("leaf", ASLEEP);
    host.register("child", "steps: {sub: {type: workflow, workflow: leaf}}");
    let parent = host.launch(CALLS_CHILD, json!({}));
    let leaf = child_of(&host, &child_of(&host, &parent));
    parent.cancel().is(200);
    host.restart();
    assert_eq!(leaf.until("run.cancelled")["reason"], "parent-cancelled");
}

#[test]
fn a_child_that_cannot_start_or_is_cancelled_fails_its_step() {
    let host = Host::start();
    host.register("test", CALLS_CHILD);
    host.post("/runs", json!({"workflowId": "test"}))
        .refused(422, "node_config_invalid")
        .saying("`child`");
    host.register("child", crate::sources::CALL);
    assert_contains(
        text(&host.start_run("test", json!({})).error()["message"]),
        "input `url` is required",
    );

    host.register("child", GATE);
    let parent = host.start_run("test", json!({}));
    child_of(&host, &parent).cancel().is(200);
    assert_eq!(parent.error()["details"]["reason"], "child-cancelled");
}

#[test]
fn a_workflow_that_calls_itself_stops_at_the_depth_limit() {
    let host = Host::start();
    host.register("child", CALLS_CHILD);
    assert_eq!(host.start_run("child", json!({})).error()["code"], "recursion_limit_exceeded");
    assert_eq!(runs_of(&host, "child").len(), 9);
}

const DOUBLE: &str = "
inputs: {n: number}
steps: {nap: {type: sleep, for: 5ms}}
outputs: {twice: '{{ inputs.n * 2 }}'}";

const FAN_OUT: &str = "
steps:
  each: {type: workflow, workflow: child, for_each: range(90), concurrency: 4, inputs: {n: '{{ item }}'}}
outputs: {all: \"{{ steps.each.results | map(attribute='outputs.twice') }}\"}";

fn has_each_child_once(host: &Client, parent: &Run) {
    assert_eq!(parent.outputs()["all"], json!(Vec::from_iter((0..90).map(|n| n * 2))));
    assert_eq!(runs_of(host, "child").len(), 90);
}

fn until_more_children(host: &Client, parent: &Run) {
    let before = count(&parent.by(host).log(), "node.dispatched");
    let is_further = |now: &usize| *now > before || *now == 90;
    eventually("another child", || {
        Some(count(&parent.by(host).log(), "node.dispatched")).filter(is_further)
    });
}

#[test]
fn crashes_neither_lose_nor_double_a_child() {
    let host = Host::start();
    host.register("child", DOUBLE);
    let parent = host.launch(FAN_OUT, json!({}));
    for _ in 0..4 {
        until_more_children(&host, &parent);
        host.restart();
    }
    has_each_child_once(&host, &parent);
}

#[test]
fn another_node_takes_over_a_parent_and_its_children() {
    let database = Arc::new(Database::on(&Postgres::shared()));
    let [leaving, heir] = [(); 2].map(|()| Host::on(Arc::clone(&database), &[]));
    leaving.register("child", DOUBLE);
    let parent = leaving.launch(FAN_OUT, json!({})).by(&heir);
    until_more_children(&heir, &parent);
    leaving.stop().succeeded();
    has_each_child_once(&heir, &parent);
}

#[test]
fn a_retry_goes_on_inside_the_children_and_repeats_none_of_their_steps() {
    let (host, shop) = (Host::start(), Mock::start());
    let child = "
inputs: {url: string}
steps:
  pay: {type: http, url: '{{ inputs.url }}/pay'}
  ship: {type: http, after: pay, url: '{{ inputs.url }}/ship'}";
    host.register("child", child);
    let source = "
inputs: {shop: string}
steps:
  each: {type: workflow, workflow: child, for_each: [a, b, c], concurrency: 3, inputs: {url: '{{ inputs.shop }}/{{ item }}'}}";
    shop.script(|request| request.line.ends_with("/pay").then(|| Answer::status(200)));
    let failed = host.launch(source, json!({"shop": shop.url}));
    let mut shipping = [(); 3].map(|()| shop.next());
    shipping.sort_by_key(|held| held.request.line.clone());
    let [refused, aborted, also_aborted] = shipping;
    shop.script(|_| Some(Answer::status(200)));
    refused.answer(Answer::status(422));
    aborted.until_abandoned();
    also_aborted.until_abandoned();

    let error = failed.error();
    assert_eq!(
        (&error["code"], &error["details"]["reason"]),
        (&json!("upstream_unavailable"), &json!("child-failed"))
    );
    let by_hand = retry(&host, &host.run_named(text(&error["details"]["childRunId"])));
    by_hand.outputs();
    let parent = retry(&host, &failed);
    let children = column(items(&parent.outputs()["results"]), "childRunId");
    assert_eq!(children[0], by_hand.id);
    assert_eq!(host.run_named(&children[1]).get("/ancestry").is(200)["parent"]["runId"], parent.id);
    assert_eq!((keys(&shop, "/pay").len(), keys(&shop, "/ship").len()), (3, 6));
    assert_eq!(keys(&shop, "/b/ship")[0], keys(&shop, "/b/ship")[1]);
    replayed(&host, &parent);
}
