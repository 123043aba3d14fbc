//! Events, attempts and ended runs each have a retention of their own.

use super::helpers::*;
use crate::sources::{GATE, NOOP};

/// A host with one of everything that retention can delete.
struct Populated {
    host: Host,
    subscription: Subscription,
    ended: Run,
    live: Run,
    _endpoint: Endpoint,
}

impl Populated {
    fn new() -> Self {
        let (host, endpoint) = (publisher(), Endpoint::healthy());
        let subscription = Subscription::new(&host, &endpoint);
        publish(&host);
        subscription.until_logged(1);
        let ended = host.launch(NOOP, json!({}));
        ended.ended();
        let live = host.launch(GATE, json!({})).suspended();
        Self { host, subscription, ended, live, _endpoint: endpoint }
    }

    fn feed(&self) -> Vec<Value> {
        history(&self.host, "")
    }

    fn attempts(&self) -> Vec<Value> {
        self.subscription.attempts("")
    }
}

#[test]
fn events_leave_the_feed_and_nothing_else() {
    let populated = Populated::new();
    let others = || (populated.attempts(), populated.ended.log(), populated.live.log());
    let before = others();
    prune_feed(&populated.host);
    assert_eq!(others(), before);
}

#[test]
fn attempts_leave_the_log_and_nothing_else() {
    let populated = Populated::new();
    let others = || (populated.feed(), populated.subscription.view(), populated.ended.log());
    let before = others();
    expire(&populated.host, "--attempt-retention", || populated.attempts().is_empty());
    assert_eq!(others(), before);
}

#[test]
fn ended_runs_go_and_leave_their_events_in_the_feed() {
    let populated = Populated::new();
    let others = || (populated.feed(), populated.attempts(), populated.live.log());
    let before = others();
    expire(&populated.host, "--run-retention", || populated.ended.get("").status == 404);
    assert_eq!(others(), before);
    assert_eq!(populated.host.run_ids(), [&*populated.live.id]);
}

#[test]
fn a_live_run_outlasts_every_retention_and_goes_on() {
    let Populated { host, ended, live, .. } = Populated::new();
    let so_far = live.log();
    expire(&host, "--run-retention", || ended.get("").status == 404);
    prune_feed(&host);
    live.decide("gate", "accept").is(200);
    let log = live.ended();
    assert!(log.starts_with(&so_far));
    assert_eq!(ids(&history(&host, "")), column(&log[so_far.len()..], "eventId"));
}

#[test]
fn an_event_is_kept_for_its_whole_span() {
    let host = publisher_with(&["--event-retention", "2s"]);
    // The host's own clock, read from a new event that has not yet been swept.
    let now = || {
        eventually("an event", || {
            publish(&host);
            Some(history(&host, "").pop()?["time"].take())
        })
    };
    let published = now();
    eventually("the sweep", || history(&host, "").is_empty().then_some(()));
    assert!(span(&published, &now()).as_secs() >= 2);
}

#[test]
fn the_database_shrinks() {
    const MEGABYTE: usize = 1_000_000;
    let host = publisher();
    let batch = vec![event(json!({"data": {"text": "x".repeat(2000)}})); 1000];
    for _ in 0..4 {
        host.post("/api/events", batch.clone().into()).is(201);
    }
    let size = || host.database.contents().len();
    assert!(size() > 8 * MEGABYTE);
    expire(&host, "--event-retention", || size() < MEGABYTE);
}

#[test]
fn the_protocols_floors_hold_outside_test_mode() {
    for (flag, value) in [
        ("--event-retention", "23h"),
        ("--attempt-retention", "29d"),
        ("--retry-schedule", "1s,1s,1s"),
        ("--retry-schedule", "7h,7h,7h,7h"),
    ] {
        let outcome = Workspace::new().run(&["serve", "--listen", "127.0.0.1:0", flag, value]);
        outcome.failed_in_one_line(&[flag, "--test-mode"]);
    }
    let at_the_floors =
        ["--event-retention=24h", "--attempt-retention=30d", "--retry-schedule=6h,6h,6h,6h"];
    publish(&Host::with_flags(&at_the_floors));
}
