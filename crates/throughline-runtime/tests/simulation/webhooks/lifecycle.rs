//! Pauses, cancellation, leases and keys.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use throughline_events::webhooks::Status::*;
use throughline_events::webhooks::{Lease, Reason, SaveExtras};
use throughline_json::{Value, json};
use throughline_protocol::{EventId, Timestamp};
use throughline_store::{
    AttemptOutcome, CatalogStore, CommitError, EntitySettings, GapReason, Write,
};

use super::support::{PAID, TestSubscription, sleep_ms};
use crate::host::Host;
use crate::network::Reply::Status;

/// The type, time and data of each notice, none of which may be for another owner.
pub fn notices(host: &Host, owner: &str) -> Vec<(String, Timestamp, Value)> {
    let journal = host.db.journal();
    let events = journal.iter().flat_map(|entry| entry.events());
    let notices = events.filter_map(|event| {
        let action = event.record.kind.strip_prefix("com.eep.subscription.")?;
        let reader = if matches!(action, "gap" | "undeliverable") { "" } else { owner };
        assert_eq!(event.entry.audience.as_ref().unwrap().name, reader);
        Some((
            action.to_owned(),
            event.entry.time,
            throughline_json::from_str(event.record.payload).unwrap(),
        ))
    });
    notices.collect()
}

pub async fn gaps(handle: TestSubscription<'_>) -> Vec<(GapReason, EventId, EventId, u64)> {
    handle.gaps().await.iter().map(|gap| (gap.reason, gap.first, gap.last, gap.events)).collect()
}

/// Publishes events that meet this status, and returns the count of failures after their retries.
async fn failures_after(handle: TestSubscription<'_>, events: usize, status: u16) -> u32 {
    handle.host.endpoints.answer(Status(status), 0);
    handle.host.publish(events).await;
    sleep_ms(5_000).await;
    handle.stored().await.failure_count()
}

