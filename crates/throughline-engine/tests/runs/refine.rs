//! Sending work back.

use throughline_engine::run::limits::MAX_HISTORY_ENTRY_BYTES;
use throughline_json::json;
use throughline_protocol::{ErrorCode, RunStatus};

use crate::trial::*;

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
    let mut trial = Trial::start(REVIEW);
    for (round, feedback) in [(1, "shorter"), (2, "warmer")] {
        trial.answer_with("draft", reply(200, &format!("draft {round}")));
        trial.news();
        trial.refine("review", feedback).unwrap();
        assert_eq!(
            trial.news(),
            "interrupt.resolved review, node.resumed review, node.cancelled review:notify, \
             node.completed review, node.started draft"
        );
        let marker = json!({
            "edgeId": "refine-review", "targetNodeId": "draft", "round": round,
            "rearmed": ["draft", "review"],
        });
        assert_eq!(trial.payload("node.completed", "review")["loopback"], marker);
        assert_eq!(trial.states(), "completed running pending pending");
    }
    trial.recover(vec![trial.attempt("draft")]);
    trial.answer_with("draft", reply(200, "draft 3"));
    assert_eq!(trial.bodies("draft"), ["[]", r#"["shorter"]"#, r#"["shorter","warmer"]"#]);
    for step in ["draft", "review:notify"] {
        let calls = trial.calls_of(step);
        let keys =
            Vec::from_iter(calls.iter().map(|call| &request(call).headers["idempotency-key"]));
        assert!(keys.len() == 3 && keys[0] != keys[1] && keys[1] != keys[2]);
    }

    let data = trial.payload("interrupt.requested", "review")["data"].take();
    assert_eq!(data["loopback"], json!({"round": 2, "maxIterations": 2, "exhausted": true}));
    assert_eq!(data["actions"], json!(["accept", "reject"]));
    assert_eq!(trial.refine("review", "again"), Err(ErrorCode::ValidationError));
    trial.vote("review", "ann", "accept").unwrap();
    assert_eq!(trial.outputs(""), json!({"text": "draft 3"}));
}

#[test]
fn one_refine_too_many_can_fail_the_run() {
    let mut trial = Trial::start(&REVIEW.replace("rounds: 2", "rounds: 1, on_exhausted: fail"));
    for _ in 0..2 {
        trial.answer("draft", 200);
        trial.refine("review", "no").unwrap();
    }
    assert!(
        trial.news().contains("workflow.loopback-limit review, cap.breached, node.failed review")
    );
    assert_eq!(trial.failure(""), "loop_limit_exceeded loopback-iterations");
    assert_eq!(trial.payload("run.failed", "")["failedNodeId"], "review");
}

#[test]
fn a_step_still_under_way_is_cancelled_and_its_late_result_dropped() {
    let mut trial = Trial::start(
        "steps:
           draft: {type: noop}
           lint: {CALL, after: draft}
           review: {type: approval, after: [draft, lint], trigger_rule: any_success, refine: {to: draft}}",
    );
    let stale = trial.attempt("lint");
    trial.refine("review", "no").unwrap();
    assert!(trial.news().contains("node.cancelled lint"));
    assert!(!trial.run.awaits(stale) && trial.run.awaits(trial.attempt("lint")));
    assert_eq!(trial.status(), RunStatus::WaitingApproval);
}

#[test]
fn history_holds_each_rounds_outputs_or_their_size() {
    let text = REVIEW.replace("history | map(attribute='refineFeedback.text')", "history");
    let mut trial = Trial::start(&text);
    for body in ["x".repeat(MAX_HISTORY_ENTRY_BYTES), "short".to_owned()] {
        trial.answer_with("draft", reply(200, &body));
        trial.refine("review", "no").unwrap();
    }
    let feedback = json!({"scope": "whole", "text": "no"});
    let history = json!([
        {"round": 1, "outputs": {"truncated": true, "bytes": MAX_HISTORY_ENTRY_BYTES + 37}, "refineFeedback": feedback},
        {"round": 2, "outputs": {"status": 200, "headers": {}, "body": "short"}, "refineFeedback": feedback},
    ]);
    assert_eq!(trial.bodies("draft")[2], history.to_string());
}
