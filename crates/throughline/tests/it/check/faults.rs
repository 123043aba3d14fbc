//! Each probe fails when the fault that it looks for is injected.

use super::proxy::Fault::{Reply as OnReply, Request as OnRequest};
use super::proxy::{Fault, Message, Proxy};
use super::{Report, Target};
use crate::support::*;

const CURSOR: &str = "last-event-id";
const CURSOR_ROWS: &str = "last-event-id,event-cursor";
const LOSER_ROWS: [&str; 2] = ["0213.in-flight-loser-outcome", "0213.in-flight-refused-under-hold"];

fn through(target: &Target, only: &str, fault: Fault) -> Report {
    target.check(&Proxy::in_front_of(target.host.url(), fault).url, &["--only", only])
}

/// Of the rows that `only` selects, exactly `red` fail, the first of them for this reason.
#[track_caller]
fn assert_caught(only: &str, red: &[&str], reason: &str, fault: Fault) {
    let report = through(&Target::start(), only, fault);
    assert_eq!(report.ids("fail"), red, "{:#}", report.0);
    report.has_only(&["fail", "executed-pass", "partial-witness"]);
    let evidence = &report.has(red[0], "fail", reason)["evidence"][0];
    assert!(text(&evidence["request"]).contains('/') && !text(&evidence["reply"]).is_empty());
}

fn is_loser(reply: &Message) -> bool {
    reply.json["error"] == "idempotency_in_flight"
        || reply.header("openwop-idempotent-replay").is_some()
}

fn is_future(cursor: &str) -> bool {
    cursor.parse::<u64>().is_ok_and(|cursor| cursor >= 1000)
}

const FUTURE_CURSOR_ROWS: [&str; 3] = [
    "0213.last-event-id-exclusive-cursor",
    "0213.last-event-id-exclusive-cursor.live",
    "floor.v2-sse-last-event-id-cursor",
];

#[test]
fn a_400_on_a_future_cursor() {
    let fault = OnReply(|request, reply| {
        if reply.status == 200 && request.header(CURSOR).is_some_and(is_future) {
            reply.becomes_error(400, "validation_error");
        }
    });
    assert_caught(CURSOR_ROWS, &FUTURE_CURSOR_ROWS, "must get 200, not 400", fault);
}

#[test]
fn a_resume_from_0() {
    let fault = OnRequest(|request| {
        if request.header(CURSOR).is_some_and(is_future) {
            request.headers.remove(CURSOR);
        }
    });
    assert_caught(CURSOR_ROWS, &FUTURE_CURSOR_ROWS, "must get no frame", fault);
}

#[test]
fn a_cursor_read_before_authorization() {
    let red = [
        "0213.last-event-id-after-authorization",
        "event-cursor-after-authorization",
        "floor.v2-sse-last-event-id-cursor",
    ];
    let fault = OnReply(|request, reply| {
        if request.header(CURSOR).is_some_and(|cursor| cursor.parse::<u64>().is_err()) {
            reply.becomes_error(400, "validation_error");
        }
    });
    assert_caught(CURSOR_ROWS, &red, "404 not_found became 400", fault);
}

#[test]
fn two_runs_for_one_key() {
    let red = [&["0213.in-flight-one-winner"], &LOSER_ROWS[..]].concat();
    let fault = OnRequest(|request| drop(request.headers.remove("idempotency-key")));
    assert_caught("in-flight", &red, "one key must make one run", fault);
}

#[test]
fn retry_timing_in_details() {
    let fault = OnReply(|_, reply| {
        if is_loser(reply) {
            reply.becomes_error(409, "idempotency_in_flight");
            reply.json["details"] = json!({"retryAfterMs": 1000});
        }
    });
    assert_caught("in-flight", &LOSER_ROWS, "not in `details`", fault);
}

#[test]
fn a_key_mismatch_for_the_loser() {
    let fault = OnReply(|_, reply| {
        if is_loser(reply) {
            reply.becomes_error(409, "idempotency_key_mismatch");
        }
    });
    assert_caught("in-flight", &LOSER_ROWS, "not 409 idempotency_key_mismatch", fault);
}

#[test]
fn a_410_or_a_200_on_a_late_resolve() {
    let red = ["0213.resolve-after-cancel", "0213.resolve-after-complete"];
    let gone = OnReply(|_, reply| {
        if reply.status == 409 {
            reply.becomes_error(410, "interrupt_cancelled");
        }
    });
    assert_caught("resolve", &red, "not 410 interrupt_cancelled", gone);
    let resumed = OnReply(|_, reply| {
        if reply.status == 409 {
            reply.becomes(200, json!({"status": "running"}));
        }
    });
    assert_caught("resolve", &red, "not 200", resumed);
}

#[test]
fn an_empty_page_for_the_410() {
    let fault = OnReply(|_, reply| {
        if reply.status == 410 {
            reply.becomes(200, json!({"events": []}));
        }
    });
    assert_caught("eep.", &["eep.history-gone"], "must get 410", fault);
}

