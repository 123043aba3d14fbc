//! When a delivery worker sends: retries, concurrency, strict order and the rate limit.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use throughline_store::{AttemptOutcome, ErrorClass};

use super::support::sleep_ms;
use crate::host::Host;
use crate::network::Reply::{Hang, Panic, Reset, Status};

#[tokio::test(start_paused = true)]
async fn each_retry_waits_its_turn_in_the_schedule_and_at_most_a_tenth_more() {
    let schedule = [5, 30, 2 * 60, 15 * 60, 60 * 60, 6 * 60 * 60];
    let host = Host::for_webhooks(&schedule).await;
    let handle = host.subscribe("ann", |_| ()).await;
    host.endpoints.answer(Status(503), 40);
    let events = host.publish(4).await;
    sleep_ms(schedule.iter().sum::<u64>() * 1100 + 1000).await;

    let (posts, log) = (host.endpoints.posts("ann"), handle.attempts().await);
    let mut last_waits = BTreeSet::new();
    for event in events {
        let posts: Vec<_> = posts.iter().filter(|post| post.event == event).collect();
        assert_eq!(posts.len(), 7);
        for ([post, next], seconds) in posts.array_windows().zip(schedule) {
            let wait = next.began.millis_since(post.ended.unwrap());
            assert!((seconds * 1000..=seconds * 1100).contains(&wait), "{wait} ms for {seconds} s");
            assert_eq!(post.body, next.body);
        }
        last_waits.insert(posts[6].began.millis_since(posts[5].began));

        let rows = log.iter().filter(|row| row.event == event);
        let verdict = |number| {
            if number < 7 { AttemptOutcome::Failed } else { AttemptOutcome::Undeliverable }
        };
        let expected = (1..).zip(posts).map(|(n, post)| (n, post.began, 40, Ok(503), verdict(n)));
        assert!(
            rows.map(|row| (row.number, row.time, row.millis, row.response, row.outcome))
                .eq(expected)
        );
    }
    assert!(last_waits.len() > 1, "there is no jitter");
    assert_eq!(handle.waiting().await, 0);
}

