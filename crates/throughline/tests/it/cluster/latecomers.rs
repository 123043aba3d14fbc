//! A statement reaches the database long after its node gave up on it, or never quite arrives.

use std::collections::BTreeSet;

use throughline_testbed::{Postgres, Relay};

use super::{database_on, live_nodes, node, node_through};
use crate::events::kit::*;

/// A node, and then one behind a relay.
fn near_and_far() -> (Host, Host, Relay) {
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
    let (near, far, relay) = near_and_far();
    let mut heartbeat = relay.strand("heartbeat").recv().unwrap();
    far.stop().succeeded();
    heartbeat.deliver();
    assert_eq!(live_nodes(&near.database), 1);
}

#[test]
fn a_late_heartbeat_does_not_swallow_a_resume() {
    let ((near, far, relay), endpoint) = (near_and_far(), Endpoint::healthy());
    publish(&near);
    let subscription = Subscription::new(&far, &endpoint);
    subscription.act("/pause").is(200);
    let backlog = publish(&near);
    let mut heartbeat = relay.strand("heartbeat").recv().unwrap();
    two_heartbeats(&near.database);
    two_heartbeats(&near.database);

    far.signal("STOP");
    subscription.by(&near).act("/resume").is(200);
    heartbeat.deliver();
    far.signal("CONT");
    endpoint.receive_event(&backlog);
}

#[test]
fn a_lane_that_a_late_claim_takes_is_started() {
    let ((near, far, relay), endpoint) = (near_and_far(), Endpoint::healthy());
    publish(&near);
    Subscription::new(&near, &endpoint);
    let mut claim = relay.strand("throughline.claim_lanes").recv().unwrap();
    two_heartbeats(&near.database);

    far.signal("STOP");
    near.stop().succeeded();
    assert_contains(&claim.deliver(), "SELECT 1");
    far.signal("CONT");
    endpoint.receive_event(&publish(&far));
}

#[test]
fn a_node_that_freezes_in_the_middle_of_a_commit_holds_no_lock() {
    let (near, far, relay) = near_and_far();
    let stalled = relay.stall("commit_batch");
    let _request = far.begin("POST", "/api/events", event(json!({})).to_string());
    let _connection = stalled.recv().unwrap();
    far.signal("STOP");
    eventually("the frozen node's event", || history(&near, "").pop());
    publish(&near);
}
