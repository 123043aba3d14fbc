//! Events that come between a failure and its retry.

use super::children::child_of;
use super::*;

/// Hands out its URL, and then waits beside a gate whose rejection fails it.
const SHIP: &str = r#"
inputs: {shop: string}
steps:
  order: {type: http, url: '{{ inputs.shop }}', json: "{{ callback_url('shipped') }}"}
  shipped: {type: wait_for_event, after: order}
  gate: {type: approval, after: order}
outputs: {event: '{{ steps.shipped.payload }}'}"#;

fn call_back(host: &Host, shop: &Mock, order: usize) -> Reply {
    let url = shop.requests()[order].json();
    let path = &text(&url)[text(&url).find("/callbacks/").unwrap()..];
    host.anonymous().post(path, json!({"parcel": 7}))
}

fn failed(host: &Host, shop: &Mock) -> Run {
    let run = host.launch(SHIP, json!({"shop": shop.url})).suspended();
    run.decide("gate", "reject").is(200);
    run
}

#[track_caller]
fn has_the_parcel(run: &Run) {
    run.decide("gate", "accept").is(200);
    assert_eq!(run.outputs()["event"], json!({"parcel": 7}));
}

/// Waits for the fork's own interrupt, as its inherited log already holds its source's.
fn asking_again(run: Run) -> Run {
    eventually("the gate", || {
        (run.snapshot()["nodeStates"]["gate"]["status"] == "suspended").then_some(())
    });
    run
}

#[test]
fn a_callback_before_the_retry_is_kept_across_a_crash() {
    let (host, shop) = (Host::start(), counting_shop());
    let source = failed(&host, &shop);
    let log = source.ended();
    call_back(&host, &shop, 0).is(200);
    host.restart();
    assert_eq!(source.ended(), log);
    has_the_parcel(&asking_again(retry(&host, &source)));
    call_back(&host, &shop, 0).is(200);
    assert_eq!(shop.requests().len(), 1);
}

#[test]
fn a_callback_that_races_the_retry_is_never_lost() {
    let (host, shop) = (Host::start(), counting_shop());
    for order in 0..8 {
        let source = failed(&host, &shop);
        let racing = host.begin("POST", &format!("/api{}", source.path("/retry")), "");
        call_back(&host, &shop, order).is(200);
        has_the_parcel(&asking_again(host.run_named(text(&racing.reply().is(201)["runId"]))));
    }
}

#[test]
fn an_event_sent_with_a_key_reaches_the_retry_from_before_or_after_it() {
    let (host, shop) = (Host::start(), counting_shop());
    let source = failed(&host, &shop);
    assert_eq!(source.resolve("shipped", json!({"parcel": 7})).is(200)["status"], "failed");
    has_the_parcel(&asking_again(retry(&host, &source)));

    let source = failed(&host, &shop);
    let second = asking_again(retry(&host, &source));
    source.decide("gate", "accept").refused(409, "interrupt_already_resolved");
    source.resolve("shipped", json!({"parcel": 7})).is(200);
    has_the_parcel(&second);
}

#[test]
fn a_callback_finds_the_retry_of_a_run_that_has_expired() {
    let flags = ["--test-mode", "--allow-egress=127.0.0.1"];
    let (host, shop) = (Host::with_flags(&flags), counting_shop());
    let source = failed(&host, &shop);
    let second = asking_again(retry(&host, &source));
    host.restart_with(&[&flags[..], &["--run-retention=100ms"]].concat());
    eventually("the source to expire", || (source.get("").status == 404).then_some(()));
    call_back(&host, &shop, 0).is(200);
    assert_eq!(second.snapshot()["nodeStates"]["shipped"]["status"], "completed");
}

#[test]
fn a_child_keeps_a_callback_only_if_its_ancestors_can_be_retried() {
    let (host, shop) = (Host::start(), counting_shop());
    let calling = |child: &str, more: &str| {
        let step = format!("type: workflow, workflow: {child}, inputs: {{shop: '{}'}}", shop.url);
        format!("steps: {{sub: {{{step}}}, {more}}}")
    };
    host.register("ship", SHIP);
    host.register("middle", &calling("ship", ""));
    let start = || {
        let root = host.launch(&calling("middle", "top: {type: approval}"), json!({}));
        (child_of(&host, &child_of(&host, &root)).suspended(), root)
    };

    let (leaf, root) = start();
    root.decide("top", "reject").is(200);
    leaf.until("run.cancelled");
    call_back(&host, &shop, 0).is(200);
    retry(&host, &root);
    let second = eventually("the leaf's retry", || {
        let newest = host.get("/runs?workflowId=ship").is(200)["runs"][0]["runId"].take();
        (newest != leaf.id).then(|| host.run_named(text(&newest)))
    });
    has_the_parcel(&asking_again(second));

    let (leaf, root) = start();
    root.cancel().is(200);
    leaf.until("run.cancelled");
    call_back(&host, &shop, 1).refused(409, "interrupt_already_resolved");
}
