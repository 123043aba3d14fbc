//! Calls: their requests, their replies, their retries and their keys.

use std::collections::BTreeSet;
use std::time::Duration;

use throughline_engine::run::{CallResult, DrainPolicy, Input, Run, RunOptions};
use throughline_engine::steps::Reply;
use throughline_json::json;
use throughline_protocol::{ErrorCode, Failure, RunId, RunStatus, Subject};

use crate::harness::*;

const PAY: &str = "steps: {pay: {CALL}}";

fn keys(host: &Harness, step: &str) -> Vec<String> {
    let calls = host.calls_of(step).into_iter();
    calls
        .map(|call| request(call).headers["idempotency-key"].to_str().unwrap().to_owned())
        .collect()
}

#[test]
fn exact_numbers_and_key_order_pass_from_a_reply_into_the_next_request() {
    let mut host = Harness::start(
        "steps:
          order: {CALL}
          pay: {CALL, after: order, timeout: 5s, json: '{{ steps.order.body }}'}",
    );
    let body = r#"{"z":123456789012345678901234567890,"a":1.10,"nul":"\u0000"}"#;
    host.answer_with("order", reply(200, body));
    let [order, pay] = &host.calls[..] else { panic!("{:?}", host.calls) };
    assert_eq!((request(order).method.as_str(), order.timeout), ("GET", Duration::from_secs(30)));
    assert_eq!((request(pay).method.as_str(), pay.timeout), ("POST", Duration::from_secs(5)));
    assert_eq!(request(pay).body.bytes, body);
}

#[test]
fn only_408_429_and_5xx_are_retried_and_other_refusals_fail_at_once() {
    let outcomes: [(&str, &[u16]); 3] = [
        ("completed", &[200, 204, 299, 410]),
        ("retrying", &[408, 429, 500, 503, 599]),
        ("failed", &[301, 304, 400, 404, 409]),
    ];
    for (expected, statuses) in outcomes {
        for &status in statuses {
            let mut host = Harness::start("steps: {pay: {CALL, accept_status: [410]}}");
            host.answer("pay", status);
            assert_eq!(host.state("pay"), expected, "{status}");
        }
    }
}

#[test]
fn a_transport_fault_is_retried_and_a_refused_address_is_not() {
    for (failure, expected) in [
        (Failure::transient(ErrorCode::UpstreamUnavailable, "connect", "reset"), "retrying"),
        (Failure::permanent(ErrorCode::EgressDenied, "blocked", "private"), "failed"),
    ] {
        let mut host = Harness::start(PAY);
        let attempt = host.attempt("pay");
        host.decide(Input::CallEnded { attempt, result: Err(failure) }).unwrap();
        assert_eq!(host.state("pay"), expected);
    }
}

#[test]
fn by_default_a_call_has_eight_attempts_and_waits_that_it_is_asked_for_use_none() {
    let mut host = Harness::start(PAY);
    host.new_events();
    for status in [503, 429, 429].repeat(7) {
        host.answer("pay", status);
        host.wake();
        assert_eq!(host.new_events(), "node.retried pay, node.started pay");
    }
    host.answer("pay", 503);
    assert_eq!(host.new_events(), "node.failed pay, run.failed");
}

#[test]
fn waits_grow_by_their_factor_up_to_the_longest_with_jitter_that_differs_by_run() {
    let text = "steps: {pay: {CALL, retry: {attempts: 5, delay: 1s, factor: 3, max_delay: 10s}}}";
    let waits_of = |run| {
        let mut host = Harness::numbered(run, load(text), Default::default()).unwrap();
        [1_000, 3_000, 9_000, 10_000].map(|least| {
            host.answer("pay", 500);
            host.skip(least - 1).tick();
            assert_eq!(host.state("pay"), "retrying");
            let wait = least - 1 + host.wake();
            assert!(wait <= least + least / 4, "{wait} ms for {least} ms");
            assert_eq!(host.payload("node.retried", "pay")["delayMs"], wait);
            wait
        })
    };
    assert_eq!(waits_of(1), waits_of(1));
    assert_ne!(waits_of(1), waits_of(2));
}

