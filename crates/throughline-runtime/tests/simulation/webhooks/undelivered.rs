//! The events that a subscription misses: each is counted once, and none holds back another.

use std::time::Duration;

use throughline_events::webhooks::Status::Active;
use throughline_events::webhooks::Subscription;
use throughline_json::json;
use throughline_protocol::EventId;
use throughline_store::{Gap, GapReason, Outcomes, Write};

use super::lifecycle::{gaps, notices};
use super::support::{PAID, VIEWED, sleep_ms};
use crate::host::Host;
use crate::network::Reply::Status;

#[tokio::test(start_paused = true)]
async fn the_refusals_of_a_burst_are_not_in_a_row() {
    let host = Host::for_webhooks(&[1, 1]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    let is_refused = |event: EventId| event.position.0 % 17 == 0;
    host.endpoints.behave(move |post| (Status(if is_refused(post.event) { 400 } else { 200 }), 1));
    let mut events = host.publish(1000).await;
    sleep_ms(60_000).await;
    events.retain(|event| is_refused(*event));
    assert_eq!((handle.status().await, handle.listed().await), (Active, events));
}

#[tokio::test(start_paused = true)]
async fn a_thousand_refused_events_hold_back_no_new_one_and_a_failing_recovery_shows() {
    let host = Host::for_webhooks(&[1, 3600]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    host.endpoints
        .behave(|post| (Status(if post.event.position.0 % 2 == 0 { 400 } else { 200 }), 0));
    for _ in 0..3 {
        host.publish(700).await;
    }
    sleep_ms(5_000).await;
    assert_eq!(handle.waiting().await, 1050);
    let new = host.publish(2).await;
    sleep_ms(10).await;
    assert!(host.endpoints.events("ann").ends_with(&new));

    handle.pause().await.unwrap();
    handle.resume_and_skip().await.unwrap();
    assert_eq!(handle.stored().await.failing_since(), None);
    host.endpoints.answer(Status(500), 1_000);
    handle.recover().await.unwrap();
    sleep_ms(1_500).await;
    assert!(handle.stored().await.failing_since().is_some());
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_fails_after_its_event_has_arrived_leaves_nothing_owed() {
    for schedule in [&[][..], &[3600]] {
        let host = Host::for_webhooks(schedule).await;
        let handle = host.subscribe("ann", |_| ()).await;
        host.endpoints.answer(Status(500), 5_000);
        let event = host.publish(1).await[0];
        sleep_ms(10).await;
        host.endpoints.answer(Status(200), 0);
        handle.redeliver(event).await.unwrap();
        sleep_ms(10_000).await;
        assert_eq!((handle.attempts().await.len(), handle.waiting().await), (2, 0));
        assert_eq!((handle.listed().await, notices(&host, "ann")), (vec![], vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_pruned_or_skipped_during_a_pause_is_counted_exactly() {
    let host = Host::for_webhooks(&[]).await;
    host.retain_events_for(Duration::from_secs(12));
    let (handle, keeps_up) =
        (host.subscribe("ann", |_| ()).await, host.subscribe("bob", |_| ()).await);
    handle.pause().await.unwrap();
    let mut paid = Vec::new();
    for wait in [3_000, 14_000, 0] {
        let batch = host.publication("orders", &[VIEWED, PAID, VIEWED, PAID, VIEWED]);
        paid.extend(host.write(batch).await.events.into_iter().skip(1).step_by(2));
        host.write(host.publication("invoices", &[PAID])).await;
        sleep_ms(wait).await;
    }
    handle.resume_and_skip().await.unwrap();
    let fresh = host.publish(1).await;
    sleep_ms(5_000).await;

    let (pruned, skipped) = (GapReason::Pruned, GapReason::Skipped);
    assert_eq!(gaps(handle).await, [(pruned, paid[0], paid[3], 4), (skipped, paid[4], paid[5], 2)]);
    let reasons = notices(&host, "ann").into_iter().map(|(_, _, data)| data["reason"].clone());
    assert!(reasons.eq([json!(pruned), json!(skipped)]), "each gap is announced once");
    assert_eq!((host.endpoints.events("ann"), gaps(keeps_up).await), (fresh, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_retry_whose_event_was_pruned_is_a_gap_before_and_after_it_falls_due() {
    let host = Host::for_webhooks(&[30]).await;
    host.retain_events_for(Duration::from_secs(12));
    let handle = host.subscribe("ann", |_| ()).await;
    host.endpoints.answer(Status(503), 0);
    let events = host.publish(3).await;
    for waiting in [3, 0] {
        sleep_ms(20_000).await;
        let gap = (GapReason::Pruned, events[0], events[2], 3);
        assert_eq!((gaps(handle).await, handle.waiting().await), (vec![gap], waiting));
    }
    assert_eq!(host.endpoints.events("ann"), events);
}

#[tokio::test(start_paused = true)]
async fn a_skipped_gap_of_format_1_is_recovered_as_far_as_the_feed_holds_it() {
    let host = Host::for_webhooks(&[]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    handle.pause().await.unwrap();
    let events = host.publish(3).await;
    let (first, last) = (events[0], events[2]);
    let cursor = handle.stored().await.cursor();
    let counted = Gap { reason: GapReason::Skipped, cursor, first, last, events: 3 };
    let outcomes = Outcomes { gaps: vec![counted], ..Outcomes::default() };
    host.write(Write::Outcomes { id: handle.id, outcomes }).await;
    let skip = |subscription: &mut Subscription| {
        subscription.config.skip_to = last.position;
        subscription.resume();
    };
    handle.change(skip).await.unwrap();
    host.write(Write::PruneFeed { through: first.position, gaps: vec![], notices: vec![] }).await;

    for queued in [2, 0] {
        assert_eq!(handle.recover().await.unwrap(), queued);
        sleep_ms(10).await;
        assert_eq!(host.endpoints.events("ann"), events[1..]);
        assert_eq!(handle.stored().await.row.undelivered, 1);
    }
}
