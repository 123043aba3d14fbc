//! Replays, and the diff.

use super::*;
use crate::sources::{ASLEEP, GATE, NOOP};

#[test]
fn an_overlay_of_nulls_counts_as_none() {
    let host = Host::start();
    let run = host.launch(crate::sources::NOOP, json!({}));
    run.post(":fork", json!({"mode": "replay", "runOptionsOverlay": {"inputs": null}})).is(201);
}

#[test]
fn a_replay_from_any_event_calls_nobody_delivers_nothing_and_matches_its_source() {
    let (host, shop, endpoint) = (publisher(), counting_shop(), Endpoint::healthy());
    let source = paid_order(&host, &shop);
    let events = ["run.started", "node.completed", "interrupt.requested", "run.completed"];
    host.post("/webhooks", json!({"url": endpoint.url, "events": events})).is(201);
    let (log, feed) = (source.log(), history(&host, ""));
    for from in 0..log.len() {
        let replay = fork(&host, &source, json!({"mode": "replay", "fromSeq": from}));
        let copy = replay.ended();
        let mut expected = contents(&log);
        if log[from]["type"] == "node.completed" {
            let start = sequence_of(&source, "node.started", text(&log[from]["nodeId"]));
            expected.insert(from, expected[start].clone());
        }
        assert_eq!((contents(&copy), &replay.log()), (expected, &copy));
        assert!(copy.iter().all(|event| event["runId"] == replay.id
            && !column(&log, "eventId").contains(&text(&event["eventId"]).to_owned())));
        assert_eq!(replay.snapshot()["parentRunId"], source.id);
        let alike = json!({"a": source.id, "b": replay.id, "divergedAtSeq": null, "eventDiffs": [], "stateDiff": {}, "truncated": false});
        match copy.len() == log.len() {
            true => assert_eq!(diff(&source, &replay), alike),
            false => assert_eq!(diff(&source, &replay)["divergedAtSeq"], from),
        }
        assert!(effects(&replay).is_empty());
    }
    assert_eq!((shop.requests().len(), history(&host, "")), (2, feed));

    let later = host.launch(NOOP, json!({}));
    assert!(endpoint.receive(3).iter().all(|delivery| delivery.json()["runId"] == later.id));
}

#[test]
fn a_replay_reproduces_a_script_a_model_and_a_crash() {
    let (host, model) = (Host::start(), Mock::start());
    let source = "
inputs: {api: string}
steps:
  roll: {type: script, code: 'return {dice: Math.random(), at: Date.now()}'}
  draft: {type: ai, after: roll, provider: openai, model: m, base_url: '{{ inputs.api }}', prompt: 'Say {{ steps.roll.dice }}'}
outputs: {dice: '{{ steps.roll.dice }}', text: '{{ steps.draft.content }}', run: '{{ run.id }}'}";
    let run = host.launch(source, json!({"api": model.url}));
    let _lost = model.next();
    host.restart();
    let chunk = json!({"choices": [{"delta": {"content": "Hello"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 3, "completion_tokens": 1}});
    model.next().answer(
        Answer::status(200)
            .body("text/event-stream", &format!("data: {chunk}\n\ndata: [DONE]\n\n")),
    );
    assert_eq!(run.outputs()["text"], "Hello");
    replayed(&host, &replayed(&host, &run));
    assert_eq!(model.requests().len(), 2);
    assert_eq!(effects(&run), ["draft 1 claimed", "draft 2 completed"]);
}

#[test]
fn a_replay_of_a_live_run_fails_where_no_outcome_is_recorded_and_waits_for_nothing() {
    let host = Host::start();
    let source = host.launch(GATE, json!({})).suspended();
    let replay = fork(&host, &source, json!({"mode": "replay"}));
    assert_eq!(replay.error()["code"], "replay_source_missing");
    assert_eq!(items(&host.get("/api/approvals").is(200)["approvals"]).len(), 1);
    try_retry(&host, &replay).refused(409, "run_state_conflict");

    let differences = diff(&source, &replay);
    assert_eq!(
        (&differences["divergedAtSeq"], &differences["truncated"]),
        (&json!(4), &json!(true))
    );
    assert_eq!(
        differences["eventDiffs"][0],
        json!({"seq": 4, "op": "added", "bEvent": replay.log()[4]})
    );
    assert_eq!(diff(&replay, &source)["eventDiffs"][0]["op"], "removed");
    assert_eq!(differences["stateDiff"]["status"], json!({"a": "waiting-approval", "b": "failed"}));

    let asleep = host.launch(ASLEEP, json!({}));
    assert_eq!(fork(&host, &asleep, json!({"mode": "replay"})).outputs()["sleptMs"], 3_600_000);
}

#[test]
fn two_runs_that_did_the_same_have_no_difference() {
    let (host, shop) = (Host::start(), Mock::start());
    shop.script(|_| Some(Answer::json(json!(5)).header("date", "today")));
    let [a, b] = [(); 2].map(|()| paid_order(&host, &shop));
    assert_eq!(diff(&a, &b)["eventDiffs"], json!([]));
    a.get(":diff").invalid().saying("against");
    let against = |other: &Run| a.get(&format!(":diff?against={}", other.id.replace('/', "%2F")));
    against(&b).is(200);
    against(&b.with_unknown_id()).refused(404, "not_found");
    against(&host.tenant("other").launch(NOOP, json!({}))).refused(403, "id_tenant_mismatch");
}

#[test]
fn a_wrong_fork_makes_no_run() {
    let host = Host::start();
    let run = host.launch(NOOP, json!({}));
    let overlay = |overlay| json!({"mode": "branch", "fromSeq": 1, "runOptionsOverlay": overlay});
    for body in [
        json!({}),
        json!({"mode": "retry"}),
        json!({"mode": "branch"}),
        json!({"mode": "replay", "fromSeq": -1}),
        json!({"mode": "replay", "fromSeq": 1.5}),
        json!({"mode": "replay", "runOptionsOverlay": {"tags": ["a"]}}),
        overlay(json!({"inputs": {}})),
        overlay(json!({"tags": vec!["t"; 101]})),
        overlay(json!({"configurable": {"version": 2}})),
    ] {
        run.post(":fork", body).invalid();
    }
    for from in [4, u64::MAX] {
        run.post(":fork", json!({"mode": "replay", "fromSeq": from}))
            .refused(422, "fork_point_invalid");
    }
    let replay = json!({"mode": "replay"});
    run.with_unknown_id().post(":fork", replay.clone()).refused(404, "not_found");
    run.by(&host.tenant("other")).post(":fork", replay.clone()).refused(403, "id_tenant_mismatch");
    for scope in ["runs:create", "runs:read"] {
        run.by(&host.key(&["--scopes", scope]))
            .post(":fork", replay.clone())
            .refused(403, "forbidden");
    }
    assert_eq!(host.run_ids().len(), 1);

    let keyed = run.with("idempotency-key", &fresh_key());
    assert_eq!(fork(&host, &keyed, replay.clone()).id, fork(&host, &keyed, replay).id);
}