#[tokio::test(start_paused = true)]
async fn only_a_2xx_within_twenty_seconds_is_a_delivery() {
    let host = Host::for_webhooks(&[]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    for (answer, millis, logged) in [
        (Status(301), 0, (AttemptOutcome::Undeliverable, Ok(301), 0)),
        (Status(404), 0, (AttemptOutcome::Undeliverable, Ok(404), 0)),
        (Status(299), 19_999, (AttemptOutcome::Delivered, Ok(299), 19_999)),
        (Status(200), 20_001, (AttemptOutcome::Undeliverable, Err(ErrorClass::Timeout), 20_000)),
        (Reset, 3, (AttemptOutcome::Undeliverable, Err(ErrorClass::Connect), 3)),
    ] {
        host.endpoints.answer(answer, millis);
        host.publish(1).await;
        sleep_ms(21_000).await;
        let row = handle.attempts().await.pop().unwrap();
        assert_eq!((row.outcome, row.response, row.millis), logged);
    }
}

#[tokio::test(start_paused = true)]
async fn an_overloaded_endpoint_gets_fewer_requests_at_once_and_a_429_a_rest() {
    for (status, rest) in [(429, 1_000), (502, 0), (504, 0)] {
        let host = Host::for_webhooks(&[60]).await;
        host.subscribe("ann", |_| ()).await;
        host.endpoints.answer(Status(status), 10);
        host.publish(4).await;
        sleep_ms(11).await;
        host.endpoints.answer(Status(200), 10);
        let refused_at = host.now();
        host.publish(8).await;
        sleep_ms(5_000).await;
        let later = &host.endpoints.posts("ann")[4..];
        assert_eq!(later[0].began.millis_since(refused_at).next_multiple_of(10), rest);
        assert_eq!(later.iter().filter(|post| post.began == later[0].began).count(), 1);
        assert_eq!(later.len(), 8);
    }
}

#[tokio::test(start_paused = true)]
async fn one_failing_or_hanging_event_delays_no_other() {
    for trouble in [Status(500), Hang] {
        let host = Host::for_webhooks(&[1; 6]).await;
        host.subscribe("ann", |_| ()).await;
        let bad = host.publish(1).await[0];
        host.endpoints
            .behave(move |post| (if post.event == bad { trouble } else { Status(200) }, 50));
        // By the later rounds it has failed many times with no success between.
        for quiet in [100, 5_900, 120_000, 40_000] {
            sleep_ms(quiet).await;
            let (now, healthy) = (host.now(), host.publish(6).await);
            sleep_ms(100).await;
            let posts = host.endpoints.posts("ann");
            let immediate = posts.iter().filter(|post| post.began == now && post.was_accepted());
            assert!(immediate.map(|post| post.event).eq(healthy), "{posts:#?}");
        }
        assert_eq!(host.endpoints.events("ann").iter().filter(|id| **id == bad).count(), 7);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hanging_endpoint_holds_eight_requests_and_delays_no_other_subscription() {
    let host = Host::for_webhooks(&[5]).await;
    for owner in ["hung", "ann"] {
        host.subscribe(owner, |_| ()).await;
    }
    host.endpoints.behave(|post| (if post.to == "hung" { Hang } else { Status(200) }, 0));
    let (start, mut published) = (host.now(), Vec::new());
    for _ in 0..12 {
        published.extend(host.publish(10).await.into_iter().map(|id| (id, host.now())));
        sleep_ms(2_000).await;
    }
    let healthy = host.endpoints.posts("ann");
    assert!(healthy.iter().map(|post| (post.event, post.began)).eq(published));
    assert_eq!(host.endpoints.posts("hung").iter().filter(|post| post.began == start).count(), 8);
}

#[tokio::test(start_paused = true)]
async fn a_failing_endpoint_gets_one_request_at_a_time_and_due_retries_first() {
    let host = Host::for_webhooks(&[1, 1000]).await;
    host.subscribe("ann", |_| ()).await;
    host.endpoints.answer(Status(503), 100);
    let events = host.publish(200).await;
    sleep_ms(5_000).await;

    let posts = host.endpoints.posts("ann");
    assert!(posts.len() > 50 && posts[8..].iter().all(|post| post.concurrent == 0), "{posts:#?}");
    let mut awaiting_retry = std::collections::BTreeMap::new();
    for post in &posts {
        if awaiting_retry.remove(&post.event).is_none() {
            let waited = |failed: &_| post.began.millis_since(*failed);
            assert!(awaiting_retry.values().all(|failed| waited(failed) < 1_100), "{post:?}");
            awaiting_retry.extend(post.ended.map(|ended| (post.event, ended)));
        }
    }

    host.endpoints.answer(Status(200), 100);
    sleep_ms(3_000).await;
    let posts = host.endpoints.posts("ann");
    assert!(posts.iter().any(|post| post.event == events[199]));
    assert!(posts.iter().any(|post| post.concurrent > 8), "concurrency did not rise again");
}

#[tokio::test(start_paused = true)]
async fn a_failing_endpoint_gets_no_new_event_past_a_thousand_waiting_until_it_is_resumed() {
    let host = Host::for_webhooks(&[3_600]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    host.endpoints.answer(Status(503), 1);
    let events = host.publish(1_050).await;
    sleep_ms(10_000).await;
    assert_eq!(
        (host.endpoints.events("ann"), handle.waiting().await),
        (events[..1000].into(), 1000)
    );

    host.endpoints.answer(Status(200), 1);
    handle.pause().await.unwrap();
    handle.resume().await.unwrap();
    sleep_ms(1_000).await;
    assert!(host.endpoints.events("ann") == events, "the backlog waits for the next retry");
}

#[tokio::test(start_paused = true)]
async fn strict_order_holds_across_failures_and_a_crash_at_any_moment() {
    for crash_after in (0..2_700).step_by(45) {
        let host = Host::for_webhooks(&[1, 1]).await;
        let handle = host.subscribe("ann", |config| config.ordered = true).await;
        let events = host.publish(4).await;
        let refused = events[1];
        host.endpoints
            .behave(move |post| (Status(if post.event == refused { 503 } else { 200 }), 30));
        host.db.latency.store(10, Relaxed);
        sleep_ms(crash_after).await;
        host.crash().await;
        host.restart();
        sleep_ms(4_000).await;

        let mut sent = host.endpoints.events("ann");
        assert!(sent.len() <= 7, "more than one request was repeated");
        sent.dedup();
        assert_eq!(sent, events);
        assert!(host.endpoints.posts("ann").iter().all(|post| post.concurrent == 0));
        let log = handle.attempts().await;
        let expected = [(0, 1), (1, 1), (1, 2), (1, 3), (2, 1), (3, 1)];
        assert!(
            log.iter().map(|row| (row.event, row.number)).eq(expected.map(|(i, n)| (events[i], n)))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_panics_is_logged_as_failed_and_retried_in_order() {
    let host = Host::for_webhooks(&[1]).await;
    let handle = host.subscribe("ann", |config| config.ordered = true).await;
    let is_first = AtomicBool::new(true);
    host.endpoints
        .behave(move |_| (if is_first.swap(false, Relaxed) { Panic } else { Status(200) }, 0));
    let events = host.publish(2).await;
    sleep_ms(2_000).await;

    assert_eq!(host.endpoints.events("ann"), [events[0], events[0], events[1]]);
    let responses = Vec::from_iter(handle.attempts().await.iter().map(|row| row.response));
    assert_eq!(responses, [Err(ErrorClass::Connect), Ok(200), Ok(200)]);
}

#[tokio::test(start_paused = true)]
async fn the_rate_cap_spaces_retries_too_and_saves_up_no_burst() {
    let host = Host::for_webhooks(&[1, 1000]).await;
    host.subscribe("ann", |config| config.rate_limit = Some(20)).await;
    host.endpoints
        .behave(|post| (Status(if post.event.position.0 % 4 == 0 { 503 } else { 200 }), 120));
    // The first round ends in failed retries, so the second waits for its first answer.
    for first_wait in [50, 120] {
        host.endpoints.trace.lock().clear();
        host.publish(40).await;
        sleep_ms(30_000).await;
        let posts = host.endpoints.posts("ann");
        let waits = posts.array_windows().map(|[post, next]| next.began.millis_since(post.began));
        let waits: Vec<_> = waits.collect();
        assert_eq!((posts.len(), waits[0], &waits[1..39]), (50, first_wait, &[50; 38][..]));
        assert!(waits.iter().all(|wait| *wait >= 50), "{waits:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cap_finer_than_the_timer_is_still_reached() {
    let host = Host::for_webhooks(&[]).await;
    host.subscribe("ann", |config| config.rate_limit = Some(700)).await;
    host.publish(350).await;
    sleep_ms(2_000).await;
    let posts = host.endpoints.posts("ann");
    assert_eq!(posts[349].began.millis_since(posts[0].began), 349_000_u64.div_ceil(700));
}

#[tokio::test(start_paused = true)]
async fn sending_stops_while_the_store_is_away_and_nothing_is_repeated_afterwards() {
    let host = Host::for_webhooks(&[]).await;
    let handle = host.subscribe("ann", |_| ()).await;
    host.endpoints.answer(Status(200), 10);
    let events = host.publish(100).await;
    sleep_ms(15).await;
    host.db.fault_rate.store(100, Relaxed);
    sleep_ms(30_000).await;
    assert!(host.endpoints.events("ann").len() < 100);

    host.db.fault_rate.store(0, Relaxed);
    sleep_ms(5_000).await;
    assert_eq!(host.endpoints.events("ann"), events);
    assert!(handle.attempts().await.iter().map(|row| row.event).eq(events));
}
