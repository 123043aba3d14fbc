//! Waits with a `source`, and `cancel_on`.

use crate::support::*;
use crate::triggers::{publish_each, runs_of};

pub const PAID: &str = "
inputs: {order: number}
steps:
  paid: {type: wait_for_event, source: shop, event: shop.paid, correlation: {order: '{{ inputs.order }}'}}
outputs: {n: '{{ steps.paid.payload.n }}'}";

#[test]
fn one_event_wakes_every_run_that_waits_for_it_and_no_other() {
    let host = Host::start();
    let stranger = host.tenant("other");
    host.register("flow", PAID);
    publish_each(&host, "shop.paid", [json!({"order": 1, "n": "before the start"})]);
    let runs = [1, 1, 2].map(|order| host.start_run("flow", json!({"order": order})));
    let theirs = stranger.launch(PAID, json!({"order": 1}));
    host.post("/api/events", json!({"source": "store", "type": "shop.paid", "data": {"order": 1}}))
        .is(201);
    publish_each(&host, "shop.sent", [json!({"order": 1})]);
    publish_each(
        &host,
        "shop.paid",
        [json!({}), json!({"order": "01"}), json!({"order": "1", "n": 1})],
    );
    assert_eq!([runs[0].outputs(), runs[1].outputs()], [json!({"n": 1}), json!({"n": 1})]);

    // Any other input comes after the events that were published before it.
    for run in [&runs[2], &theirs] {
        run.resolve("paid", json!({"order": run.snapshot()["variables"]["order"], "n": 2})).is(200);
        assert_eq!(run.outputs(), json!({"n": 2}));
    }
}

#[test]
fn a_triggered_run_counts_from_its_event_and_is_not_cancelled_by_that() {
    let host = Host::start();
    let debounced = "
inputs: {n: number}
triggers: {t: {type: event, source: shop, types: shop.edited, inputs: {n: '{{ trigger.data.n }}'}}}
cancel_on: {source: shop, event: shop.edited}
steps: {saved: {type: wait_for_event, source: shop, event: shop.saved}}";
    host.register("flow", debounced);
    let event = |kind: &str, n: u32| json!({"source": "shop", "type": kind, "data": {"n": n}});
    let batch = [event("shop.edited", 1), event("shop.edited", 2), event("shop.saved", 3)];
    host.post("/api/events", json!(batch)).is(201);
    let runs = runs_of(&host, "flow", 2);
    assert_eq!(runs[0].until("run.cancelled")["cancelledBy"], "cancel_on");
    assert_eq!(runs[1].outputs()["payload"], json!({"n": 3}));
}

#[test]
fn an_event_cancels_a_queued_run_and_a_call_in_flight() {
    let (host, mock) = (Host::start(), Mock::start());
    let source = "
inputs: {url: string, n: number}
concurrency: 1
cancel_on: [{source: shop, event: shop.deleted, correlation: {n: '{{ inputs.n }}'}}]
steps: {call: {type: http, url: '{{ inputs.url }}/{{ inputs.n }}'}}";
    host.register("flow", source);
    let runs = [0, 1, 2].map(|n| host.start_run("flow", json!({"url": mock.url, "n": n})));
    let call = mock.next();
    publish_each(&host, "shop.deleted", [json!({"n": 1})]);
    runs[1].until("run.cancelled");
    assert_eq!(runs[2].status(), "pending");
    publish_each(&host, "shop.deleted", [json!({"n": 0})]);
    call.until_abandoned();
    assert_eq!(mock.next().answer(Answer::status(200)).line, "GET /2");
    runs[2].outputs();
}

#[test]
fn a_masked_value_that_a_step_publishes_is_matched_and_stays_masked() {
    const TOKEN: &str = "tok-5f2a9c7e1b3d8a60";
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(Answer::json(json!({"token": TOKEN}))));
    let fetching = |rest: &str| {
        let fetch = format!("fetch: {{type: http, url: '{}', sensitive: true}}", mock.url);
        format!("steps:\n  {fetch}\n  {rest}")
    };
    let token = "token: '{{ steps.fetch.body.token }}'";
    let wait = format!(
        "got: {{type: wait_for_event, after: fetch, source: shop, event: shop.issued, correlation: {{{token}}}}}
  use: {{type: http, after: got, url: '{}/use', json: '{{{{ steps.got.payload }}}}'}}",
        mock.url
    );
    let tell = format!(
        "tell: {{type: publish, after: fetch, event: {{source: shop, type: shop.issued, subject: s, data: {{{token}}}}}}}"
    );
    host.register("wait", &fetching(&wait));
    host.register("tell", &fetching(&tell));
    let waiting = host.start_run("wait", json!({})).suspended();
    host.start_run("tell", json!({})).outputs();
    waiting.ended();
    assert_eq!(mock.requests().pop().unwrap().json(), json!({"token": TOKEN}));
    assert!(!host.database.holds(TOKEN));
}

#[test]
fn a_child_run_waits_and_a_retry_takes_the_event_that_came_too_late() {
    let host = Host::start();
    host.register("child", PAID);
    publish_each(&host, "shop.paid", [json!({"order": 1, "n": 0})]);
    let parent =
        host.launch("steps: {c: {type: workflow, workflow: child, inputs: {order: 1}}}", json!({}));
    parent.until("node.dispatched");
    publish_each(&host, "shop.paid", [json!({"order": 1, "n": 1})]);
    assert_eq!(parent.outputs()["outputs"], json!({"n": 1}));

    host.register("hasty", &PAID.replace("source: shop", "timeout: 1ms, source: shop"));
    let failed = host.start_run("hasty", json!({"order": 2}));
    assert_eq!(failed.error()["code"], "interrupt_expired");
    publish_each(&host, "shop.paid", [json!({"order": 2, "n": 2})]);
    let retry = host.send("POST", &format!("/api{}", failed.path("/retry")), "").is(201);
    assert_eq!(host.run_named(text(&retry["runId"])).outputs(), json!({"n": 2}));
}

#[test]
fn a_triggered_run_starts_no_step_if_its_cancel_is_already_in_the_feed() {
    let host = Host::start();
    let source = "
inputs: {n: number}
triggers: {t: {type: event, source: shop, types: shop.made, inputs: {n: '{{ trigger.data.n }}'}}}
cancel_on: {source: shop, event: shop.deleted, correlation: {n: '{{ inputs.n }}'}}
steps: {a: {type: set, values: {n: '{{ inputs.n }}'}}}";
    host.register("flow", source);
    let event = |kind: &str, n: u32| json!({"source": "shop", "type": kind, "data": {"n": n}});
    let batch = [event("shop.made", 1), event("shop.made", 2), event("shop.deleted", 1)];
    host.post("/api/events", json!(batch)).is(201);
    let runs = runs_of(&host, "flow", 2);
    assert_eq!(runs[0].until("run.cancelled")["cancelledBy"], "cancel_on");
    assert_eq!(runs[0].steps_with("node.started").len(), 0);
    assert_eq!(runs[1].outputs(), json!({"n": 2}));
}
