//! What the short form stands for.

use std::time::Duration;

use throughline_engine::param::Param;
use throughline_engine::plan::{Retry, TriggerRule};
use throughline_engine::steps::approval::{Action, Quorum, RejectionPolicy};
use throughline_engine::steps::sleep::Sleep;
use throughline_engine::steps::{CallStep, Step};
use throughline_json::json;

use crate::loaded;

const EVERY_KEY: &str = r#"
id: tour
name: A tour
description: Uses every key.
tags: demo
timeout: 1h
triggers: {by_hand: {type: manual}}
inputs:
  shop: {type: string, required: true, description: The base URL}
  limit: {type: number, default: 1.50}
  note: string
steps:
  done: {type: noop, after: [pay, nap], trigger_rule: any_success, when: true}
  pay:
    type: http
    name: Pay
    url: "{{ inputs.shop }}/pay"
    method: put
    headers: {x-run: "{{ run.id }}"}
    query: {dry: false}
    form: {amount: "{{ inputs.limit }}"}
    accept_status: 409
    retry: {attempts: 5, delay: 200ms, factor: 1.5, max_delay: 1m}
    timeout: 10s
    at_most_once: false
  review:
    type: approval
    title: Go on?
    description: "{{ inputs.note }}"
    value: {limit: "{{ inputs.limit }}"}
    actions: [accept, edit-accept, reject]
    approvers: [ops, finance, legal]
    quorum: 2
    rejection_policy: majority
    required_if: inputs.limit > 1
  ask: {type: input, question: How many?, schema: {type: integer}, timeout: 1d}
  survey: {type: input, questions: [{id: why, question: "Why {{ run.id }}?"}]}
  shipped: {type: wait_for_event, event: order.shipped, schema: true}
  nap: {type: core.delay, for: 1500us}
  doze: {type: sleep, for: "{{ inputs.note }}"}
  night: {type: sleep, until: 2030-01-31T09:00:00Z}
  keep: {type: set, after: done, values: {status: "{{ steps.pay.status }}"}}
  stop: {type: fail, after: pay, trigger_rule: any_failed, message: No luck}
outputs:
  status: "{{ steps.keep.status }}"
"#;

#[test]
fn the_definition_has_openwops_shape() {
    let source = r#"
id: refund
inputs: {order: string}
steps:
  review: {type: approval, when: inputs.order}
  pay: {type: http, after: review, url: "https://shop.example/{{ inputs.order }}", retry: 2}
outputs: {id: "{{ steps.pay.body.id }}"}
"#;
    let expected = json!({
        "id": "refund", "name": "refund", "version": "1.0.0",
        "nodes": [
            {
                "id": "review", "typeId": "core.approvalGate", "name": "review",
                "position": {"x": 0, "y": 0}, "config": {"actions": ["accept", "reject"]},
                "inputs": {}, "settings": {"when": "inputs.order"},
            },
            {
                "id": "pay", "typeId": "core.openwop.http.fetch", "name": "pay",
                "position": {"x": 0, "y": 120},
                "config": {"url": "https://shop.example/{{ inputs.order }}", "retry": {"maxAttempts": 2}},
                "inputs": {}, "settings": {"templates": true},
            },
        ],
        "edges": [{"id": "e1", "sourceNodeId": "review", "targetNodeId": "pay"}],
        "triggers": [],
        "variables": [{"name": "order", "type": "string"}],
        "metadata": {"customProperties": {"throughline": {"outputs": {"id": "{{ steps.pay.body.id }}"}}}},
        "settings": {"timeout": 0},
    });
    assert_eq!(loaded(source).definition, expected);
}

#[test]
fn the_definition_loads_as_itself_with_no_warning() {
    let first = loaded(EVERY_KEY);
    let second = loaded(&first.definition.to_string());
    assert_eq!(second.definition.to_string(), first.definition.to_string());
    assert_eq!((first.warnings, second.warnings), (vec![], vec![]));
}

#[test]
fn sources_come_first_and_the_rest_keep_their_order() {
    let plan = loaded(EVERY_KEY).plan;
    let order: Vec<_> = plan.order.iter().map(|node| plan.nodes[*node].id.as_str()).collect();
    assert_eq!(order.join(" "), "pay review ask survey shipped nap done doze night keep stop");
    let done = &plan.nodes[0];
    assert_eq!((done.rule, done.incoming.len()), (TriggerRule::AnySuccess, 2));
    assert_eq!(done.targets, [plan.index_by_id["keep"]]);
}

#[test]
fn each_key_reaches_the_plan() {
    let plan = loaded(EVERY_KEY).plan;
    let node = |id: &str| &plan.nodes[plan.index_by_id[id]];
    assert_eq!(plan.timeout, Some(Duration::from_secs(3600)));
    assert_eq!(
        plan.variables.iter().map(|input| input.required).collect::<Vec<_>>(),
        [true, false, false]
    );
    assert_eq!(plan.variables[1].default.as_ref().unwrap().to_string(), "1.50");

    let (delay, max_delay) = (Duration::from_millis(200), Duration::from_secs(60));
    assert_eq!(node("pay").retry, Retry { attempts: Some(5), delay, factor: 1.5, max_delay });
    assert_eq!(node("pay").timeout, Some(Duration::from_secs(10)));
    let Step::Call(CallStep::Http(pay)) = &node("pay").step else { panic!() };
    assert!(matches!(pay.method, Some(Param::Fixed(http::Method::PUT))));
    assert!(matches!((&pay.headers, &pay.query), (Param::Computed(_), Param::Fixed(_))));
    assert_eq!(pay.rules.accept_status, [409]);

    let Step::Approval(review) = &node("review").step else { panic!() };
    assert_eq!(review.actions, [Action::Accept, Action::EditAccept, Action::Reject]);
    assert!(matches!(review.quorum, Param::Fixed(Quorum(2))));
    assert_eq!(review.rejection_policy, RejectionPolicy::Majority);
    assert!(review.required_if.is_some() && review.value.is_some() && review.approvers.is_some());

    let Step::Interrupt(ask) = &node("ask").step else { panic!() };
    let question = json!({"id": "q1", "question": "How many?", "schema": {"type": "integer"}});
    assert_eq!(ask.data.as_constant(), Some(&json!({"questions": [question]})));
    assert!(ask.answer_schemas["q1"].check(&json!("3")).is_err());

    let Step::Interrupt(shipped) = &node("shipped").step else { panic!() };
    let data = json!({"eventType": "order.shipped", "correlation": {}});
    assert_eq!(shipped.data.as_constant(), Some(&data));
    assert!(shipped.resume_schema.is_some());

    let Step::Sleep(Sleep::For(Param::Fixed(nap))) = node("nap").step else { panic!() };
    assert_eq!(nap, Duration::from_millis(2));
    assert!(matches!(node("doze").step, Step::Sleep(Sleep::For(Param::Computed(_)))));
    assert!(matches!(node("night").step, Step::Sleep(Sleep::Until(Param::Fixed(_)))));
}
