//! The steps `input`, `wait_for_event` and `sleep`.

use crate::support::*;

#[test]
fn input_takes_an_answer_that_fits_its_schema() {
    let host = Host::start();
    let source =
        "steps: {seats: {type: input, question: How many?, schema: {type: integer, minimum: 1}}}";
    let run = host.launch(source, json!({})).suspended();
    assert_eq!(run.status(), "waiting-input");
    let question = run.until("interrupt.requested")["data"]["questions"][0].take();
    assert_eq!(question["question"], "How many?");
    let answer = |answer| {
        run.resolve("seats", json!({"answers": [{"id": question["id"], "answer": answer}]}))
    };
    answer(json!(0)).invalid();
    answer(json!("two")).invalid();
    run.resolve("seats", json!({"answers": []})).invalid();
    answer(json!(2)).is(200);
    assert_eq!(run.outputs()["value"], 2);
}

#[test]
fn wait_for_event_takes_only_the_correlated_event() {
    let host = Host::start();
    let source = "
inputs: {order: {type: string}}
steps:
  paid: {type: wait_for_event, event: order.paid, correlation: {order: '{{ inputs.order }}'}}";
    let run = host.launch(source, json!({"order": "A-1"})).suspended();
    assert_eq!(run.status(), "waiting-external");
    let awaited = json!({"eventType": "order.paid", "correlation": {"order": "A-1"}});
    assert_eq!(run.until("interrupt.requested")["data"], awaited);
    run.resolve("paid", json!({"order": "A-2"})).invalid().saying("order");
    let event = json!({"order": "A-1", "amount": 12});
    run.resolve("paid", json!({"eventPayload": event})).is(200);
    assert_eq!(run.outputs()["payload"], event);
}

#[test]
fn a_wait_fails_at_its_timeout() {
    let host = Host::start();
    for keys in ["input, question: Who?", "wait_for_event, event: order.paid", "sleep, for: 1h"] {
        let run =
            host.launch(&format!("steps: {{wait: {{type: {keys}, timeout: 30ms}}}}"), json!({}));
        assert_eq!(run.error()["details"]["reason"], "timeout");
    }
}

#[test]
fn sleep_lasts_for_its_span_or_until_its_time() {
    let host = Host::start();
    let log = host.launch("steps: {nap: {type: sleep, for: 150ms}}", json!({})).ended();
    assert_eq!(types(&log)[1..], ["node.started", "node.completed", "run.completed"]);
    assert!(millis_between(&log[1], &log[2]) >= 150);

    let until =
        "inputs: {time: {type: string}}\nsteps: {nap: {type: sleep, until: '{{ inputs.time }}'}}";
    host.launch(until, json!({"time": "2001-01-01T00:00:00Z"})).outputs();
    assert_eq!(
        host.launch(until, json!({"time": "2999-01-01T00:00:00+02:00"})).status(),
        "running"
    );
    assert_contains(text(&host.launch(until, json!({"time": "soon"})).error()["message"]), "until");
}
