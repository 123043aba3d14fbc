//! Triggers on the feed.

use super::*;
use crate::sources::NOOP;

#[test]
fn each_matching_event_since_the_registration_starts_one_run() {
    let host = Host::start();
    publish_each(&host, "shop.paid", [json!({"n": -1})]);
    host.register("ship", ON_PAID);
    publish_each(&host.tenant("other"), "shop.paid", [json!({"n": -2})]);
    publish_each(&host, "shop.viewed", [json!({"n": -3})]);
    publish_each(&host, "shop.paid", [json!({"n": -4, "test": true})]);
    publish_each(&host, "shop.paid.late", (0..40).map(|n| json!({"n": n})));
    host.restart();
    publish_each(&host, "shop.paid", (40..60).map(|n| json!({"n": n})));
    host.register("ship", &format!("{ON_PAID}\nname: Revised"));
    until_caught_up(&host, "ship");
    let numbers: Vec<_> =
        runs_of(&host, "ship", 0).iter().map(|run| run.snapshot()["inputs"]["n"].take()).collect();
    assert_eq!(numbers, Vec::from_iter(0..60));
}

#[test]
fn an_event_that_gives_no_usable_inputs_makes_a_failed_run_and_holds_up_no_other() {
    let host = Host::start();
    host.register("ship", ON_PAID);
    publish_each(&host, "shop.paid", [json!({}), json!({"n": "one"}), json!({"n": 1})]);
    let runs = runs_of(&host, "ship", 3);
    assert_contains(text(&runs[0].error()["message"]), "trigger.data");
    assert_contains(text(&runs[1].error()["message"]), "must be of type number");
    assert_eq!(runs[2].outputs()["n"], 1);

    let path = runs[1].path("/retry").replace("/runs", "/api/runs");
    let retry = host.run_named(text(&host.post(&path, json!({})).json()["runId"]));
    assert_eq!(retry.error(), runs[1].error());
    assert_eq!(retry.steps_with("node.started"), [""; 0]);
}

#[test]
fn a_loop_through_run_events_children_and_published_events_is_cut_and_reported() {
    let host = Host::start();
    let after = |source: &str, kind: &str, step: &str| {
        let trigger = format!("{{type: event, source: {source}, types: {kind}}}");
        format!("triggers: {{t: {trigger}}}\nsteps: {{only: {step}}}")
    };
    host.register("tell", "steps: {only: {type: publish, event: {source: shop, type: shop.paid}}}");
    host.register("ping", &after("shop", "shop.paid", "{type: noop}"));
    let call = "{type: workflow, workflow: tell}";
    host.register(
        "pong",
        &after("ping", "[dev.openwop.event.run.completed, dev.openwop.event.run.failed]", call),
    );
    host.register("alert", &after("ping", "dev.openwop.event.run.failed", "{type: noop}"));
    publish_each(&host, "shop.paid", [json!({})]);

    let error = runs_of(&host, "ping", 2)[1].error();
    assert_eq!(error["code"], "loop_limit_exceeded");
    assert_contains(text(&error["message"]), "ping/t -> pong/t -> ping/t");
    runs_of(&host, "alert", 1)[0].outputs();
    until_caught_up(&host, "pong");
    assert_eq!(["ping", "pong"].map(|id| runs_of(&host, id, 0).len()), [2, 1]);
}

#[test]
fn a_trigger_node_gives_the_event_to_its_successors() {
    let host = Host::start();
    let source = "
steps: {start: {type: core.trigger.event, eventName: shop.paid}}
outputs: {from: '{{ steps.start.source }}', n: '{{ steps.start.payload.n }}'}";
    host.register("ship", source);
    host.launch(NOOP, json!({})).outputs();
    publish_each(&host, "shop.paid", [json!({"n": 1})]);
    assert_eq!(runs_of(&host, "ship", 1)[0].outputs(), json!({"from": "shop", "n": 1}));
    let by_hand = host.start_run("ship", json!({"payload": {"n": 2}}));
    assert_eq!(by_hand.outputs(), json!({"from": null, "n": 2}));
}

fn disabled(source: &str) -> String {
    source.replace("    type: ", "    enabled: false\n    type: ")
}

#[test]
fn a_disabled_trigger_keeps_its_cursor_and_shows_what_waits() {
    let host = Host::start();
    let state = || {
        let listed = &triggers_of(&host, "ship")[0];
        json!([listed["enabled"], listed["caught_up"], listed["backlog"], listed["events_pruned"]])
    };
    host.register("ship", ON_PAID);
    publish_each(&host, "shop.paid", [json!({"n": 0})]);
    until_caught_up(&host, "ship");
    host.register("ship", &disabled(ON_PAID));
    publish_each(&host, "shop.viewed", [json!({"n": -1})]);
    assert_eq!(state(), json!([false, true, 0, false]));
    publish_each(&host, "shop.paid", [json!({"n": 1}), json!({"n": 2})]);
    publish_each(&host, "shop.gifted", [json!({"n": 3})]);
    host.restart();
    assert_eq!(state(), json!([false, false, 2, false]));

    let widened = ON_PAID.replace("[shop.paid.*]", "[shop.paid.*, shop.gifted]");
    host.register("ship", &disabled(&widened));
    assert_eq!(state(), json!([false, false, 3, false]));
    let moved = widened.replace("source: shop", "source: store");
    host.put("/api/workflows/ship", &moved).invalid().saying("has events waiting");
    assert_eq!(runs_of(&host, "ship", 0).len(), 1);

    host.register("ship", &widened);
    until_caught_up(&host, "ship");
    assert_eq!(state(), json!([true, true, 0, false]));
    let numbers: Vec<_> =
        runs_of(&host, "ship", 0).iter().map(|run| run.outputs()["n"].take()).collect();
    assert_eq!(numbers, Vec::from_iter(0..4));
}

#[test]
fn a_disabled_schedule_is_listed_with_no_next_time() {
    let host = Host::start();
    host.register("clock", &disabled(EVERY_SECOND));
    assert_eq!(
        triggers_of(&host, "clock"),
        [json!({"name": "tick", "type": "schedule", "enabled": false, "counts": []})]
    );
}
