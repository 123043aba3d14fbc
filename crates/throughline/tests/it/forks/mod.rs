//! Runs that come from other runs, and the step that publishes.

mod branch;
mod callbacks;
mod children;
mod publish;
mod replay;
mod retry;

use crate::events::helpers::*;

/// A call that is kept, an approval, and a call that pays.
const ORDER: &str = "
inputs: {shop: string}
steps:
  order: {type: http, url: '{{ inputs.shop }}/order'}
  review: {type: approval, after: order, title: 'Pay {{ steps.order.body }}?'}
  pay: {type: http, after: review, url: '{{ inputs.shop }}/pay', json: '{{ steps.order.body }}', retry: 1}
outputs: {paid: '{{ steps.pay.body }}'}";

/// Answers each request with its number, from 1.
fn counting_shop() -> Mock {
    let (shop, mut count) = (Mock::start(), 0);
    shop.script(move |_| {
        count += 1;
        Some(Answer::json(json!(count)))
    });
    shop
}

fn paid_order(host: &Client, shop: &Mock) -> Run {
    let run = host.launch(ORDER, json!({"shop": shop.url})).suspended();
    run.decide("review", "accept").is(200);
    run.outputs();
    run
}

#[track_caller]
fn fork(host: &Client, source: &Run, body: Value) -> Run {
    let created = source.post(":fork", body.clone()).is(201);
    wire::check(
        &created,
        "runId*:bound sourceRunId*:bound mode*:text status*:status eventsUrl*:text fromSeq:count",
    );
    assert_eq!((&created["sourceRunId"], &created["mode"]), (&json!(source.id), &body["mode"]));
    let run = host.run_named(text(&created["runId"]));
    assert_eq!(created["eventsUrl"], run.path("/events"));
    run
}

/// Replays a run that has ended, and checks that nothing differs.
#[track_caller]
fn replayed(host: &Client, source: &Run) -> Run {
    let recorded = source.ended();
    let replay = fork(host, source, json!({"mode": "replay"}));
    assert_eq!(contents(&replay.ended()), contents(&recorded));
    replay
}

fn contents(log: &[Value]) -> Vec<Value> {
    log.iter().map(|event| json!([event["type"], event["nodeId"], event["payload"]])).collect()
}

fn try_retry(host: &Client, source: &Run) -> Reply {
    host.send("POST", &format!("/api{}", source.path("/retry")), "")
}

#[track_caller]
fn retry(host: &Client, source: &Run) -> Run {
    source.error();
    let created = try_retry(host, source).is(201);
    assert_eq!(created["sourceRunId"], source.id);
    host.run_named(text(&created["runId"]))
}

fn diff(a: &Run, b: &Run) -> Value {
    let diff = a.get(&format!(":diff?against={}", b.id.replace('/', "~2F"))).is(200);
    wire::check(
        &diff,
        "a*:bound b*:bound divergedAtSeq:any eventDiffs*:array stateDiff*:object truncated:flag",
    );
    diff
}

/// Each line of the ledger, such as `pay 1 completed`.
fn effects(run: &Run) -> Vec<String> {
    let ledger = run.get("/effects").is(200);
    wire::check(&ledger, "runId*:bound effects*:array");
    let line = |effect| {
        wire::check(
            effect,
            "effectId*:bound nodeId*:text attempt*:positive keying*:text state*:text at*:time",
        );
        format!("{} {} {}", text(&effect["nodeId"]), effect["attempt"], text(&effect["state"]))
    };
    items(&ledger["effects"]).iter().map(line).collect()
}

/// The `Idempotency-Key` of each request to this path.
fn keys(shop: &Mock, path: &str) -> Vec<String> {
    let requests = shop.requests().into_iter().filter(|request| request.line.ends_with(path));
    requests.map(|request| request.header("idempotency-key").to_owned()).collect()
}

/// The sequence of a step's first event of this type.
fn sequence_of(run: &Run, event_type: &str, step: &str) -> usize {
    run.log()
        .iter()
        .position(|event| event["type"] == event_type && event["nodeId"] == step)
        .unwrap()
}
