//! Any node takes any request.

use std::collections::BTreeSet;

use super::cluster;
use crate::events::helpers::*;
use crate::sources::{GATE, NOOP};

#[test]
fn a_run_is_created_on_one_node_streamed_from_a_second_and_approved_on_a_third() {
    let [first, second, third] = cluster();
    let run = first.launch(GATE, json!({}));
    let mut stream = run.by(&second).stream("?streamMode=debug");
    let mut frames = stream.until("node.suspended");
    third.post(&run.by(&second).link(""), json!({"resumeValue": {"action": "accept"}})).is(200);
    frames.extend(stream);

    assert_eq!(frames.last().unwrap().event, "run.completed");
    assert_eq!(Vec::from_iter(frames.into_iter().map(|frame| frame.data)), run.log());
}

#[test]
fn of_requests_with_one_key_on_three_nodes_one_executes() {
    const ROUNDS: usize = 10;
    let nodes = cluster::<3>();
    nodes[0].register("test", NOOP);
    for _ in 0..ROUNDS {
        let key = fresh_key();
        let create = |index: usize| {
            nodes[index % 3].keyed(&key).post("/runs", json!({"workflowId": "test"}))
        };
        let (created, refused): (Vec<_>, Vec<_>) =
            concurrently(9, create).into_iter().partition(|reply| reply.status == 201);
        assert_eq!(created.iter().filter(|reply| !reply.is_replay()).count(), 1);
        assert!(created.iter().all(|reply| reply.text == created[0].text));
        for reply in refused {
            assert!(reply.refused(409, "idempotency_in_flight").header("retry-after").is_some());
        }
    }
    assert_eq!(nodes[1].run_ids().len(), ROUNDS);
}

#[test]
fn of_resolves_on_three_nodes_one_wins() {
    const ACTIONS: [&str; 2] = ["accept", "reject"];
    let nodes = cluster::<3>();
    for _ in 0..10 {
        let run = nodes[0].launch(GATE, json!({}));
        let replies =
            concurrently(6, |index| run.by(&nodes[index % 3]).decide("gate", ACTIONS[index % 2]));
        let winner = replies.iter().position(|reply| reply.status == 200).unwrap();
        for (_, loser) in replies.iter().enumerate().filter(|(index, _)| *index != winner) {
            loser.refused(409, "interrupt_already_resolved");
        }
        let log = run.ended();
        assert_eq!(count(&log, "interrupt.resolved"), 1);
        assert_eq!(count(&log, "run.completed") == 1, ACTIONS[winner % 2] == "accept");
    }
}

#[test]
fn a_revision_is_in_force_on_every_node_at_the_next_request() {
    let [one, other] = cluster();
    for revision in 1..=10 {
        one.register(
            "test",
            &format!("steps: {{only: {{type: set, values: {{revision: {revision}}}}}}}"),
        );
        assert_eq!(other.start_run("test", json!({})).outputs(), json!({"revision": revision}));
    }
    one.delete("/api/workflows/test").is(204);
    assert_eq!(other.post("/runs", json!({"workflowId": "test"})).status, 404);
}

#[test]
fn a_revoked_key_is_refused_on_every_node_and_its_streams_end() {
    let [one, other] = cluster();
    let created = one.post("/api/keys", json!({"name": "acme", "sources": ["shop"]})).is(201);
    let customer = other.with_api_key(text(&created["key"]));
    publish(&one);
    let stream = customer.stream("/eep/stream?source=shop");
    revoke(&one, "acme");
    assert_eq!(customer.get("/eep/events").status, 401);
    publish(&one);
    assert!(stream.rest().iter().all(|frame| frame.event != PAID));
}

#[test]
fn a_subscription_made_on_one_node_is_served_paused_and_ended_from_another() {
    let ([one, other], endpoint) = (cluster(), Endpoint::healthy());
    publish(&one);
    let subscription = Subscription::new(&one, &endpoint).by(&other);
    let first = publish(&other);
    endpoint.receive_event(&first);

    subscription.act("/pause").is(200);
    let held_back = publish(&one);
    let control = Endpoint::healthy();
    Subscription::new(&one, &control);
    let later = publish(&one);
    control.receive_event(&later);
    assert_eq!(endpoint.ids(), [first.as_str()]);

    subscription.act("/resume").is(200);
    endpoint.receive(3);
    subscription.redeliver(&[&first]).is(202);
    endpoint.receive(4);
    subscription.delete().is(204);
    control.receive_event(&publish(&one));
    assert_same_ids(&endpoint.ids(), &[&first, &held_back, &later, &first]);
}

#[test]
fn a_tailing_reader_misses_nothing_while_three_nodes_commit() {
    const EACH: usize = 40;
    let nodes = cluster::<3>();
    let start = publish(&nodes[0]);
    let stream = nodes[0].stream("/eep/stream?source=shop");
    let (published, polled) = std::thread::scope(|scope| {
        let poller = scope.spawn(|| {
            let mut seen = vec![start.clone()];
            while seen.len() <= 6 * EACH {
                let query = format!("since={}", seen.last().unwrap());
                seen.extend(ids(&history(&nodes[seen.len() % 3], &query)));
            }
            seen.split_off(1)
        });
        let publish_some =
            |index: usize| Vec::from_iter((0..EACH).map(|_| publish(&nodes[index % 3])));
        (concurrently(6, publish_some).concat(), poller.join().unwrap())
    });

    assert_same_ids(&polled, &published);
    let streamed = stream.filter(|frame| frame.event == PAID).take(polled.len());
    assert_eq!(Vec::from_iter(streamed.map(|frame| frame.id.unwrap())), polled);
}

#[test]
fn a_call_stays_with_its_node_while_another_changes_the_run() {
    let source = "
inputs: {url: {type: string}}
steps:
  slow: {type: http, url: '{{ inputs.url }}/slow'}
  gate: {type: approval, title: Go on?}
  next: {type: http, after: gate, url: '{{ inputs.url }}/next'}";
    let ([one, other], mock) = (cluster(), Mock::start());
    let run = one.launch(source, json!({"url": mock.url}));
    let slow = mock.next();
    run.by(&other).decide("gate", "accept").is(200);
    let next = mock.next();
    slow.answer(Answer::status(200));
    run.stream("?streamMode=debug")
        .find(|frame| frame.event == "node.completed" && frame.data["nodeId"] == "slow");
    next.answer(Answer::status(200));

    assert_eq!(run.steps_with("node.completed"), ["gate", "slow", "next"]);
    assert_eq!(count(&run.log(), "workflow.restored"), 0);
    let lines = BTreeSet::from_iter(mock.requests().into_iter().map(|request| request.line));
    assert_eq!((lines.len(), mock.requests().len()), (2, 2));
}

#[test]
fn a_cancel_on_one_node_aborts_the_call_on_another() {
    let ([one, other], mock) = (cluster(), Mock::start());
    let source = format!("steps: {{call: {{type: http, url: '{}', timeout: 1h}}}}", mock.url);
    let (run, call) = (one.launch(&source, json!({})), mock.next());
    run.by(&other).cancel().is(200);
    call.until_abandoned();
    assert_eq!(run.status(), "cancelled");
}
