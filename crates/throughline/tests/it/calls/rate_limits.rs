//! A step's `rate_limit`.

use super::*;

const LIMITED: &str = "
inputs: {url: string, key: {type: string, default: shop}}
steps:
  call: {type: http, url: '{{ inputs.url }}', retry: 1, rate_limit: {key: '{{ inputs.key }}', rate: 2/1h}}";

/// Waits until the run's call has been made or must wait, and returns whether it was made.
fn is_sent(run: &Run) -> bool {
    let mut events = run.stream("?streamMode=debug").map(|frame| frame.data["type"].clone());
    events.find(|kind| *kind == "node.retried" || *kind == "node.completed").unwrap()
        != "node.retried"
}

#[test]
fn calls_past_the_limit_wait_in_order_through_a_restart_and_use_no_attempt() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    mock.script(|_| Some(Answer::status(204)));
    host.register("test", LIMITED);
    let start =
        |client: &Client, key| client.start_run("test", json!({"url": mock.url, "key": key}));
    let runs = [true, true, false, false, false].map(|expected| {
        let run = start(&host, "shop");
        assert_eq!(is_sent(&run), expected);
        run
    });
    assert_eq!(runs[2].until("node.retried")["lastError"]["details"]["reason"], "rate-limit");
    let stranger = host.tenant("other");
    stranger.register("test", LIMITED);
    assert!(is_sent(&start(&host, "another key")) && is_sent(&start(&stranger, "shop")));

    host.restart();
    assert!(!is_sent(&start(&host, "shop")));
    host.advance_clock(3700);
    runs[2..4].iter().for_each(|run| drop(run.outputs()));
    assert_eq!((mock.requests().len(), &*runs[4].status()), (6, "running"));
    host.advance_clock(3700);
    runs[4].outputs();
}

#[test]
fn the_limit_is_shared_by_nodes_and_by_model_calls() {
    let (nodes, mock) = (nodes::<3>(), Mock::start());
    mock.script(|_| Some(Answer::status(204)));
    nodes[0].register("test", LIMITED);
    let sent = concurrently(12, |index| {
        is_sent(&nodes[index % 3].start_run("test", json!({"url": mock.url})))
    });
    assert_eq!(sent.into_iter().filter(|is_sent| *is_sent).count(), 2);

    let keys = "model: m, prompt: Hi, rate_limit: {key: shop, rate: 2/h}";
    let source = format!("steps: {{ask: {{type: ai, base_url: '{}', {keys}}}}}", mock.url);
    assert!(!is_sent(&nodes[1].launch(&source, json!({}))));
    assert_eq!(mock.requests().len(), 2);
}

#[test]
fn a_lost_call_that_must_be_undone_waits_for_its_turn_to_learn_its_outcome() {
    let (host, mock) = (Host::start().with_fake_clock(), Mock::start());
    let source = "
inputs: {url: string}
steps:
  pay:
    type: http
    url: '{{ inputs.url }}'
    json: {}
    timeout: 9h
    rate_limit: {key: bank, rate: 1/1h}
    compensate: {type: http, method: DELETE, url: '{{ inputs.url }}/{{ steps.pay.body.id }}', timeout: 9h}";
    let run = host.launch(source, json!({"url": mock.url}));
    let _lost = mock.next();
    host.restart();
    run.until("node.retried");
    run.cancel().is(200);
    host.advance_clock(3700);
    mock.next().answer(Answer::json(json!({"id": 7})));
    assert_eq!(mock.next().answer(Answer::status(204)).line, "DELETE /7");
    run.until("run.cancelled");
}