#[test]
fn retry_after_lengthens_a_wait_up_to_a_day_and_never_shortens_one() {
    let (usual, day) = (1_000..=1_250, 86_400_000..=86_400_000);
    for (header, expected) in [
        ("120", 120_000..=120_000),
        ("Tue, 01 Jan 2030 00:01:30 GMT", 90_000..=90_000),
        ("31536000", day.clone()),
        ("99999999999999999999999", day),
        ("0", usual.clone()),
        ("Mon, 31 Dec 2029 00:00:00 GMT", usual.clone()),
        ("-5", usual.clone()),
        ("soon", usual),
    ] {
        let mut host = Harness::start("steps: {pay: {CALL, retry: {delay: 1s}}}");
        let mut busy = reply(429, "");
        busy.headers.insert("retry-after", header.parse().unwrap());
        host.answer_with("pay", busy);
        let wait = host.wake();
        assert!(expected.contains(&wait), "{header} gave {wait} ms");
    }
}

#[test]
fn a_result_counts_once_and_only_for_its_own_attempt() {
    let mut host = Harness::start(PAY);
    let first = host.attempt("pay");
    let repeat_first = |host: &mut Harness| {
        host.new_events();
        host.decide(Input::CallEnded {
            attempt: first,
            result: Ok(CallResult::Executed(Reply::Http(reply(200, "")))),
        })
        .unwrap();
        assert_eq!(host.new_events(), "");
    };
    host.answer("pay", 503);
    repeat_first(&mut host);
    host.wake();
    repeat_first(&mut host);
    host.answer("pay", 201);
    repeat_first(&mut host);
    assert_eq!(host.outputs("pay")["status"], 201);
}

#[test]
fn no_retry_pause_or_restart_changes_a_steps_key() {
    let mut host = Harness::start(PAY);
    host.answer("pay", 503);
    host.wake();
    host.pause(DrainPolicy::Immediate).unwrap();
    host.resume().unwrap();
    host.recover(vec![]);
    // Keys outlive a release: a run that an upgrade resumes must send the key that it sent before.
    assert_eq!(keys(&host, "pay"), ["efe7d1fddbaf0e0ffbd82bef5687d9ef"; 4]);
}

#[test]
fn keys_differ_by_run_and_by_step_and_a_users_own_is_kept() {
    let text = "steps: {a: {CALL}, b: {CALL}, own: {CALL, headers: {Idempotency-Key: mine}}}";
    let mut distinct = BTreeSet::new();
    for run in [1, 2] {
        let host = Harness::numbered(run, load(text), Default::default()).unwrap();
        distinct.extend([keys(&host, "a"), keys(&host, "b")]);
        assert!(
            request(host.calls_of("own")[0]).headers.get_all("idempotency-key").iter().eq(["mine"])
        );
    }
    assert_eq!(distinct.len(), 4);
}

#[test]
fn a_retry_sends_the_same_body_though_another_source_has_settled_since() {
    let mut host = Harness::start(
        "steps:
          a: {CALL}
          b: {CALL}
          pay:
            {CALL, after: [a, b], trigger_rule: any_success, body: '{{ steps.b.status | default(0) }}'}",
    );
    host.answer("a", 200);
    host.answer("pay", 503);
    host.answer("b", 200);
    host.wake();
    assert_eq!(host.bodies("pay"), ["0", "0"]);
    host.answer("pay", 200);
    assert_eq!(host.status(), RunStatus::Completed);
}

#[test]
fn a_body_is_json_only_if_it_says_so() {
    for (media_type, body, expected) in [
        ("application/problem+json", "\u{feff}[1]", json!([1])),
        ("text/plain", "007", json!("007")),
        ("text/plain", "[1]", json!("[1]")),
        ("application/json", "", json!(null)),
    ] {
        let (mut host, mut reply) = (Harness::start(PAY), reply(200, body));
        reply.headers.insert("content-type", media_type.parse().unwrap());
        host.answer_with("pay", reply);
        assert_eq!(host.outputs("pay")["body"], expected);
    }
}

#[test]
fn a_piece_of_a_models_answer_is_logged_once_however_often_it_is_handed_in() {
    let plan = load("steps: {ask: {type: ai, model: m, prompt: Hi}}").plan.into();
    let (id, now) = (RunId { tenant: "acme".into(), key: 1, salt: 0 }, START.parse().unwrap());
    let owner = Subject::api_key("acme", "ann").into();
    let (mut run, started) = Run::start(id, plan, owner, RunOptions::default(), now).unwrap();
    let attempt = started.calls[0].attempt;
    let logged = [(0, "é"), (0, "é"), (2, "b"), (0, "é"), (2, "b")].map(|(offset, text)| {
        run.decide(&Input::Streamed { attempt, offset, text: text.to_owned() }, now).records.len()
    });
    assert_eq!(logged, [1, 0, 1, 0, 0]);
}
