//! A help desk's webhook starts a refund.

use super::*;
use crate::triggers::webhooks::{SECRET, signing};

const HOOK: &str = "/hooks/default/refund_request/help_desk";
const REQUEST: &str = r#"{"type": "refund.requested", "order_id": "7"}"#;
const ORDER: &str = "GET /shop/orders/7";
const HOLD: &str = "PUT /shop/orders/7/hold";
const RELEASE: &str = "DELETE /shop/orders/7/hold";
const PAY: &str = "POST /bank/payouts";
const REVERSE: &str = "POST /bank/payouts/po_1/reversal";
const BOOK: &str = "POST /shop/orders/7/refund";
const CHAT: &str = "POST /chat";

/// The help desk asks to refund an order of this total. The services answer all but `held`.
fn requested(total: u32, held: &'static [&str]) -> (Host, Mock, Run) {
    let (host, mock) = hosting("refund_request", &["shop", "bank", "chat"]);
    for (name, value) in
        [("HELP_DESK_HOOK", SECRET), ("SHOP_KEY", "sk-shop"), ("BANK_KEY", "sk-bank")]
    {
        set(&host, name, value);
    }
    mock.script(move |request| {
        let key = request.headers.get("authorization").map(|key| key.to_str().unwrap());
        let answer = json!({"total": total, "id": "po_1", "key": key});
        (!held.contains(&&*request.line)).then(|| Answer::json(answer))
    });
    let started = signing(&host, "standard", "msg_1", REQUEST).send("POST", HOOK, REQUEST).is(202);
    let run = host.run_named(text(&started["runId"]));
    (host, mock, run)
}

fn lines(mock: &Mock) -> Vec<String> {
    mock.requests().into_iter().map(|request| request.line).collect()
}

/// Posts, with no key, to the URL that ends a member of the first request with this line.
fn answer(host: &Host, mock: &Mock, line: &str, member: &str, body: Value) {
    mock.until_received(line);
    let sent = mock.requests().into_iter().find(|request| request.line == line).unwrap().json();
    let path = text(&sent[member]).splitn(4, '/').last().unwrap();
    host.anonymous().post(&format!("/{path}"), body).is(200);
}

fn decide(host: &Host, mock: &Mock, action: &str) {
    answer(host, mock, CHAT, "text", json!({"resumeValue": {"action": action}}));
}

fn settle(host: &Host, mock: &Mock, status: &str) {
    answer(host, mock, PAY, "callback", json!({"payout": "po_1", "status": status}));
}

#[test]
fn finance_accepts_by_the_link_and_a_crash_in_the_payment_pays_once() {
    let (host, mock, run) = requested(250, &[PAY]);
    host.anonymous().send("POST", HOOK, REQUEST).is(401);
    let again = signing(&host, "standard", "msg_1", REQUEST).send("POST", HOOK, REQUEST).is(200);
    assert_eq!(again["runId"], run.id);
    decide(&host, &mock, "accept");
    let _unanswered = mock.next();
    settle(&host, &mock, "paid");
    host.kill();
    mock.script(|_| Some(Answer::json(json!({"id": "po_1"}))));
    host.restart();

    assert_eq!(run.outputs(), json!({"payout": "po_1"}));
    assert_eq!(lines(&mock), [ORDER, HOLD, CHAT, PAY, PAY, BOOK]);
    let sent = mock.requests();
    assert_eq!(sent[0].header("authorization"), "Bearer sk-shop");
    assert_eq!(sent[3].json()["amount"], 250);
    assert_eq!(sent[3].header("idempotency-key"), sent[4].header("idempotency-key"));
    assert!(!host.database.holds("sk-shop") && !host.database.holds("sk-bank"));
}

#[test]
fn a_late_failure_reverses_the_payout_and_then_releases_the_order() {
    let (host, mock, run) = requested(40, &[BOOK]);
    settle(&host, &mock, "paid");
    mock.next().answer(Answer::status(422));
    assert_eq!(run.error()["details"]["status"], 422);
    assert_eq!(lines(&mock), [ORDER, HOLD, PAY, BOOK, REVERSE, RELEASE, CHAT]);
    assert_eq!(run.snapshot()["compensationStatus"], "completed");
    assert_contains(&mock.requests()[6].body, "order 7 failed: the server answered 422");
}

#[test]
fn a_payout_that_bounces_is_never_booked() {
    let (host, mock, run) = requested(40, &[]);
    settle(&host, &mock, "returned");
    assert_eq!(run.error()["message"], "the bank reports the payout as returned");
    assert_eq!(lines(&mock), [ORDER, HOLD, PAY, REVERSE, RELEASE, CHAT]);
}

#[test]
fn a_rejection_pays_nothing() {
    let (host, mock, run) = requested(250, &[]);
    decide(&host, &mock, "reject");
    assert_eq!(run.error()["code"], "approval_rejected");
    assert_eq!(lines(&mock), [ORDER, HOLD, CHAT, RELEASE, CHAT]);
}
