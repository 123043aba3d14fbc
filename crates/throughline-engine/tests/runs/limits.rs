//! The bounds on one run, and on what it is started with.

use throughline_engine::limits::{MAX_LOG_BYTES, MAX_LOST_CALLS, MAX_OUTPUT_BYTES};
use throughline_engine::steps::http::{HttpReply, ReplyBody};
use throughline_json::{MAX_DEPTH, Value, json};
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!([inner]))
}

#[test]
fn the_recursion_limit_counts_steps_that_start_and_neither_skips_nor_retries() {
    let text = "steps:
        skipped: {type: noop, when: '1 > 2'}
        a: {CALL}
        b: {type: noop, after: a}
        c: {type: noop, after: b}";
    let run_under = |limit: u32| {
        let mut host = Harness::of(load(text), configured("run", json!({"recursionLimit": limit})));
        host.answer("a", 503);
        host.wake();
        host.answer("a", 200);
        host
    };
    assert_eq!(run_under(3).status(), RunStatus::Completed);
    let host = run_under(2);
    let breach = json!({"kind": "node-executions", "limit": 2, "observed": 3, "nodeId": "c"});
    assert_eq!(host.payload("cap.breached", ""), breach);
    assert_eq!(host.failure(""), "recursion_limit_exceeded node-executions");
}

#[test]
fn the_retry_budget_is_shared_by_all_steps() {
    let options = configured("budget", json!({"maxRetries": 1}));
    let mut host = Harness::of(load("steps: {a: {CALL}, b: {CALL}}"), options);
    host.answer("a", 503);
    assert_eq!(host.states(), "retrying running");
    host.answer("b", 503);
    assert_eq!(host.states(), "cancelled failed");
}

#[test]
fn a_call_that_is_lost_again_and_again_fails_at_last() {
    let mut host = Harness::start("steps: {pay: {CALL}}");
    for _ in 0..MAX_LOST_CALLS {
        host.recover(vec![]);
    }
    assert_eq!(host.status(), RunStatus::Running);
    host.recover(vec![]);
    assert_eq!(host.failure(""), "internal_error call-lost");
}

#[test]
fn a_reply_that_cannot_be_stored_fails_its_step_without_a_retry() {
    for (reply, reason) in [
        (HttpReply { body: ReplyBody::TooLarge, ..*reply(200, "") }.into(), "output-too-large"),
        (reply(200, &"x".repeat(MAX_OUTPUT_BYTES)), "output-too-large"),
        (reply(200, &nested(MAX_DEPTH).to_string()), "output-unstorable"),
    ] {
        let mut host = Harness::start("steps: {pay: {CALL}}");
        host.answer_with("pay", reply);
        assert_eq!(host.failure(""), format!("payload_too_large {reason}"));
    }
}

#[test]
fn the_deepest_answer_that_is_admitted_reads_back_from_the_log() {
    let mut host = Harness::start("steps: {gate: {type: approval}}");
    let rejection = |depth| json!({"action": "reject", "feedback": nested(depth)});
    assert_eq!(host.resolve("gate", "ann", rejection(MAX_DEPTH)), Err(ErrorCode::ValidationError));
    host.resolve("gate", "ann", rejection(MAX_DEPTH - 1)).unwrap();
    assert_eq!(host.failure(""), "approval_rejected rejected");
}

#[test]
fn large_outputs_come_over_several_decisions_until_the_log_is_full() {
    let copies = (0..18).map(|index| {
        format!("copy{index}: {{type: set, after: big, values: {{v: '{{{{ steps.big.body }}}}'}}}}")
    });
    let copies = copies.collect::<Vec<_>>().join(", ");
    let mut host = Harness::start(&format!("steps: {{big: {{CALL}}, {copies}}}"));
    // An array is logged as a copy of its text, which is fast even in an unoptimised build.
    host.answer_with("big", reply(200, &format!(r#"["{}"]"#, "x".repeat(15 << 20))));
    while host.status() == RunStatus::Running {
        host.new_events();
        assert_eq!(host.wake(), 0);
        assert!(host.new_events().matches("node.completed").count() <= 1);
    }
    assert_eq!(host.failure(""), "payload_too_large log-too-large");
    assert!(host.log.iter().map(|record| record.payload.len()).sum::<usize>() <= MAX_LOG_BYTES);
}

#[test]
fn a_missing_mistyped_or_misspelt_input_is_refused_by_name() {
    let text = "
        inputs: {order: {type: string, required: true}, amount: {type: number, default: 5}}
        steps: {a: {type: set, values: {amount: '{{ inputs.amount }}'}}}";
    let start = |inputs| Harness::numbered(1, load(text), with_inputs(inputs));
    for (inputs, cause) in [
        (json!({}), "input `order` is required"),
        (json!({"order": 1}), "input `order` must be of type string, not a number"),
        (json!({"order": "o", "amuont": 1}), "there is no input `amuont`; did you mean `amount`?"),
    ] {
        assert_eq!(start(inputs).err().unwrap().message, cause);
    }
    assert_eq!(start(json!({"order": "o"})).unwrap().outputs(""), json!({"amount": 5}));
}

#[test]
fn a_request_that_is_too_large_is_never_built() {
    // Written out, the pairs would take 6 GB, and the text 36 MB.
    let inputs = json!({"text": "k".repeat(60_000)});
    let pairs = "{{ { inputs.text: [0] * 100000 } }}";
    let text = &*"{{ inputs.text }}".repeat(600);
    let repeated = ["query", "form", "headers"].map(|key| (key, pairs));
    for (key, value) in repeated.into_iter().chain([("body", text), ("json", text)]) {
        let text =
            format!("{{inputs: {{text: string}}, steps: {{a: {{CALL, {key}: '{value}'}}}}}}");
        let host = Harness::of(load(&text), with_inputs(inputs.clone()));
        assert_eq!(host.failure(""), "payload_too_large request-too-large", "{key}");
    }
}

#[test]
fn a_run_whose_log_fills_with_anything_but_outputs_fails() {
    let gates: Vec<_> = (0..8).map(|index| format!("gate{index}")).collect();
    let steps: String = gates.iter().map(|id| format!("{id}: {{type: approval}}, ")).collect();
    let last = format!("{{type: noop, trigger_rule: all_complete, after: [{}]}}", gates.join(", "));
    let mut host = Harness::start(&format!("steps: {{{steps} last: {last}}}"));
    // Feedback is logged with the answer, and twice with the step's failure.
    let rejection = json!({"action": "reject", "feedback": "x".repeat(MAX_LOG_BYTES / 8)});
    let taken = gates.iter().filter(|id| host.resolve(id, "ann", rejection.clone()).is_ok());
    assert_eq!(taken.count(), 3);
    assert_eq!(host.failure(""), "payload_too_large log-too-large");
}
