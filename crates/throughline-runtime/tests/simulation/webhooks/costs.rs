//! How many store operations webhook delivery makes.

use std::collections::BTreeMap;

use super::support::{PAID, VIEWED, sleep_ms};
use crate::host::Host;
use crate::network::Reply::Status;

/// The calls that the store gets during `work` and the two minutes after it. The feed's own look at
/// the tenant's head is left out, after a check that delivery adds no such reads.
async fn calls_for(host: &Host, work: impl Future) -> BTreeMap<&'static str, usize> {
    sleep_ms(2_500).await;
    host.db.calls.lock().clear();
    work.await;
    sleep_ms(120_000).await;
    let mut calls = host.db.calls.lock().clone();
    assert!(calls.remove("head") <= Some(120));
    calls
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_is_idle_or_waits_for_a_retry_makes_no_calls() {
    let host = Host::for_webhooks(&[3_600]).await;
    for owner in ["ann", "failing"] {
        host.subscribe(owner, |_| ()).await;
    }
    host.endpoints.behave(|post| (Status(if post.to == "ann" { 200 } else { 503 }), 0));
    host.publish(10).await;
    assert_eq!(calls_for(&host, async {}).await, BTreeMap::new());
}

#[tokio::test(start_paused = true)]
async fn a_paused_backlog_costs_no_calls() {
    let host = Host::for_webhooks(&[]).await;
    host.subscribe("ann", |_| ()).await.pause().await.unwrap();
    assert_eq!(calls_for(&host, host.publish(1_500)).await, BTreeMap::new());
}

#[tokio::test(start_paused = true)]
async fn events_that_do_not_match_cost_one_write_in_a_thousand() {
    let host = Host::for_webhooks(&[]).await;
    host.subscribe("ann", |_| ()).await;
    let views = host.write(host.publication("orders", &[VIEWED; 999]));
    assert_eq!(calls_for(&host, views).await, BTreeMap::new());
    let view = host.write(host.publication("orders", &[VIEWED]));
    assert_eq!(calls_for(&host, view).await, [("commit", 1)].into());
}

#[tokio::test(start_paused = true)]
async fn an_events_cost_does_not_grow_with_subscriptions_to_other_entities() {
    let mut costs = Vec::new();
    for others in [0, 200] {
        let host = Host::for_webhooks(&[]).await;
        host.subscribe("ann", |_| ()).await;
        for other in 0..others {
            host.save(&host.draft("ann", Some(&format!("shop{other}")), PAID).await).await;
        }
        host.publish(1).await;
        host.retain_events_for(std::time::Duration::from_secs(60));
        costs.push(calls_for(&host, host.publish(1)).await);
        assert_eq!(host.endpoints.events("ann").len(), 2);
    }
    assert_eq!(costs[0], costs[1]);
}
