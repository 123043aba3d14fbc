//! The database goes away, or a connection to it breaks at the worst moment.

use throughline_testbed::{Postgres, Relay};

use super::{blocked_statements, database_on, node, node_through, set_default};
use crate::events::helpers::*;
use crate::sources::{CALL, NOOP};

#[test]
fn while_the_database_is_away_requests_get_503_and_then_the_node_recovers() {
    let server = Postgres::start(&[], &[]);
    let (host, shop, endpoint) = (node(&database_on(&server)), Mock::start(), Endpoint::healthy());
    publish(&host);
    Subscription::new(&host, &endpoint);
    let run = host.launch(CALL, json!({"url": shop.url}));
    let (call, mut stream) = (shop.next(), run.stream("?streamMode=debug"));
    // Only a stream that has caught up can do without the database.
    let mut frames = stream.until("node.started");
    assert_eq!(host.anonymous().get("/readyz").status, 200);

    server.crash();
    call.answer(Answer::json(json!("kept through the outage")));
    let create = host.keyed(&fresh_key());
    let refused = [
        create.post("/runs", json!({"workflowId": "test", "inputs": {"url": shop.url}})),
        run.get(""),
        host.post("/api/events", event(json!({}))),
        host.get("/eep/events"),
        host.anonymous().get("/readyz"),
    ];
    for reply in refused {
        assert!(reply.status == 503 && reply.header("retry-after").is_some(), "{reply:#?}");
    }
    assert_eq!(host.anonymous().get("/healthz").status, 200);

    server.restart();
    eventually("readiness", || (host.anonymous().get("/readyz").status == 200).then_some(()));
    assert_eq!(run.outputs()["body"], "kept through the outage");
    frames.extend(stream);
    assert_eq!(Vec::from_iter(frames.into_iter().map(|frame| frame.data)), run.log());
    assert_eq!(shop.requests().len(), 1);
    endpoint.receive_event(&publish(&host));
    assert!(
        !create
            .post("/runs", json!({"workflowId": "test", "inputs": {"url": shop.url}}))
            .is_replay()
    );
}

fn behind_a_relay() -> (Host, Relay) {
    let server = Postgres::shared();
    let relay = Relay::to(server.port());
    (node_through(relay.port, &database_on(&server)), relay)
}

#[test]
fn a_commit_whose_reply_is_lost_is_found_by_reading() {
    let ((host, relay), shop) = (behind_a_relay(), Mock::start());
    host.register("test", CALL);
    let (client, body) =
        (host.keyed(&fresh_key()), json!({"workflowId": "test", "inputs": {"url": shop.url}}));
    let lost = relay.lose_reply_to("commit_batch");
    assert_eq!(client.post("/runs", body.clone()).status, 503);
    lost.recv().unwrap();

    // The run goes on without its creator, and so does a result whose commit is also in doubt.
    let call = shop.next();
    let lost = relay.lose_reply_to("commit_batch");
    call.answer(Answer::status(200));
    lost.recv().unwrap();
    let again = client.post("/runs", body);
    assert!(again.is_replay());
    assert_eq!(host.run_ids(), [text(&again.json()["runId"])]);
    assert_eq!(host.run_named(&host.run_ids()[0]).steps_with("node.completed"), ["call"]);
    assert_eq!(shop.requests().len(), 1);
}

#[test]
fn a_commit_that_is_held_up_on_its_way_is_fenced_and_sent_again() {
    let (host, relay) = behind_a_relay();
    host.register("test", NOOP);
    let delayed = relay.delay("commit_batch");
    let id = std::thread::scope(|scope| {
        // Concurrent reads must not keep the node from learning the commit's outcome.
        scope.spawn(|| eventually("the event", || history(&host, "").pop()));
        publish(&host)
    });
    assert_contains(&delayed.recv().unwrap().deliver(), "called off");
    assert_eq!(ids(&history(&host, "")), [id]);
}

#[test]
fn connections_that_were_cut_while_idle_cost_no_request() {
    let (host, relay) = behind_a_relay();
    for _ in 0..5 {
        let run = host.launch(NOOP, json!({}));
        assert_eq!(run.status(), "completed");
        relay.cut();
    }
    assert_eq!(host.run_ids().len(), 5);
}

#[test]
fn a_database_that_comes_back_read_only_is_used_again_once_it_takes_writes() {
    let (host, relay) = behind_a_relay();
    let readiness = |status| (host.anonymous().get("/readyz").status == status).then_some(());
    set_default(&host.database, "default_transaction_read_only = on");
    relay.cut();
    eventually("a refusal", || readiness(503));
    assert_eq!(host.post("/api/events", event(json!({}))).status, 503);

    set_default(&host.database, "default_transaction_read_only = off");
    eventually("readiness", || readiness(200));
    publish(&host);
}

#[test]
fn requests_that_wait_on_another_clients_lock_get_503_and_leave_no_statement_behind() {
    let database = database_on(&Postgres::shared());
    let host = node(&database);
    let locks = (database.block_writes(), database.postgres().hold("LOCK throughline.secrets"));
    let statuses = concurrently(2, |index| match index {
        0 => host.get("/api/secrets").status,
        _ => host.post("/api/events", event(json!({}))).status,
    });
    assert_eq!(statuses, [503; 2]);
    eventually("the statements' end", || (blocked_statements(&database) == 0).then_some(()));

    drop(locks);
    let published = publish(&host);
    assert_eq!(ids(&history(&host, "")), [published]);
}
