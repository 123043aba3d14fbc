//! Erasing a run's data.

use super::*;
use crate::pulse::Socket;
use crate::sources::{GATE, NOOP};

const NAME: &str = "Ada-Private";

const GREETS: &str = "
inputs: {name: string}
steps: {gate: {type: approval, title: 'Greet?'}, greet: {type: set, after: gate, values: {to: '{{ inputs.name }}'}}}";

fn greeted(host: &Client, name: &str) -> Run {
    let run = host.launch(GREETS, json!({"name": name})).suspended();
    run.decide("gate", "accept").is(200);
    run.outputs();
    run
}

fn erase(client: &Client, run: &Run) -> Reply {
    client.delete(&format!("/api{}", run.path("")))
}

#[test]
fn a_run_leaves_no_byte_behind_and_no_hole_in_the_feed() {
    let host = Host::start();
    // One fits in a page of the database, and the other spills over several.
    let runs = [1, 2000].map(|times| greeted(&host, &NAME.repeat(times)));
    let kept = greeted(&host, "Somebody else");
    (0..20).for_each(|_| drop(publish_many(&host, 10)));
    let before = history(&host, "source=test&limit=100");
    assert!(host.database.holds(NAME));
    for run in &runs {
        erase(&host, run).is(204);
        run.get("").is(404);
        run.get("/events/poll").is(404);
        erase(&host, run).is(404);
    }
    assert!(!host.database.holds(NAME));
    assert_eq!(host.run_ids(), [kept.id.as_str()]);

    host.restart();
    let after = history(&host, "source=test&limit=100");
    assert_eq!(after.len(), before.len());
    for (mut event, now) in before.into_iter().zip(&after) {
        if event["subject"] != kept.id {
            event["data"]["payload"] = json!({"erased": true});
        }
        for key in ["id", "type", "time", "data"] {
            assert_eq!(now[key], event[key]);
        }
    }
    let rest = history(&host, &format!("source=test&limit=100&since={}", text(&after[0]["id"])));
    assert_eq!(rest, after[1..]);
    assert_eq!(ids(&Socket::open(&host).replay("test", 0..after.len())), ids(&after));
}

#[test]
fn deliveries_that_were_still_owed_carry_the_tombstone() {
    let (host, busy, paused) = (publisher(), Endpoint::holding(), Endpoint::healthy());
    host.register("test", GREETS);
    let terms = |fields| merged(json!({"source": "test", "types": ["dev.openwop.*"]}), fields);
    Subscription::by_operator(&host, &busy.url, terms(json!({"ordered": true})));
    let filter = json!({"match": "all", "conditions": [{"path": "data.payload.outputs.to", "op": "eq", "value": NAME}]});
    let filtered = Subscription::by_operator(&host, &paused.url, terms(json!({"filter": filter})));
    filtered.act("/pause").is(200);
    let run = greeted(&host, NAME);
    let (events, in_flight) = (run.ended().len(), busy.next());
    erase(&host, &run).is(204);

    busy.answer(204);
    in_flight.answer(Answer::status(500));
    filtered.act("/resume").is(200);
    let (retried, resumed) = (busy.receive(events + 1), paused.receive(events));
    for delivery in retried[1..].iter().chain(&resumed) {
        assert_eq!(delivery.json()["data"]["payload"], json!({"erased": true}));
    }
}

#[test]
fn forks_that_hold_a_copy_must_go_first() {
    let host = Host::start();
    let source = greeted(&host, NAME);
    let fork = |of: &Run, body| host.run_named(text(&of.post(":fork", body).is(201)["runId"]));
    let replay = fork(&source, json!({"mode": "replay"}));
    let branch = fork(&source, json!({"mode": "branch", "fromSeq": 1}));
    branch.cancel().is(200);
    // This one only mentions the run.
    fork(&greeted(&host, &source.id), json!({"mode": "replay"}));
    let refusal = erase(&host, &source);
    assert_eq!(
        refusal.refused(409, "run_state_conflict").details()["forks"],
        json!([replay.id, branch.id])
    );
    for run in [replay, branch, source] {
        run.ended();
        erase(&host, &run).is(204);
    }
    assert!(!host.database.holds(NAME));
}

#[test]
fn only_an_admin_erases_and_only_an_ended_run_of_their_tenant() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    erase(&host, &run).refused(409, "run_state_conflict").saying("cancel it first");
    run.cancel().is(200);
    run.ended();
    erase(&host.key(&["--scopes", "runs:read,runs:cancel"]), &run).refused(403, "forbidden");
    erase(&host.tenant("acme"), &run).refused(403, "id_tenant_mismatch");
    erase(&host, &run.with_unknown_id()).is(404);
    let keyed = host.keyed(&fresh_key());
    erase(&keyed, &run).is(204);
    let again = erase(&keyed, &run);
    assert!(again.status == 204 && again.is_replay());
}

#[test]
fn a_repeated_start_does_not_run_an_erased_run_again() {
    let host = Host::start();
    host.register("test", NOOP);
    let start =
        || host.keyed("the-key-of-the-first-start").post("/api/workflows/test/run", json!({}));
    erase(&host, &host.run_named(text(&start().is(200)["runId"]))).is(204);
    start().refused(404, "not_found");
    assert_eq!(host.run_ids().len(), 0);
}

#[test]
fn a_webhook_that_comes_again_after_its_run_was_erased_starts_nothing() {
    let host = Host::start();
    let trigger = "{type: webhook, verify: none, dedupe: trigger.body.id}";
    host.register("pay", &format!("triggers: {{in: {trigger}}}\n{NOOP}"));
    let deliver = || host.anonymous().post("/hooks/default/pay/in", json!({"id": "evt_1"}));
    let run = host.run_named(text(&deliver().is(202)["runId"]));
    run.outputs();
    erase(&host, &run).is(204);
    assert_eq!(deliver().is(200), json!({"runId": run.id, "duplicate": true}));
    assert_eq!(host.run_ids().len(), 0);
}
