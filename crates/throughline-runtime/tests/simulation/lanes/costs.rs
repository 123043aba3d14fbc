//! What lanes ask of the store, counted in calls.

use std::collections::BTreeMap;

use super::station::{PAID, Station, VIEWED, pass};
use crate::network::Answer::Status;

/// The calls that the store gets during `work` and the two minutes after it. The feed's own look at
/// the tenant's head is left out, after a check that the lanes add none to it.
async fn calls_for(station: &Station, work: impl Future) -> BTreeMap<&'static str, usize> {
    pass(2_500).await;
    station.disk.calls.lock().clear();
    work.await;
    pass(120_000).await;
    let mut calls = station.disk.calls.lock().clone();
    assert!(calls.remove("head") <= Some(120));
    calls
}

#[tokio::test(start_paused = true)]
async fn a_lane_that_is_idle_or_waits_for_a_retry_makes_no_calls() {
    let station = Station::new(0, &[3_600]).await;
    for owner in ["ann", "failing"] {
        station.subscribe(owner, |_| ()).await;
    }
    station.endpoints.behave(|post| (Status(if post.to == "ann" { 200 } else { 503 }), 0));
    station.publish(10).await;
    assert_eq!(calls_for(&station, async {}).await, BTreeMap::new());
}

#[tokio::test(start_paused = true)]
async fn a_paused_backlog_costs_no_calls() {
    let station = Station::new(0, &[]).await;
    station.subscribe("ann", |_| ()).await.pause().await.unwrap();
    assert_eq!(calls_for(&station, station.publish(1_500)).await, BTreeMap::new());
}

#[tokio::test(start_paused = true)]
async fn events_that_do_not_match_cost_one_write_in_a_thousand() {
    let station = Station::new(0, &[]).await;
    station.subscribe("ann", |_| ()).await;
    let views = station.write(station.publication("orders", &[VIEWED; 999]));
    assert_eq!(calls_for(&station, views).await, BTreeMap::new());
    let view = station.write(station.publication("orders", &[VIEWED]));
    assert_eq!(calls_for(&station, view).await, [("commit", 1)].into());
}

#[tokio::test(start_paused = true)]
async fn an_events_cost_does_not_grow_with_subscriptions_to_other_entities() {
    let mut costs = Vec::new();
    for others in [0, 200] {
        let station = Station::new(0, &[]).await;
        station.subscribe("ann", |_| ()).await;
        for other in 0..others {
            station.save(&station.draft("ann", Some(&format!("shop{other}")), PAID).await).await;
        }
        station.publish(1).await;
        station.retain_events_for(std::time::Duration::from_secs(60));
        costs.push(calls_for(&station, station.publish(1)).await);
        assert_eq!(station.endpoints.events("ann").len(), 2);
    }
    assert_eq!(costs[0], costs[1]);
}
