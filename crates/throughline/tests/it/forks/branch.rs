//! Branches, and the effect ledger.

use super::*;

fn branch(host: &Client, source: &Run, from: usize) -> Run {
    fork(host, source, json!({"mode": "branch", "fromSeq": from}))
}

#[test]
fn a_branch_keeps_its_prefix_and_makes_the_later_calls_under_new_keys() {
    let (host, shop) = (publisher(), counting_shop());
    let source = paid_order(&host, &shop);
    let (from, seen) = (sequence_of(&source, "node.started", "review"), history(&host, "").len());
    let run = branch(&host, &source, from).suspended();
    host.restart();
    host.post(&run.link(""), json!({"resumeValue": {"action": "accept"}})).is(200);
    assert_eq!(run.outputs(), json!({"paid": 3}));

    let (log, recorded) = (run.ended(), source.log());
    assert_eq!(contents(&log[..from]), contents(&recorded[..from]));
    assert_eq!(column(&log[..from], "timestamp"), column(&recorded[..from], "timestamp"));
    assert_eq!(ids(&history(&host, "")[seen..]), column(&log[from..], "eventId"));
    assert_eq!(run.with("last-event-id", "0").stream("?streamMode=debug").count(), log.len() - 1);
    assert_eq!(run.stream("?streamMode=values").last().unwrap().data, run.snapshot());

    let paid = keys(&shop, "/pay");
    assert!(keys(&shop, "/order").len() == 1 && paid.len() == 2 && paid[0] != paid[1]);
    assert_eq!(effects(&source), ["order 1 completed", "pay 1 completed"]);
    assert_eq!(effects(&run), ["pay 1 completed"]);
    assert_eq!(
        run.get("/effects").is(200)["effects"][0]["effectId"],
        format!("default/{}", paid[1])
    );
    let first = diff(&source, &run)["eventDiffs"][0].take();
    assert_eq!(
        (text(&first["op"]), text(&first["bEvent"]["type"])),
        ("changed", "workflow.restored")
    );
    replayed(&host, &run);
}

#[test]
fn a_branch_from_any_event_comes_to_an_end() {
    let (host, shop) = (Host::start(), counting_shop());
    let source = paid_order(&host, &shop);
    let decided = sequence_of(&source, "node.completed", "review");
    for from in 0..source.log().len() {
        let run = branch(&host, &source, from);
        if from <= decided {
            eventually("the question", || (run.status() == "waiting-approval").then_some(()));
            run.decide("review", "accept").is(200);
        }
        assert!(run.outputs()["paid"].is_number());
        replayed(&host, &run);
    }
}

#[test]
fn an_overlay_replaces_options_and_a_webhook_goes_by_the_new_tags() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    host.post(
        "/webhooks",
        json!({"url": endpoint.url, "events": ["run.failed", "run.completed"], "tags": ["trial"]}),
    )
    .is(201);
    let source = host.create(json!({"workflowId": "conformance-multi-node", "tags": ["live"], "metadata": {"ticket": 7}}));
    branch(&host, &source, 3).outputs();
    for (from, count) in [(3, 1), (0, 2)] {
        let overlay = json!({"tags": ["trial"], "configurable": {"version": 1, "run": {"recursionLimit": 2}}});
        let run = fork(
            &host,
            &source,
            json!({"mode": "branch", "fromSeq": from, "runOptionsOverlay": overlay}),
        );
        assert_eq!(run.error()["code"], "recursion_limit_exceeded");
        let snapshot = run.snapshot();
        assert_eq!(
            (&snapshot["tags"], &snapshot["metadata"]),
            (&json!(["trial"]), &json!({"ticket": 7}))
        );
        assert_eq!(endpoint.receive(count)[count - 1].json()["runId"], run.id);
    }
}

#[test]
fn a_fork_outlives_its_source_and_keeps_its_revision() {
    let (host, shop) = (publisher(), counting_shop());
    let source = paid_order(&host, &shop);
    host.register("test", crate::sources::NOOP);
    let run = branch(&host, &source, sequence_of(&source, "node.started", "review")).suspended();
    expire(&host, "--run-retention", || source.get("").status == 404);
    prune_feed(&host);
    run.decide("review", "accept").is(200);
    assert_eq!(run.steps_with("node.completed"), ["order", "review", "pay"]);

    host.delete("/api/workflows/test").is(204);
    run.post(":fork", json!({"mode": "branch", "fromSeq": 0})).refused(404, "not_found");
    replayed(&host, &run);
}
