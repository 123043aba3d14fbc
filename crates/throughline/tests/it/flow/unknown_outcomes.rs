//! Payments whose outcome the host did not learn, against a bank that treats keys as Stripe does.

use crate::support::*;

fn order(pay: &str) -> String {
    format!(
        "
inputs: {{api: string}}
steps:
  hold:
    type: http
    method: POST
    url: '{{{{ inputs.api }}}}/holds'
    compensate: {{type: http, method: DELETE, url: '{{{{ inputs.api }}}}/holds'}}
  pay: {{type: http, after: hold, method: POST, url: '{{{{ inputs.api }}}}/charges', {pay}}}"
    )
}

const REFUND: &str = "compensate: {type: http, method: POST, url: '{{ inputs.api }}/refunds'}";

/// Leaves charges to the test.
fn bank() -> Mock {
    let bank = Mock::start();
    bank.script(|request| (request.line != "POST /charges").then(|| Answer::status(204)));
    bank
}

fn other_requests(bank: &Mock) -> Vec<String> {
    let lines = bank.requests().into_iter().map(|request| request.line);
    lines.filter(|line| line != "POST /charges").collect()
}

fn paid() -> Answer {
    Answer::json(json!({"id": "ch_1"}))
}

#[test]
fn a_resend_that_meets_409_waits_for_the_payment_across_two_crashes() {
    for keys in ["retry: 1", "retry: 1, accept_status: 409"] {
        let (host, bank) = (Host::start(), bank());
        let run = host.launch(&order(keys), json!({"api": bank.url}));
        let first = bank.next();
        host.restart();
        bank.next().answer(Answer::status(409).header("retry-after", "1"));
        let wait = run.until("node.retried");
        assert_eq!(wait["lastError"]["details"]["reason"], "key-in-use");
        assert_eq!(wait["delayMs"], 1000);
        host.kill();
        let mut answers = [Answer::status(409)].into_iter();
        bank.script(move |_| Some(answers.next().unwrap_or_else(paid)));
        host.restart();

        assert_eq!(run.outputs()["body"]["id"], "ch_1");
        assert_eq!(other_requests(&bank), ["POST /holds"]);
        let key = first.request.header("idempotency-key");
        assert!(bank.requests()[1..].iter().all(|sent| sent.header("idempotency-key") == key));
    }
}

#[test]
fn a_409_after_a_broken_connection_or_in_a_retry_of_the_run_also_waits() {
    let (host, bank) = (Host::start(), bank());
    let source = "{inputs: {api: string}, steps: {pay: {type: http, method: POST, url: '{{ inputs.api }}/charges', retry: 1}}}";
    let failed = host.launch(source, json!({"api": bank.url}));
    drop(bank.next());
    assert_eq!(failed.error()["details"]["mayHaveHadEffect"], true);
    let retried = host.post(&format!("/api{}", failed.path("/retry")), json!({})).is(201);
    bank.next().answer(Answer::status(409));
    bank.next().answer(paid());
    assert_eq!(host.run_named(text(&retried["runId"])).outputs()["body"]["id"], "ch_1");
}

#[test]
fn a_charge_that_timed_out_is_refunded() {
    let (host, bank) = (Host::start(), bank());
    let keys = format!("timeout: 100ms, retry: 1, {REFUND}");
    let run = host.launch(&order(&keys), json!({"api": bank.url}));
    assert_eq!(run.error()["details"]["reason"], "timeout");
    assert_eq!(other_requests(&bank), ["POST /holds", "POST /refunds", "DELETE /holds"]);
    assert_eq!(run.snapshot()["compensationStatus"], "completed");
}

#[test]
fn the_status_names_a_charge_whose_refund_needs_its_reply() {
    let (host, bank) = (Host::start(), bank());
    let refund = REFUND.replace("/refunds", "/refunds/{{ steps.pay.body.id }}");
    let run = host.launch(&order(&format!("retry: 1, {refund}")), json!({"api": bank.url}));
    bank.next().answer(Answer::status(504));
    assert_eq!(run.until("compensation.failed")["nodeId"], "pay");
    run.ended();
    assert_eq!(other_requests(&bank), ["POST /holds", "DELETE /holds"]);
    let view = run.get("/compensation").is(200);
    assert_eq!(view["status"], "partial");
    assert_contains(text(&view["attempts"][0]["reason"]), "`pay` may have had its effect");
}

#[test]
fn a_charge_that_found_no_server_is_not_refunded() {
    let (host, bank) = (Host::start(), bank());
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let nowhere = format!("http://{}", closed.local_addr().unwrap());
    let source =
        order(&format!("retry: 1, {REFUND}")).replace("{{ inputs.api }}/charges", &nowhere);
    let run = host.launch(&source, json!({"api": bank.url}));
    assert_eq!(run.error()["details"]["sent"], false);
    assert_eq!(other_requests(&bank), ["POST /holds", "DELETE /holds"]);
}

#[test]
fn a_cancelled_parent_refunds_what_its_child_may_have_paid() {
    let (host, bank) = (Host::start(), bank());
    let child = "{inputs: {api: string}, steps: {pay: {type: http, method: POST, url: '{{ inputs.api }}/charges'}}}";
    host.register("charge", child);
    let source = format!(
        "inputs: {{api: string}}
steps: {{pay: {{type: workflow, workflow: charge, inputs: {{api: '{{{{ inputs.api }}}}'}}, {REFUND}}}}}"
    );
    let run = host.launch(&source, json!({"api": bank.url}));
    let _charge = bank.next();
    assert_eq!(run.cancel().is(200)["status"], "cancelling");
    run.until("run.cancelled");
    assert_eq!(other_requests(&bank), ["POST /refunds"]);
    assert_eq!(run.snapshot()["compensationStatus"], "completed");
}

#[test]
fn a_parent_learns_that_its_child_may_have_paid() {
    let (host, bank) = (Host::start(), bank());
    let charge = "steps: {pay: {type: http, method: POST, url: 'URL/charges', retry: 1}}";
    host.register("charge", &charge.replace("URL", &bank.url));
    for answer in [None, Some(Answer::status(402))] {
        let run = host.launch("steps: {pay: {type: workflow, workflow: charge}}", json!({}));
        let (request, is_in_doubt) = (bank.next(), answer.is_none());
        drop(answer.map(|answer| request.answer(answer)));
        assert_eq!(run.error()["details"]["mayHaveHadEffect"] == true, is_in_doubt);
    }
}
