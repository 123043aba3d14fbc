//! A task that panics is started again.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use throughline_protocol::Position;
use throughline_store::{LogStore, StoreError, Stream};

use super::support::sleep_ms;
use crate::host::{Host, Setup};
use crate::network::Reply::Status;

/// Makes every call of a store operation panic for five minutes. Returns how many there were.
async fn panic_for_a_while(host: &Host, broken: &'static str) -> usize {
    host.db.calls.lock().clear();
    *host.db.interceptor.lock() = Some(Box::new(move |operation| {
        assert_ne!(operation, broken, "an injected panic");
        Ok(())
    }));
    sleep_ms(300_000).await;
    *host.db.interceptor.lock() = None;
    host.db.calls.lock()[broken]
}

#[tokio::test(start_paused = true)]
async fn a_worker_goes_on_from_its_stored_progress_after_a_panic_in_it_or_in_its_flush() {
    for broken in ["keys_named", "commit", "pending_deliveries"] {
        let host = Host::for_webhooks(&[400]).await;
        let handle = host.subscribe("ann", |_| ()).await;
        let delivered = host.publish(1).await[0];
        sleep_ms(1_000).await;
        host.endpoints.answer(Status(503), 0);
        let delayed = host.publish(1).await[0];
        let panics = panic_for_a_while(&host, broken).await;
        assert!((2..=12).contains(&panics), "{panics} panics in {broken}");

        host.endpoints.answer(Status(200), 0);
        sleep_ms(500_000).await;
        let posts = host.endpoints.posts("ann");
        let accepted = posts.iter().filter(|post| post.was_accepted()).map(|post| post.event);
        assert_eq!(Vec::from_iter(accepted), [delivered, delayed], "{broken}");
        assert_eq!((handle.stored().await.cursor(), handle.waiting().await), (delayed.position, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_is_not_started_again_before_its_last_flush_has_ended() {
    let host = Host::for_webhooks(&[1]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    let mut checks = 0;
    *host.db.interceptor.lock() = Some(Box::new(move |operation| {
        checks += usize::from(operation == "keys_named");
        assert!(operation != "keys_named" || checks != 2, "an injected panic");
        if operation == "commit" { Err(StoreError::Unavailable("injected".into())) } else { Ok(()) }
    }));
    let first = host.publish(1).await[0];
    sleep_ms(1_000).await;
    let second = host.publish(1).await[0];
    sleep_ms(30_000).await;
    assert_eq!(host.endpoints.events("ann"), [first]);

    *host.db.interceptor.lock() = None;
    sleep_ms(10_000).await;
    assert_eq!(host.endpoints.events("ann").last(), Some(&second));
    assert_eq!(handle.stored().await.cursor(), second.position);
}

#[tokio::test(start_paused = true)]
async fn the_feed_polls_and_backfills_again_after_a_panic() {
    for broken in ["head", "read"] {
        let host = Host::for_webhooks(&[1]).await;
        host.subscribe("ann", |_| ()).await;
        let mut events = host.publish(1).await;
        sleep_ms(100).await;
        host.db.notification_loss.store(100, Relaxed);
        events.extend(host.publish(1).await);
        assert!(panic_for_a_while(&host, broken).await <= 12);
        events.extend(host.publish(1).await);
        sleep_ms(70_000).await;
        assert_eq!(host.endpoints.events("ann"), events, "{broken}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_takes_over_subscriptions_after_a_panic_in_its_search_for_them() {
    let host =
        Host::start(0, Setup { peers: 1, schedule: Some(vec![1]), ..Setup::default() }).await;
    host.subscribe("ann", |_| ()).await;
    panic_for_a_while(&host, "claim_subscriptions").await;
    host.crash().await;
    let events = host.publish(1).await;
    sleep_ms(70_000).await;
    assert_eq!(host.endpoints.events("ann"), events);
}

#[tokio::test(start_paused = true)]
async fn retention_sweeps_again_after_a_panic() {
    let host = Host::for_webhooks(&[1]).await;
    host.publish(1).await;
    host.retain_events_for(Duration::from_secs(60));
    assert!(panic_for_a_while(&host, "expired_entries").await <= 12);
    sleep_ms(70_000).await;
    let page = host.db.store.read(&host.tenant, &[Stream::Tenant], Position::START, 1).await;
    assert_eq!(page.unwrap().entries, []);
}
