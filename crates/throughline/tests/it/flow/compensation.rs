//! `compensate`, `on_failure` and `at_most_once`, through crashes.

use crate::support::*;

const ORDER: &str = "
inputs: {api: string}
on_failure: {type: http, url: '{{ inputs.api }}/alert', json: '{{ run.failed_step }}'}
steps:
  reserve:
    type: http
    url: '{{ inputs.api }}/reserve'
    compensate: {type: http, method: DELETE, url: '{{ inputs.api }}/{{ steps.reserve.body.id }}'}
  charge:
    type: http
    after: reserve
    url: '{{ inputs.api }}/charge'
    compensate: {type: http, url: '{{ inputs.api }}/refund', json: '{{ steps.charge.body.id }}'}
  ship: {type: http, after: charge, url: '{{ inputs.api }}/ship'}";

fn lines(api: &Mock) -> String {
    Vec::from_iter(api.requests().into_iter().map(|request| request.line)).join(", ")
}

#[test]
fn a_failed_run_is_undone_in_reverse_across_a_crash() {
    let (host, api) = (Host::start(), Mock::start());
    api.script(|request| match &*request.line {
        "GET /ship" => Some(Answer::status(422)),
        "POST /refund" => None,
        _ => Some(Answer::json(json!({"id": "r1"}))),
    });
    let run = host.launch(ORDER, json!({"api": api.url}));
    let _held = api.next();
    assert_eq!(run.snapshot()["compensationStatus"], "running");
    run.cancel().refused(409, "run_state_conflict");
    host.kill();
    api.script(|_| Some(Answer::status(204)));
    host.restart();

    assert_eq!(run.error()["details"]["status"], 422);
    assert_eq!(
        lines(&api),
        "GET /reserve, GET /charge, GET /ship, POST /refund, POST /refund, DELETE /r1, POST /alert"
    );
    let sent = api.requests();
    assert_eq!(sent[3].header("idempotency-key"), sent[4].header("idempotency-key"));
    assert_eq!(sent[6].json(), "ship");
    let view = run.get("/compensation").is(200);
    assert_eq!((&view["status"], items(&view["attempts"]).len()), (&json!("completed"), 2));
    let plan = json!([{"nodeId": "charge", "order": 0}, {"nodeId": "reserve", "order": 1}]);
    assert_eq!(view["plan"], plan);
    assert_eq!(count(&run.ended(), "compensation.requested"), 1);
    run.with_unknown_id().get("/compensation").refused(404, "not_found");
    run.by(&host.anonymous()).get("/compensation").refused(401, "unauthenticated");
}

#[test]
fn a_charge_that_is_in_flight_at_a_cancel_is_refunded() {
    let (host, api) = (Host::start(), Mock::start());
    let paid = || Answer::json(json!({"id": "c1"}));
    api.script(move |request| (request.line != "GET /charge").then(paid));
    let run = host.launch(ORDER, json!({"api": api.url}));
    let charge = api.next();
    assert_eq!(run.cancel().is(200)["status"], "cancelling");
    let again = host.post("/runs:bulk-cancel", json!({"runIds": [run.snapshot()["runId"]]}));
    assert_eq!(again.is(200)["results"][0]["status"], "cancelling");
    assert_eq!(items(&host.get("/runs?status=cancelling").is(200)["runs"]).len(), 1);
    charge.answer(paid());
    run.until("run.cancelled");
    assert_eq!(lines(&api), "GET /reserve, GET /charge, POST /refund, DELETE /c1");
}

#[test]
fn after_a_crash_an_at_most_once_call_is_not_sent_again() {
    let (host, bank) = (Host::start(), Mock::start());
    let source = "
inputs: {bank: string}
steps: {wire: {type: http, method: POST, url: '{{ inputs.bank }}', at_most_once: true}}";
    let run = host.launch(source, json!({"bank": bank.url}));
    let _held = bank.next();
    host.restart();
    run.until("interrupt.requested");
    let asked = host.get("/api/approvals").is(200)["approvals"][0].take();
    assert_contains(text(&asked["title"]), "`wire` may have had its effect");
    let answers = json!([{"id": "outcome", "answer": "succeeded"}, {"id": "body", "answer": 7}]);
    run.resolve("wire", json!({"answers": answers})).is(200);
    assert_eq!((&run.outputs()["body"], bank.requests().len()), (&json!(7), 1));
}