#[tokio::test(start_paused = true)]
async fn five_exhausted_events_in_a_row_pause_and_a_resume_delivers_the_backlog() {
    let host = Host::for_webhooks(&[1, 1]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    assert_eq!(failures_after(handle, 4, 503).await, 4);
    assert_eq!(failures_after(handle, 1, 200).await, 0);
    assert_eq!(failures_after(handle, 4, 503).await, 4);
    host.crash().await;
    host.restart();
    assert_eq!(handle.status().await, Active);
    assert_eq!(failures_after(handle, 1, 503).await, 5);

    let config = handle.stored().await.config;
    assert_eq!((config.status, config.reason), (Paused, Some(Reason::DeliveryFailures)));
    let data = json!({"subscription_id": handle.id, "reason": "delivery_failures"});
    let last_failure = handle.attempts().await.pop().unwrap().time;
    let mut notices = notices(&host, "ann");
    assert_eq!(notices.pop(), Some(("paused".to_owned(), last_failure, data)));
    assert!(notices.iter().map(|notice| &notice.0).eq(["undeliverable"; 9]));

    host.endpoints.trace.lock().clear();
    host.endpoints.answer(Status(200), 0);
    let backlog = host.publish(300).await;
    sleep_ms(5_000).await;
    assert_eq!(host.endpoints.events("ann"), []);
    handle.resume().await.unwrap();
    assert_eq!(handle.stored().await.failure_count(), 0);
    sleep_ms(1).await;
    assert_eq!((host.endpoints.events("ann"), gaps(handle).await), (backlog, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_goes_to_one_subscription_and_never_moves_its_count_of_failures() {
    let host = Host::for_webhooks(&[1]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    host.subscribe("bob", |_| ()).await;
    assert_eq!(failures_after(handle, 4, 503).await, 4);
    let event = host.endpoints.events("ann")[0];
    for status in [503, 200] {
        host.endpoints.answer(Status(status), 0);
        handle.redeliver(event).await.unwrap();
        sleep_ms(5_000).await;
        assert_eq!(handle.stored().await.failure_count(), 4);
    }
    let log = handle.attempts().await;
    assert!(log[8..].iter().all(|row| row.redelivery && row.event == event));
    let expected = [
        (1, AttemptOutcome::Failed),
        (2, AttemptOutcome::Undeliverable),
        (1, AttemptOutcome::Delivered),
    ];
    assert!(log[8..].iter().map(|row| (row.number, row.outcome)).eq(expected));
    assert_eq!(host.endpoints.events("bob").len(), 8);
}

#[tokio::test(start_paused = true)]
async fn no_attempt_starts_after_a_cancel_returns_and_those_in_flight_are_logged() {
    for cancel_after in (0..200).step_by(7).chain((1_000..1_300).step_by(13)) {
        let host = Host::for_webhooks(&[1, 1000]).await;
        let handle = host.subscribe("ann", |_| ()).await;
        host.endpoints
            .behave(|post| (Status(if post.event.position.0 % 2 == 0 { 503 } else { 200 }), 25));
        host.db.latency.store(10, Relaxed);
        host.publish(30).await;
        sleep_ms(cancel_after).await;
        handle.cancel().await.unwrap();
        let sent = host.endpoints.events("ann").len();
        host.publish(1).await;
        sleep_ms(3_000).await;
        assert_eq!(host.endpoints.events("ann").len(), sent, "after {cancel_after} ms");
        assert_eq!((handle.attempts().await.len(), handle.waiting().await), (sent, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_lease_warns_once_with_a_tenth_left_and_ends_on_time_unless_renewed() {
    let host = Host::for_webhooks(&[50]).await;
    let lease = || Some(Lease::new(host.now(), Duration::from_secs(300)));
    let after = |start: Timestamp, seconds| start + Duration::from_secs(seconds);
    let (start, handle) =
        (host.now(), host.subscribe("ann", |config| config.lease = lease()).await);
    sleep_ms(280_000).await;
    host.crash().await;
    host.restart();
    sleep_ms(10_000).await;
    handle.change(|subscription| subscription.config.lease = lease()).await.unwrap();
    sleep_ms(299_000).await;
    host.endpoints.answer(Status(503), 0);
    host.publish(1).await;
    sleep_ms(1_001).await;
    host.publish(1).await;
    sleep_ms(100_000).await;

    let expected = [("expiring", 270, 300), ("expiring", 560, 590), ("expired", 590, 590)];
    let expected = expected.map(|(action, time, end)| {
        let data = json!({"subscription_id": handle.id, "expires_at": after(start, end)});
        (action.to_owned(), after(start, time), data)
    });
    assert_eq!(notices(&host, "ann")[..3], expected);
    assert_eq!(notices(&host, "ann")[3].2["count"], 1, "the waiting retry is a gap");
    let posts = host.endpoints.posts("ann");
    assert!(posts.iter().map(|post| post.began).eq([270, 560, 589].map(|time| after(start, time))));
    let config = handle.stored().await.config;
    assert_eq!((config.status, config.secrets.is_none()), (Expired, true));
}

#[tokio::test(start_paused = true)]
async fn a_lease_that_ran_out_during_a_pause_or_an_outage_sends_nothing_more() {
    for is_outage in [false, true] {
        let host = Host::for_webhooks(&[]).await;
        let lease = Some(Lease::new(host.now(), Duration::from_secs(300)));
        let handle = host.subscribe("ann", |config| config.lease = lease).await;
        match is_outage {
            true => host.crash().await,
            false => handle.pause().await.unwrap(),
        }
        host.publish(1).await;
        sleep_ms(300_000).await;
        if is_outage {
            host.restart();
        }
        sleep_ms(1).await;
        assert_eq!((handle.status().await, host.endpoints.events("ann")), (Expired, vec![]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rotated_key_keeps_the_subscription_and_a_revoked_one_pauses_it_at_its_cursor() {
    let host = Host::for_webhooks(&[]).await;
    let old = host.add_key("ann", None).await;
    let handle = host.save(&host.draft("ann", Some("orders"), PAID).await).await;
    let new = host.add_key("ann", None).await;
    let mut events = Vec::new();
    for id in [old, new] {
        host.write(Write::RevokeKey { id }).await;
        events.extend(host.publish(1).await);
        sleep_ms(1).await;
    }
    assert_eq!(host.endpoints.events("ann"), events[..1]);
    assert_eq!(notices(&host, "ann")[0].2["reason"], "no_live_key");

    sleep_ms(86_400_000).await;
    host.add_key("ann", None).await;
    sleep_ms(30_001).await;
    assert_eq!((handle.status().await, host.endpoints.events("ann")), (Active, events));
}

#[tokio::test(start_paused = true)]
async fn a_key_that_expires_at_any_moment_costs_no_event() {
    for millis in (0..100).step_by(5) {
        let host = Host::for_webhooks(&[]).await;
        host.add_key("ann", Some(host.now() + Duration::from_millis(millis))).await;
        let handle = host.save(&host.draft("ann", Some("orders"), PAID).await).await;
        host.db.latency.store(10, Relaxed);
        let events = host.publish(2).await;
        sleep_ms(500).await;
        host.add_key("ann", None).await;
        handle.resume().await.unwrap();
        sleep_ms(500).await;
        assert_eq!(host.endpoints.events("ann"), events, "after {millis} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_follows_a_revocation_is_not_sent_however_busy_the_worker_is() {
    for millis in (0..100).step_by(5) {
        let host = Host::for_webhooks(&[]).await;
        let id = host.add_key("ann", None).await;
        host.save(&host.draft("ann", Some("orders"), PAID).await).await;
        sleep_ms(1).await;
        host.db.latency.store(10, Relaxed);
        host.publish(1).await;
        sleep_ms(millis).await;
        host.write(Write::RevokeKey { id }).await;
        let later = host.publish(1).await[0];
        sleep_ms(500).await;
        assert!(!host.endpoints.events("ann").contains(&later), "after {millis} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_subscription_that_took_several_tries_to_store_has_a_worker() {
    let host = Host::for_webhooks(&[]).await;
    host.add_key("ann", None).await;
    host.db.fault_rate.store(40, Relaxed);
    for _ in 0..100 {
        let draft = host.draft("ann", Some("orders"), PAID).await;
        let webhooks = host.webhooks();
        while let Err(CommitError::Store(_)) = webhooks.save(&draft, SaveExtras::default()).await {}
    }
    host.db.fault_rate.store(0, Relaxed);
    host.publish(1).await;
    sleep_ms(5_000).await;
    assert_eq!(host.endpoints.events("ann").len(), 100);
}

#[tokio::test(start_paused = true)]
async fn an_entity_that_turns_private_at_any_moment_costs_its_guest_no_event() {
    for millis in (0..100).step_by(5) {
        let mut host = Host::for_webhooks(&[]).await;
        let guest = host.db.store.ensure_tenant("globex").await.unwrap();
        let mut draft = host.draft("ann", Some("orders"), PAID).await;
        draft.row.tenant = guest.clone();
        let own = std::mem::replace(&mut host.tenant, guest);
        host.add_key("ann", None).await;
        host.tenant = own;
        let set_public = |public| {
            let settings = EntitySettings { public, ..EntitySettings::default() };
            host.write(Write::PutEntity { name: "orders".to_owned(), settings, keeps_gates: false })
        };
        set_public(true).await;
        host.save(&draft).await;
        host.db.latency.store(10, Relaxed);
        let events = host.publish(2).await;
        sleep_ms(millis).await;
        set_public(false).await;
        sleep_ms(500).await;

        set_public(true).await;
        let found = host.webhooks().find(&draft.row.tenant, draft.row.id).await;
        let mut subscription = found.unwrap().unwrap();
        subscription.resume();
        host.save(&subscription).await;
        sleep_ms(500).await;
        assert_eq!(host.endpoints.events("ann"), events, "after {millis} ms");
    }
}