#[test]
fn a_next_cursor_on_the_last_page() {
    let fault = OnReply(|_, reply| {
        if let Some(last) = reply.json["events"].as_array().and_then(|events| events.last()) {
            reply.json["next_cursor"] = last["id"].clone();
        }
    });
    assert_caught("eep.", &["eep.history-next-cursor"], "the last page must have no", fault);
}

#[test]
fn a_new_id_on_redelivery() {
    let fault = OnRequest(|request| {
        if request.is_redelivery {
            request.json["id"] = json!("evt_new");
        }
    });
    assert_caught("eep.", &["eep.redelivery-original-id"], "must keep the id", fault);
}

/// Replaces the member at this pointer, in a message that has one.
fn replace(message: &mut Message, pointer: &str, value: Value) {
    if let Some(member) = message.json.pointer_mut(pointer) {
        *member = value;
    }
}

fn reverse(reply: &mut Message, list: &str) {
    if let Some(Value::Array(items)) = reply.json.get_mut(list) {
        items.reverse();
    }
}

fn recode(reply: &mut Message, code: &str) {
    if reply.json["error"] == code {
        reply.json["error"] = json!("something_else");
    }
}

fn as_the_first_tenant(request: &mut Message, part: &str) {
    if request.to(part) {
        request.set("authorization", &format!("Bearer {}", Host::ADMIN_KEY));
    }
}

/// Each case is a row, part of its detail, and what brings that about.
fn assert_each(outcome: &str, cases: &[(&str, &str, Fault)]) {
    let target = Target::start();
    for (id, detail, fault) in cases {
        through(&target, id, *fault).has(id, outcome, detail);
    }
}

#[test]
fn every_other_row_of_openwop_can_fail() {
    #[rustfmt::skip]
    let cases = [
        ("0213.last-event-id-malformed", "something_else", OnReply(|_, r| recode(r, "validation_error"))),
        ("0213.resolve-unknown-run", "something_else", OnReply(|_, r| recode(r, "not_found"))),
        ("floor.v2-interrupt-token-scheme", "something_else", OnReply(|_, r| recode(r, "interrupt_token_invalid"))),
        ("floor.v2-effect-seam-manifest", "guarded", OnReply(|_, r| replace(r, "/seams/1/guarded", json!(false)))),
        ("floor.v2-webhook-durable-delivery", "must verify", OnReply(|_, r| replace(r, "/secret", json!("not-the-secret")))),
        ("floor.v2-webhook-durable-delivery.dead-letter", "must stop at 2", OnReply(|_, r| replace(r, "/webhooks/retryPolicy/maxAttempts", json!(2)))),
        ("floor.v2-idempotency-key-grammar", "not 201", OnRequest(|r| drop(r.headers.remove("idempotency-key")))),
        ("floor.v2-era-key", "must be 3", OnReply(|_, r| replace(r, "/eventLogSchemaVersion", json!(2)))),
        ("floor.v2-era-stamp-universal", "advertised era", OnReply(|to, r| if to.to("/runs/") { replace(r, "/eventLogSchemaVersion", json!(2)) })),
        ("floor.v2-event-type-closed", "`run.startd`", OnReply(|_, r| replace(r, "/events/0/type", json!("run.startd")))),
        ("floor.v2-event-type-closed", "must rise", OnReply(|_, r| reverse(r, "events"))),
        ("floor.v2-poll-cursor-v2", "exactly the events", OnRequest(|r| r.line = r.line.replace("&afterSequence=0", ""))),
        ("floor.v2-run-cancel", "something_else", OnReply(|_, r| recode(r, "run_terminal"))),
        ("floor.v2-run-bulk-cancel", "order of the request", OnReply(|_, r| reverse(r, "results"))),
        ("floor.v2-run-pause-resume", "something_else", OnReply(|_, r| recode(r, "run_state_conflict"))),
        ("floor.v2-run-options-limits", "`tags` must read back", OnReply(|_, r| reverse(r, "tags"))),
        ("floor.v2-sse-last-event-id", "exactly the frames", OnRequest(|r| drop(r.headers.remove(CURSOR)))),
    ];
    assert_each("fail", &cases);
}

/// Replaces a member in each polled event of this type that has it.
fn edit_events(reply: &mut Message, kind: &str, pointer: &str, value: Value) {
    let events = reply.json.get_mut("events").and_then(Value::as_array_mut).into_iter().flatten();
    let members = events.filter(|event| event["type"] == kind);
    members
        .filter_map(|event| event.pointer_mut(pointer))
        .for_each(|member| *member = value.clone());
}

fn fork_later(request: &mut Message, by: u64) {
    if let Some(from) = request.json["fromSeq"].as_u64() {
        request.json["fromSeq"] = json!(from + by);
    }
}

