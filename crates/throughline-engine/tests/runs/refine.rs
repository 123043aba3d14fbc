//! Sending work back.

use throughline_engine::limits::MAX_HISTORY_ENTRY_BYTES;
use throughline_engine::run::RunOptions;
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

const REVIEW: &str = r#"
steps:
  fetch: {type: noop}
  draft: {CALL, after: fetch, json: "{{ history | map(attribute='refineFeedback.text') }}"}
  review:
    type: approval
    after: draft
    value: '{{ steps.draft.body }}'
    refine: {to: draft, max_rounds: 2}
    notify: {CALL, body: '{{ link }}'}
  send: {type: set, after: review, values: {text: '{{ steps.review.value }}'}}
"#;

#[test]
fn each_refine_reruns_the_region_alone_until_it_is_withdrawn() {
    let mut host = Harness::start(REVIEW);
    for (round, feedback) in [(1, "shorter"), (2, "warmer")] {
        host.answer_with("draft", reply(200, &format!("draft {round}")));
        host.new_events();
        host.refine("review", feedback).unwrap();
        assert_eq!(
            host.new_events(),
            "interrupt.resolved review, node.resumed review, node.cancelled review:notify, \
             node.completed review, node.started draft"
        );
        let marker = json!({
            "edgeId": "refine-review", "targetNodeId": "draft", "round": round,
            "rearmed": ["draft", "review"],
        });
        assert_eq!(host.payload("node.completed", "review")["loopback"], marker);
        assert_eq!(host.states(), "completed running pending pending");
    }
    host.recover(vec![host.attempt("draft")]);
    host.answer_with("draft", reply(200, "draft 3"));
    assert_eq!(host.bodies("draft"), ["[]", r#"["shorter"]"#, r#"["shorter","warmer"]"#]);
    for step in ["draft", "review:notify"] {
        let calls = host.calls_of(step);
        let keys =
            Vec::from_iter(calls.iter().map(|call| &request(call).headers["idempotency-key"]));
        assert!(keys.len() == 3 && keys[0] != keys[1] && keys[1] != keys[2]);
    }

    let data = host.payload("interrupt.requested", "review")["data"].take();
    assert_eq!(data["loopback"], json!({"round": 2, "maxIterations": 2, "exhausted": true}));
    assert_eq!(data["actions"], json!(["accept", "reject"]));
    assert_eq!(host.refine("review", "again"), Err(ErrorCode::ValidationError));
    host.vote("review", "ann", "accept").unwrap();
    assert_eq!(host.outputs(""), json!({"text": "draft 3"}));
}

#[test]
fn one_refine_too_many_can_fail_the_run() {
    let mut host = Harness::start(&REVIEW.replace("rounds: 2", "rounds: 1, on_exhausted: fail"));
    for _ in 0..2 {
        host.answer("draft", 200);
        host.refine("review", "no").unwrap();
    }
    assert!(
        host.new_events()
            .contains("workflow.loopback-limit review, cap.breached, node.failed review")
    );
    assert_eq!(host.failure(""), "loop_limit_exceeded loopback-iterations");
    assert_eq!(host.payload("run.failed", "")["failedNodeId"], "review");
}

#[test]
fn a_step_still_under_way_is_cancelled_and_its_late_result_dropped() {
    let mut host = Harness::start(
        "steps:
           draft: {type: noop}
           lint: {CALL, after: draft}
           review: {type: approval, after: [draft, lint], trigger_rule: any_success, refine: {to: draft}}",
    );
    let stale = host.attempt("lint");
    host.refine("review", "no").unwrap();
    assert!(host.new_events().contains("node.cancelled lint"));
    assert!(!host.run.awaits(stale) && host.run.awaits(host.attempt("lint")));
    assert_eq!(host.status(), RunStatus::WaitingApproval);
}

#[test]
fn history_holds_each_rounds_outputs_whole_and_a_port_gets_the_size_of_large_ones() {
    let large = "x".repeat(MAX_HISTORY_ENTRY_BYTES);
    let third_request = |workflow| {
        let mut host = Harness::of(workflow, RunOptions::default());
        for body in [&large, "short"] {
            host.answer_with("draft", reply(200, body));
            host.refine("review", "no").unwrap();
        }
        host.bodies("draft")[2].parse::<Value>().unwrap()
    };
    let text =
        "steps: {draft: {CALL}, review: {type: approval, after: draft, refine: {to: draft}}}";
    let read = third_request(load(&text.replace("CALL", "CALL, json: '{{ history }}'")));
    assert_eq!([&read[0]["outputs"]["body"], &read[1]["outputs"]["body"]], [&large, "short"]);

    let wired = third_request(load_edited(text, |definition| {
        definition["edges"][1]["loopback"]["historyInput"] = "body".into();
    }));
    let feedback = json!({"scope": "whole", "text": "no"});
    let history = json!([
        {"round": 1, "outputs": {"truncated": true, "bytes": MAX_HISTORY_ENTRY_BYTES + 48}, "refineFeedback": feedback},
        {"round": 2, "outputs": {"status": 200, "headers": {}, "body": "short", "links": {}}, "refineFeedback": feedback},
    ]);
    assert_eq!(wired, history);
}

#[test]
fn a_repeat_of_one_rounds_callback_does_not_end_the_next_rounds_wait() {
    let second_round = |first: &str, draft: &str| {
        let mut host = Harness::start(&format!(
            "steps:
               first: {{CALL, {first}}}
               draft: {{CALL, after: first, {draft}}}
               ready: {{type: wait_for_event, after: draft}}
               review: {{type: approval, after: ready, refine: {{to: draft}}}}"
        ));
        host.answer("first", 200);
        host.answer("draft", 200);
        host.call_back("ready", json!({"file": 1})).unwrap();
        host.refine("review", "again").unwrap();
        host.recover(Vec::new());
        host
    };
    let hands_out = "body: \"{{ callback_url('ready') }}\"";
    let mut host = second_round("", hands_out);
    let url = host.bodies("draft").pop().unwrap().to_owned();
    assert_eq!(url, "https://host.test/token-of-ready@1");
    host.answer_with("draft", reply(200, &url));
    assert_eq!(host.outputs("draft")["body"], "https://host.test/[REDACTED]");
    assert_eq!(
        host.call_back("ready", json!({"file": 1})),
        Err(ErrorCode::InterruptAlreadyResolved)
    );
    host.call_back("ready@1", json!({"file": 2})).unwrap();
    assert_eq!(host.outputs("ready")["payload"]["file"], 2);
    host.vote("review", "ann", "accept").unwrap();
    host.assert_replays(0);

    assert_eq!(second_round(hands_out, "").call_back("ready", json!({"file": 2})), Ok(()));
}
