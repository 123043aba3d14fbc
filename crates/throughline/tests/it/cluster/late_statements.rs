//! A statement reaches the database long after its node gave up on it, or never quite arrives.

use std::collections::BTreeSet;

use throughline_testbed::{Postgres, Relay};

use super::{database_on, live_nodes, node, node_through};
use crate::events::helpers::*;

/// A node that connects to the database directly, and one that connects through a relay.
fn direct_and_relayed() -> (Host, Host, Relay) {
    let server = Postgres::shared();
    let (relay, database) = (Relay::to(server.port()), database_on(&server));
    (node(&database), node_through(relay.port, &database), relay)
}

/// Waits until the newest node has acted on one heartbeat and sent the next.
fn two_heartbeats(database: &Database) {
    let sql = "SELECT expires_at FROM throughline.nodes ORDER BY id DESC LIMIT 1";
    let mut leases = BTreeSet::new();
    eventually("two heartbeats", || {
        leases.insert(database.postgres().sql(sql));
        (leases.len() > 2).then_some(())
    });
}

#[test]
fn a_late_heartbeat_does_not_renew_a_lease_that_was_given_up() {
    let (direct, relayed, relay) = direct_and_relayed();
    let mut heartbeat = relay.delay("heartbeat").recv().unwrap();
    relayed.stop().succeeded();
    heartbeat.deliver();
    assert_eq!(live_nodes(&direct.database), 1);
}

#[test]
fn a_late_heartbeat_does_not_swallow_a_resume() {
    let ((direct, relayed, relay), endpoint) = (direct_and_relayed(), Endpoint::healthy());
    publish(&direct);
    let subscription = Subscription::new(&relayed, &endpoint);
    subscription.act("/pause").is(200);
    let backlog = publish(&direct);
    let mut heartbeat = relay.delay("heartbeat").recv().unwrap();
    two_heartbeats(&direct.database);
    two_heartbeats(&direct.database);

    relayed.signal("STOP");
    subscription.by(&direct).act("/resume").is(200);
    heartbeat.deliver();
    relayed.signal("CONT");
    endpoint.receive_event(&backlog);
}

#[test]
fn a_subscription_that_a_late_claim_takes_is_delivered() {
    let ((direct, relayed, relay), endpoint) = (direct_and_relayed(), Endpoint::healthy());
    publish(&direct);
    Subscription::new(&direct, &endpoint);
    let mut claim = relay.delay("throughline.claim_lanes").recv().unwrap();
    two_heartbeats(&direct.database);

    relayed.signal("STOP");
    direct.stop().succeeded();
    assert_contains(&claim.deliver(), "SELECT 1");
    relayed.signal("CONT");
    endpoint.receive_event(&publish(&relayed));
}

#[test]
fn a_node_that_freezes_in_the_middle_of_a_commit_holds_no_lock() {
    let (direct, relayed, relay) = direct_and_relayed();
    let stalled = relay.stall("commit_batch");
    let _request = relayed.begin("POST", "/api/events", event(json!({})).to_string());
    let _connection = stalled.recv().unwrap();
    relayed.signal("STOP");
    eventually("the frozen node's event", || history(&direct, "").pop());
    publish(&direct);
}
