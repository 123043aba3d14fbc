//! `kill -9` at each point of the refund workflow, and under timers and load.

use std::collections::BTreeSet;

use crate::sources::{CALL, NOOP, REFUND};
use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
enum Point {
    AfterTheCreate,
    InTheOrderCall,
    WhileWaiting,
    AfterTheApproval,
    InThePayCall,
}

/// Takes a refund from start to end, with a crash at each of `points`. The shop holds every call
/// until the test has passed the crash points that come before the reply.
fn refund_with_crashes(points: &[Point]) {
    let (host, shop) = (Host::start(), Mock::start());
    let maybe_crash = |point| {
        if points.contains(&point) {
            host.restart();
        }
    };
    host.register("refund", REFUND);
    let run = host.start_run("refund", json!({"shop": shop.url, "order_id": "7"}));
    maybe_crash(Point::AfterTheCreate);
    shop.until_received("GET /orders/7");
    maybe_crash(Point::InTheOrderCall);
    shop.answer_all("GET /orders/7", json!({"total": 250}));

    assert_eq!(run.until("interrupt.requested")["data"]["title"], "Refund 250 for order 7?");
    let acknowledged = run.log();
    maybe_crash(Point::WhileWaiting);
    assert_eq!(run.status(), "waiting-approval");
    run.decide("review", "accept").is(200);
    maybe_crash(Point::AfterTheApproval);
    shop.until_received("POST /refunds");
    maybe_crash(Point::InThePayCall);
    shop.answer_all("POST /refunds", json!({"id": "re_1"}));

    assert_eq!(run.outputs(), json!({"refund_id": "re_1"}));
    let log = run.ended();
    assert!(log.starts_with(&acknowledged));
    assert_eq!(run.steps_with("node.completed"), ["order", "review", "pay"]);
    assert_eq!((count(&log, "interrupt.requested"), count(&log, "interrupt.resolved")), (1, 1));
    assert_eq!(count(&log, "workflow.restored") > 0, !points.is_empty(), "{:?}", types(&log));

    let mut payments = shop.requests();
    payments.retain(|request| request.line == "POST /refunds");
    assert!(payments.len() > usize::from(points == [Point::InThePayCall]));
    assert!(payments.len() <= 1 + points.len());
    for payment in &payments {
        assert_eq!(payment.header("idempotency-key"), payments[0].header("idempotency-key"));
        assert_eq!(payment.json(), json!({"order": "7", "amount": 250}));
    }
    let feed = host.get("/eep/events").is(200);
    assert_eq!(
        Vec::from_iter(items(&feed["events"]).iter().map(|event| event["data"].clone())),
        log
    );
}

#[test]
fn no_crash() {
    refund_with_crashes(&[]);
}

#[test]
fn after_the_201() {
    refund_with_crashes(&[Point::AfterTheCreate]);
}

#[test]
fn in_the_order_call() {
    refund_with_crashes(&[Point::InTheOrderCall]);
}

#[test]
fn while_waiting() {
    refund_with_crashes(&[Point::WhileWaiting]);
}

#[test]
fn after_the_approvals_200() {
    refund_with_crashes(&[Point::AfterTheApproval]);
}

#[test]
fn in_the_pay_call() {
    refund_with_crashes(&[Point::InThePayCall]);
}

#[test]
fn at_every_point() {
    use Point::*;
    refund_with_crashes(&[
        AfterTheCreate,
        InTheOrderCall,
        WhileWaiting,
        AfterTheApproval,
        InThePayCall,
    ]);
}

#[test]
fn every_kind_of_timer_survives_and_none_fires_early() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    let retried = host.launch(CALL, json!({"url": mock.url}));
    mock.next().answer(Answer::status(503).header("retry-after", "3600"));
    retried.until("node.retried");
    mock.script(|_| Some(Answer::status(200)));
    let launch = |source| host.launch(source, json!({}));
    let runs = [
        (retried, "run.completed"),
        (launch("steps: {nap: {type: sleep, for: 1h}}"), "run.completed"),
        (launch("steps: {gate: {type: approval, title: Go on?, timeout: 1h}}"), "run.failed"),
        (launch("timeout: 1h\nsteps: {gate: {type: approval, title: Go on?}}"), "run.failed"),
    ];
    host.kill();
    host.advance_clock(3599);
    host.restart();
    for (run, ending) in runs {
        let log = run.ended();
        assert_eq!(log.last().unwrap()["type"], ending);
        assert!(millis_between(&log[0], log.last().unwrap()) >= 3_600_000);
    }
}

#[test]
fn a_call_lost_to_a_crash_or_a_stop_uses_up_no_attempt() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = host.launch(
        &format!("steps: {{call: {{type: http, url: '{}', retry: 1}}}}", mock.url),
        json!({}),
    );
    let _lost_to_a_crash = mock.next();
    host.restart();
    let _lost_to_a_stop = mock.next();
    host.stop().succeeded();
    host.restart();
    mock.next().answer(Answer::status(200));
    assert_eq!(run.outputs()["status"], 200);
    assert_eq!(count(&run.ended(), "workflow.restored"), 2);
}

#[test]
fn creates_cut_off_by_a_crash_and_sent_again_make_one_run_each() {
    let host = Host::start();
    host.register("test", NOOP);
    let body = json!({"workflowId": "test"});
    let clients: Vec<_> = (0..60).map(|_| host.keyed(&fresh_key())).collect();
    let mut sent: Vec<_> =
        clients.iter().map(|client| client.begin("POST", "/runs", body.to_string())).collect();
    let acknowledged = sent.remove(0).reply().is(201);
    host.kill();
    drop(sent);
    host.restart();

    let runs: Vec<_> = clients.iter().map(|client| client.create(body.clone())).collect();
    assert_eq!(acknowledged["runId"], runs[0].id);
    assert_eq!(
        BTreeSet::from_iter(host.run_ids()),
        runs.iter().map(|run| run.id.clone()).collect()
    );
    assert_eq!(host.run_ids().len(), clients.len());
    assert!(runs.iter().all(|run| run.outputs() == json!({})));
}
