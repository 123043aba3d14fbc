//! `for_each` and `repeat`.

use std::collections::BTreeSet;

use throughline_engine::run::{DrainPolicy, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

fn each(keys: &str) -> Harness {
    Harness::start(&format!(
        "steps: {{push: {{CALL, for_each: [a, b, c], body: '{{{{ index }}}} {{{{ item }}}}', {keys}}}}}"
    ))
}

fn statuses(outputs: &Value) -> Value {
    outputs["results"].as_array().unwrap().iter().map(|result| result["status"].clone()).collect()
}

#[test]
fn passes_keep_to_the_limit_and_results_to_the_order_of_the_items() {
    let mut host = each("concurrency: 2");
    assert_eq!(host.calling(), ["push:0", "push:1"]);
    host.answer("push:1", 201);
    assert_eq!(host.calling(), ["push:0", "push:2"]);
    assert_eq!(host.bodies("push:2"), ["2 c"]);
    let progress = json!({"completed": 1, "failed": 0, "suspended": 0});
    assert_eq!(host.snapshot()["nodeStates"]["push"]["passes"], progress);
    host.answer("push:2", 202);
    host.answer("push:0", 200);
    assert_eq!(
        host.new_events(),
        "run.started, node.started push, node.completed push, run.completed"
    );
    assert_eq!(statuses(&host.outputs("push")), json!([200, 201, 202]));
    assert_eq!(host.outputs("push")["errors"], json!([]));
    let keys = host.calls.iter().map(|call| request(call).headers["idempotency-key"].as_bytes());
    assert_eq!(keys.collect::<BTreeSet<_>>().len(), 3);
}

#[test]
fn each_pass_has_its_own_retries_and_keeps_its_place_while_it_waits() {
    let mut host = each("retry: 2");
    for pass in ["push:0", "push:1", "push:2"] {
        host.new_events();
        host.answer(pass, 503);
        assert_eq!((host.new_events(), host.calling()), (format!("node.retried {pass}"), vec![]));
        host.wake();
        host.answer(pass, 200);
    }
    assert_eq!(host.status(), RunStatus::Completed);
}

#[test]
fn the_first_failed_pass_fails_the_step_and_is_named() {
    let mut host = each("concurrency: 2");
    host.new_events();
    host.answer("push:1", 404);
    assert_eq!(host.new_events(), "node.failed push:1, node.failed push, run.failed");
    let error = host.payload("run.failed", "")["error"].take();
    assert_eq!(error["message"], "item 1: the server answered 404 Not Found");
    assert_eq!((&error["details"]["index"], host.calls.len()), (&json!(1), 2));
}

#[test]
fn continue_on_error_gathers_the_failures_in_order() {
    let mut host = each("concurrency: 3, continue_on_error: true");
    for (pass, status) in [("push:2", 410), ("push:1", 200), ("push:0", 404)] {
        host.answer(pass, status);
    }
    let outputs = host.outputs("");
    assert_eq!(statuses(&outputs), json!([null, 200, null]));
    let errors = outputs["errors"].as_array().unwrap().iter();
    let errors = errors.map(|e| json!([e["index"], e["item"], e["error"]["details"]["status"]]));
    assert_eq!(errors.collect::<Value>(), json!([[0, "a", 404], [2, "c", 410]]));
}

#[test]
fn a_crash_or_a_pause_repeats_only_the_passes_in_flight() {
    let mut host = each("concurrency: 2");
    host.answer("push:0", 200);
    host.recover(vec![host.attempt("push:2")]);
    host.pause(DrainPolicy::Immediate).unwrap();
    host.resume().unwrap();
    let sent = ["push:0", "push:1", "push:2"].map(|pass| host.calls_of(pass).len());
    assert_eq!(sent, [1, 3, 2]);
}

#[test]
fn a_draining_pause_starts_no_further_pass() {
    let mut host = each("concurrency: 1");
    host.pause(DrainPolicy::DrainCurrentNode).unwrap();
    host.answer("push:0", 200);
    assert!(host.new_events().ends_with("run.paused") && host.calling().is_empty());
    host.resume().unwrap();
    assert_eq!(host.calling(), ["push:1"]);
}

#[test]
fn each_pass_of_an_approval_is_asked_under_its_own_id() {
    let mut host = Harness::start(
        "steps: {line: {type: approval, for_each: [a, b, c], concurrency: 2, value: '{{ item }}'}}",
    );
    assert_eq!(host.vote("line", "ann", "accept"), Err(ErrorCode::NotFound));
    assert_eq!(host.vote("line:2", "ann", "accept"), Err(ErrorCode::NotFound));
    host.vote("line:1", "bob", "accept").unwrap();
    assert_eq!(host.vote("line:1", "ann", "accept"), Err(ErrorCode::InterruptAlreadyResolved));
    host.vote("line:2", "ann", "accept").unwrap();
    host.vote("line:0", "ann", "accept").unwrap();
    let second = host.outputs("")["results"][1].take();
    assert_eq!((&second["value"], &second["decided_by"]), (&json!("b"), &json!("bob")));
}

#[test]
fn items_that_are_no_list_or_too_many_fail_the_step_and_none_complete_it() {
    let text = "{inputs: {list: array}, steps: {s: {type: noop, for_each: inputs.list}}}";
    let run = |items| Harness::of(load(text), with_inputs(json!({"list": items})));
    assert_eq!(run(json!([])).outputs(""), json!({"results": [], "errors": []}));
    let message = |host: Harness| host.payload("run.failed", "")["error"]["message"].take();
    let too_many = message(run(json!(vec![0; 100_001])));
    assert_eq!(too_many, "`for_each`: expected at most 100000 items, found 100001");
    let no_list = message(Harness::start("steps: {s: {type: noop, for_each: run.id}}"));
    assert_eq!(no_list, "`for_each`: expected an array, found a string");
}

#[test]
fn a_long_pure_loop_spans_several_decisions_and_counts_as_one_step() {
    let text = "steps: {s: {type: set, for_each: range(3000), values: {n: '{{ item * 2 }}'}}}";
    let mut host = Harness::of(load(text), configured("run", json!({"recursionLimit": 1})));
    let mut decisions = 1;
    while host.status() == RunStatus::Running {
        assert_eq!(host.wake(), 0);
        decisions += 1;
    }
    assert_eq!((decisions, &host.outputs("")["results"][2999]), (3, &json!({"n": 5998})));
}

#[test]
fn a_loop_stops_calling_once_its_results_are_too_large_to_keep() {
    let mut host =
        Harness::start("steps: {s: {CALL, for_each: range(30), continue_on_error: true}}");
    let body = format!(r#"["{}"]"#, "x".repeat(15 << 20));
    while let Some(pass) = host.calling().pop() {
        host.answer_with(&pass, reply(200, &body));
    }
    assert_eq!((&*host.failure("s"), host.calls.len()), ("payload_too_large log-too-large", 18));
}

const PAGES: &str = "steps:
  page:
    {CALL, body: '{{ previous.body.next | default(1) }}', repeat: {while: previous.body.next, max: 3}}";

#[test]
fn repeat_hands_each_pass_the_one_before_until_its_condition_fails() {
    let mut host = Harness::start(PAGES);
    host.answer_with("page:0", reply(200, r#"{"next": 7}"#));
    host.answer_with("page:1", reply(201, r#"{"next": null}"#));
    assert_eq!([host.bodies("page:0"), host.bodies("page:1")], [["1"], ["7"]]);
    assert_eq!(statuses(&host.outputs("")), json!([200, 201]));
}

#[test]
fn repeat_fails_at_its_max_only_if_there_was_more_to_do() {
    for (last, expected) in [("null", RunStatus::Completed), ("4", RunStatus::Failed)] {
        let mut host = Harness::start(PAGES);
        for (pass, next) in [("page:0", "2"), ("page:1", "3"), ("page:2", last)] {
            host.answer_with(pass, reply(200, &format!(r#"{{"next": {next}}}"#)));
        }
        assert_eq!(host.status(), expected);
        assert!(last == "null" || host.failure("") == "loop_limit_exceeded repeat-max");
    }
}

#[test]
fn repeat_waits_between_passes_and_not_after_the_last() {
    let text = "steps: {poll: {CALL, repeat: {max: 2, delay: 5s}}}";
    let mut host = Harness::of(load(text), RunOptions::default());
    host.skip(300).answer("poll:0", 200);
    host.recover(vec![]);
    assert_eq!((host.calling(), host.wake()), (vec![], 5_000));
    host.answer("poll:1", 200);
    assert_eq!(host.status(), RunStatus::Completed);
}
