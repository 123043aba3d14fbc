//! `callback_url`, and callbacks that come early, late or twice.

use throughline_engine::limits::MAX_EARLY_CALLBACKS;
use throughline_engine::run::Input;
use throughline_json::json;
use throughline_protocol::{ErrorCode, RunStatus};

use crate::harness::*;

const PAY: &str = r#"
steps:
  pay: {CALL, body: "{{ callback_url('paid') }}"}
  paid:
    {type: wait_for_event, after: pay, correlation: {id: '{{ steps.pay.body.id }}'}, schema: {type: object}}
"#;

fn pay(host: &mut Harness) {
    host.answer_with("pay", reply(200, r#"{"id": 7, "hook": "https://host.test/token-of-paid"}"#));
}

#[test]
fn the_first_early_callback_that_matches_ends_the_wait_as_it_begins() {
    let mut host = Harness::start(PAY);
    assert_eq!(host.bodies("pay"), ["https://host.test/token-of-paid"]);
    host.new_events();
    for payload in [json!({"id": 6}), json!({"id": 7, "n": 1}), json!({"id": 7, "n": 2})] {
        host.call_back("paid", payload).unwrap();
    }
    assert_eq!(host.new_events(), "");
    host.recover(Vec::new());
    pay(&mut host);
    assert_eq!(host.outputs("")["payload"], json!({"id": 7, "n": 1}));
}

#[test]
fn a_callback_is_judged_once_the_wait_has_begun_and_only_its_repeat_is_taken_later() {
    let mut host = Harness::start(PAY);
    host.call_back("paid", json!({"id": 6})).unwrap();
    pay(&mut host);
    assert_eq!(host.status(), RunStatus::WaitingExternal);
    assert_eq!(host.call_back("paid", json!({"id": 6})), Err(ErrorCode::ValidationError));
    let payload = json!({"id": 7, "eventPayload": "the sender's own"});
    host.call_back("paid", payload.clone()).unwrap();
    assert_eq!(host.outputs("")["payload"], payload);
    assert_eq!(host.call_back("paid", payload), Ok(()));
    assert_eq!(host.call_back("paid", json!({"id": 7})), Err(ErrorCode::InterruptAlreadyResolved));
}

#[test]
fn early_callbacks_are_checked_and_bounded() {
    let mut host = Harness::start(PAY);
    assert_eq!(host.call_back("paid", json!([])), Err(ErrorCode::ValidationError));
    assert_eq!(host.call_back("pay", json!({})), Err(ErrorCode::NotFound));
    for id in (0..MAX_EARLY_CALLBACKS).flat_map(|id| [id, id]) {
        host.call_back("paid", json!({"id": id})).unwrap();
    }
    assert_eq!(host.call_back("paid", json!({"id": -1})), Err(ErrorCode::RunStateConflict));
    host.cancel().unwrap();
    assert_eq!(host.call_back("paid", json!({})), Err(ErrorCode::InterruptAlreadyResolved));
}

#[test]
fn a_reply_that_repeats_the_url_does_not_show_its_token() {
    let mut host = Harness::start(PAY);
    pay(&mut host);
    assert_eq!(
        host.outputs("pay")["body"],
        json!({"id": 7, "hook": "https://host.test/[REDACTED]"})
    );
    assert!(!host.served().contains("token-of"));
}

#[test]
fn an_error_that_quotes_all_or_most_of_the_url_does_not_show_its_token() {
    let url = "https://host.test/token-of-paid";
    // An error quotes 200 characters, so the second loses the token's last.
    for padding in [0, 201 - url.len()] {
        let mut host = Harness::start(PAY);
        let body = "x".repeat(padding) + url;
        host.answer_with("pay", reply(503, &body));
        host.wake();
        host.answer_with("pay", reply(400, &body));
        assert_eq!(host.status(), RunStatus::Failed);
        assert!(host.served().contains("https://host.test/[REDACTED]"));
        assert!(!host.served().contains("token-of"));
        host.assert_replays(0);
    }
}

#[test]
fn a_callback_that_repeats_the_url_does_not_show_its_token() {
    let mut host = Harness::start(PAY);
    pay(&mut host);
    host.call_back("paid", json!({"id": 7, "to": "https://host.test/token-of-paid"})).unwrap();
    assert_eq!(host.status(), RunStatus::Completed);
    assert!(!host.served().contains("token-of"));
    host.assert_replays(0);
}

/// The wait runs beside a call, and a failure is reported before the run ends.
const BESIDE: &str = r#"
on_failure: {CALL}
steps:
  pay: {CALL, body: "{{ callback_url('paid') }}"}
  paid: {type: wait_for_event, correlation: {id: 7}, timeout: 1s}
outputs: {event: '{{ steps.paid.payload }}', by: '{{ steps.paid.resolved_by }}'}
"#;

#[test]
fn a_callback_after_a_failure_is_given_to_the_retry_however_the_wait_was_left() {
    let refused: fn(&mut Harness) = |host| host.answer("pay", 400);
    let timed_out: fn(&mut Harness) = |host| assert_eq!(host.wake(), 1_000);
    let not_begun = BESIDE.replace("timeout: 1s", "after: pay");
    for (text, fail) in [(BESIDE, refused), (BESIDE, timed_out), (&not_begun, refused)] {
        for while_winding_down in [true, false] {
            let mut failed = Harness::start(text);
            fail(&mut failed);
            let send = |host: &mut Harness| {
                [6, 7, 7]
                    .into_iter()
                    .for_each(|id| host.call_back("paid", json!({"id": id})).unwrap());
            };
            if while_winding_down {
                send(&mut failed);
            }
            failed.answer("run:on_failure", 200);
            let served = failed.served();
            send(&mut failed);
            failed.recover(Vec::new());
            assert_eq!((failed.status(), failed.served()), (RunStatus::Failed, served));
            failed.assert_replays(0);

            let mut retry = failed.retry().unwrap();
            retry.answer("pay", 200);
            assert_eq!(retry.outputs("")["event"], json!({"id": 7}));
            assert_eq!(retry.log.iter().filter(|record| record.kind == "callback").count(), 2);
            retry.assert_replays(0);
        }
    }
}

#[test]
fn the_retry_gets_an_event_that_a_key_sends_and_one_that_comes_while_it_is_queued() {
    let mut failed = Harness::start(&format!("concurrency: 1{BESIDE}"));
    failed.decide(Input::Admit).unwrap();
    failed.answer("pay", 400);
    failed.answer("run:on_failure", 200);
    let mut queued = failed.retry().unwrap();
    queued.call_back("paid", json!({"id": 7})).unwrap();
    failed.resolve("paid", "bob", json!({"eventPayload": {"id": 7}})).unwrap();
    for (mut retry, by) in [(queued, None), (failed.retry().unwrap(), Some("bob"))] {
        retry.decide(Input::Admit).unwrap();
        retry.answer("pay", 200);
        assert_eq!(retry.outputs(""), json!({"event": {"id": 7}, "by": by}));
    }
}

#[test]
fn a_callback_that_no_retry_could_use_is_refused() {
    let over = Err(ErrorCode::InterruptAlreadyResolved);
    let undone =
        BESIDE.replace("steps:\n", "steps:\n  book: {type: noop, compensate: {type: noop}}\n");
    let mut undone = Harness::start(&undone);
    undone.answer("pay", 400);
    assert_eq!(undone.call_back("paid", json!({"id": 7})), over);

    let routed = "steps:\n  late: {type: noop, after: paid, trigger_rule: any_failed}\n";
    let mut routed = Harness::start(&BESIDE.replace("steps:\n", routed));
    routed.wake();
    assert_eq!(routed.call_back("paid", json!({"id": 7})), over);
    routed.answer("pay", 400);
    assert_eq!(routed.call_back("paid", json!({"id": 7})), over);
}
