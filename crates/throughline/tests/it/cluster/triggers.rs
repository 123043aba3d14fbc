//! Triggers and queues across nodes.

use std::collections::BTreeSet;

use super::migrate_db::{migrate, source_and_target};
use super::{cluster, end_silent_lease};
use crate::support::*;
use crate::triggers::*;

#[test]
fn a_schedule_fires_once_for_each_time_and_outlives_the_node_that_had_it() {
    let [first, second, _third] = cluster();
    first.register("clock", EVERY_SECOND);
    runs_of(&second, "clock", 2);
    first.kill();
    end_silent_lease(&second.database);
    let runs = runs_of(&second, "clock", runs_of(&second, "clock", 0).len() + 3);
    let times: BTreeSet<_> = runs.iter().map(|run| run.outputs()["at"].to_string()).collect();
    assert_eq!(times.len(), runs.len());
}

#[test]
fn runs_of_a_schedule_overlap_on_no_node() {
    let nodes = cluster::<3>();
    nodes[0].register("clock", &gated_every_second("latest"));
    for (index, node) in nodes.iter().enumerate() {
        let going = runs_of(node, "clock", index + 1).remove(index);
        eventually("a waiting time", || triggers_of(node, "clock")[0].get("waiting").cloned());
        assert_eq!(runs_of(node, "clock", 0).len(), index + 1);
        going.decide("gate", "accept").is(200);
    }
}

#[test]
fn every_node_adds_to_a_triggers_counts_and_they_carry_over_from_sqlite() {
    let refuse = |host: &Host| host.anonymous().get("/hooks/default/desk/in").is(404);
    let nodes = cluster::<2>();
    nodes[0].register("desk", counts::DESK);
    concurrently(6, |n| refuse(&nodes[n % 2]));
    let all = json!({"wrong_method": 6});
    eventually("the other node's count", || (counts_of(&nodes[0], "desk") == all).then_some(()));

    let (old, target) = source_and_target();
    old.register("desk", counts::DESK);
    refuse(&old);
    let listed = triggers_of(&old, "desk")[0]["counts"].take();
    old.kill();
    migrate(&Workspace::new(), &old, &target).finish().succeeded();
    let new = super::node(&target);
    assert_eq!(triggers_of(&new, "desk")[0]["counts"], listed);
}

#[test]
fn each_event_starts_one_run_whichever_node_took_it_and_though_one_dies() {
    let nodes = cluster::<3>();
    nodes[0].register("ship", ON_PAID);
    concurrently(3, |node| {
        for batch in 0..5 {
            publish_each(
                &nodes[node],
                "shop.paid",
                (0..6).map(|n| json!({"n": node * 30 + batch * 6 + n})),
            );
        }
    });
    nodes[0].kill();
    end_silent_lease(&nodes[1].database);
    until_caught_up(&nodes[1], "ship");
    let runs = runs_of(&nodes[2], "ship", 0);
    let mut numbers: Vec<_> =
        runs.iter().map(|run| run.snapshot()["inputs"]["n"].as_u64().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..90));
}

#[test]
fn a_limit_and_a_deliverys_name_hold_across_nodes() {
    let nodes = cluster::<2>();
    let hook = "triggers: {in: {type: webhook, verify: none, dedupe: trigger.body.id, inputs: {customer: ann}}}";
    nodes[0].register("serve", &format!("{ONE_FOR_EACH_CUSTOMER}\n{hook}"));
    concurrently(8, |n| nodes[n % 2].post("/hooks/default/serve/in", json!({"id": n / 2})));
    let mut runs = runs_of(&nodes[0], "serve", 0);
    assert_eq!(runs.len(), 4);
    while !runs.is_empty() {
        let going = eventually("a turn", || runs.iter().position(|run| run.status() != "pending"));
        let going = runs.remove(going).by(&nodes[runs.len() % 2]);
        assert!(runs.iter().all(|run| run.status() == "pending"));
        going.decide("gate", "accept").is(200);
    }
}

#[test]
fn secrets_marks_deliveries_and_queues_carry_over_from_sqlite() {
    let (old, target) = source_and_target();
    let hook = "triggers: {in: {type: webhook, verify: none, dedupe: trigger.body.id, inputs: {customer: ann}}}";
    old.register("serve", &format!("{ONE_FOR_EACH_CUSTOMER}\n{hook}"));
    old.register("signed", "triggers: {in: {type: webhook, verify: {scheme: github, secret: S}}}\nsteps: {a: {type: noop}}");
    old.put("/api/secrets/S", r#"{"value": "x"}"#).is(204);
    let deliver = |host: &Host, id: u8| host.post("/hooks/default/serve/in", json!({"id": id}));
    let [first, second] = [1, 2].map(|id| old.run_named(text(&deliver(&old, id).is(202)["runId"])));
    old.register("ship", ON_PAID);
    publish_each(&old, "shop.paid", [json!({"n": 1})]);
    old.kill();

    migrate(&Workspace::new(), &old, &target).finish().succeeded();
    let new = super::node(&target);
    assert_eq!(deliver(&new, 2).is(200)["runId"], second.id);
    let third = new.run_named(text(&deliver(&new, 3).is(202)["runId"]));
    first.by(&new).suspended().cancel().is(200);
    second.by(&new).suspended();
    assert_eq!(third.status(), "pending");
    new.post("/hooks/default/signed/in", json!({})).is(401);
    publish_each(&new, "shop.paid", [json!({"n": 2})]);
    until_caught_up(&new, "ship");
    assert_eq!(runs_of(&new, "ship", 0).len(), 2);
}