#[test]
fn every_row_of_forks_loopbacks_children_and_bounds_can_fail() {
    const VARIABLE: &str = "/variables/receivedPrdId";
    #[rustfmt::skip]
    let cases = [
        ("workflow-id-grammar", "as malformed", OnReply(|_, r| if r.status == 404 { r.becomes_error(400, "validation_error") })),
        ("floor.v2-webhook-durable-delivery.dead-letter", "within `maxElapsedMs`", OnReply(|_, r| replace(r, "/webhooks/retryPolicy/maxElapsedMs", json!(1)))),
        ("0170.fork-prefix-boundary", "start that node again", OnRequest(|r| fork_later(r, 1))),
        ("0258.refine-rearms", "must complete once with", OnReply(|_, r| edit_events(r, "node.completed", "/payload/loopback/edgeId", json!("other")))),
        ("0258.refine-rearms", "new key", OnReply(|_, r| edit_events(r, "interrupt.requested", "/payload/key", json!("same")))),
        ("0258.history-from-log", "visit 2 must get", OnReply(|_, r| edit_events(r, "node.completed", "/payload/outputs/rounds", json!([])))),
        ("0258.approval-data-loopback", "which round", OnReply(|_, r| edit_events(r, "interrupt.requested", "/payload/data/loopback/exhausted", json!(false)))),
        ("0258.withdraw-refine", "but `refine`", OnReply(|_, r| edit_events(r, "interrupt.requested", "/payload/data/actions", json!(["refine"])))),
        ("0258.withdraw-refine", "something_else", OnReply(|_, r| recode(r, "validation_error"))),
        ("0258.fail-on-exhausted", "`cap.breached` must", OnReply(|_, r| edit_events(r, "cap.breached", "/payload/observed", json!(1)))),
        ("0258.replay-rearms", "start `draft` again", OnReply(|_, r| edit_events(r, "node.started", "/type", json!("node.skipped")))),
        ("sub-workflow.input-mapping-seeds-child", "must be set", OnReply(|_, r| replace(r, VARIABLE, Value::Null))),
        ("sub-workflow.input-mapping-overrides-default", "must replace", OnReply(|_, r| replace(r, VARIABLE, json!("baked-in")))),
        ("sub-workflow.input-mapping-unset-undefined", "absent or its default", OnReply(|_, r| replace(r, VARIABLE, Value::Null))),
    ];
    assert_each("fail", &cases);
    let asks_again = OnRequest(|request| replace(request, "/mode", json!("branch")));
    assert_each("observed", &[("0258.replay-rearms", "asks again", asks_again)]);
}

#[test]
fn every_other_row_of_eep_can_fail() {
    #[rustfmt::skip]
    let cases = [
        ("eep.history-order", "in order", OnReply(|_, r| reverse(r, "events"))),
        ("eep.history-paging", "no more than `limit`", OnRequest(|r| r.line = r.line.replace("limit=2", "limit=3"))),
        ("eep.history-paging", "the same events", OnReply(|to, r| if to.to("limit=2") { replace(r, "/next_cursor", r.json["events"][0]["id"].clone()) })),
        ("eep.history-caller-scoping", "could have subscribed", OnRequest(|r| as_the_first_tenant(r, "/eep/events"))),
        ("eep.subscription-caller-scoping", "not 200", OnRequest(|r| as_the_first_tenant(r, "/delivery-log"))),
        ("eep.redelivery-original-id", "still in history", OnRequest(|r| replace(r, "/event_ids/0", json!("evt_other")))),
        ("eep.redelivery-original-id", "must verify", OnRequest(|r| if r.is_redelivery { r.set("webhook-timestamp", "1") })),
        ("eep.delivery-log", "must show", OnReply(|_, r| replace(r, "/attempts/0/status_code", json!(204)))),
    ];
    assert_each("fail", &cases);
}

#[test]
fn a_should_that_is_not_followed_is_observed() {
    let without_retry_after = OnReply(|_, reply| {
        if is_loser(reply) {
            reply.becomes_error(409, "idempotency_in_flight");
            reply.headers.remove("retry-after");
        }
    });
    let without_cursor = OnRequest(|request| drop(request.headers.remove(CURSOR)));
    assert_each(
        "observed",
        &[
            ("0213.last-event-id-malformed", "was accepted", without_cursor),
            (LOSER_ROWS[0], "Retry-After", without_retry_after),
        ],
    );
}

#[test]
fn a_race_with_no_refusal_is_a_partial_witness() {
    let as_if_it_had_waited = OnReply(|request, reply| {
        if request.to("POST /runs") {
            let lost = is_loser(reply);
            reply.becomes(201, json!({"runId": "default/the-one-run-of-this-key"}));
            if lost {
                reply.set("openwop-idempotent-replay", "true");
            }
        }
    });
    assert_each("partial-witness", &[(LOSER_ROWS[0], "none was seen", as_if_it_had_waited)]);
}

#[test]
fn what_a_target_does_not_claim_is_inapplicable() {
    let without_eep = OnRequest(|request| request.line = request.line.replace("eep.json", "none"));
    let without_replay = OnReply(|_, reply| {
        reply.json.as_object_mut().and_then(|document| document.remove("replay"));
    });
    let only_v1 = OnReply(|_, reply| replace(reply, "/protocolVersions", json!(["1.1"])));
    assert_each(
        "inapplicable",
        &[
            ("eep.history-gone", "not an EEP manifest", without_eep),
            ("floor.v2-effect-seam-manifest", "`replay` is not advertised", without_replay),
            ("floor.v2-run-cancel", "not an OpenWOP v2 document", only_v1),
        ],
    );
}
