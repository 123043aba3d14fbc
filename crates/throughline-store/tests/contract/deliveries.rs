//! What a delivery worker writes: its state, pending deliveries, attempts and gaps.

use std::sync::Arc;

use throughline_protocol::{Position, Timestamp};
use throughline_store::AttemptOutcome::{Delivered, Failed, Undeliverable};
use throughline_store::*;

use crate::subscriptions::{Subscriber, attempt, gap, retry};
use crate::support::*;

on_every_database!(
    a_delivery_write_that_is_sent_twice_counts_once,
    the_delivery_state_and_the_config_never_overwrite_each_other,
    pending_deliveries_are_earliest_first_and_counted_as_far_as_asked,
    settling_removes_only_the_subscriptions_own_rows,
    an_ended_subscription_waits_for_nothing_but_still_logs,
    an_attempt_comes_back_with_every_field,
    attempts_page_newest_first_under_every_filter,
    gaps_with_one_reason_and_cursor_merge,
    the_newest_gaps_are_listed_oldest_first,
    deliveries_whose_events_have_left_the_feed_count_as_a_gap,
);

async fn a_delivery_write_that_is_sent_twice_counts_once(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([a, b, c], subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let state = DeliveryState {
        version: 0,
        cursor: c.position,
        in_flight: vec![c, b],
        failures: 4,
        resumes: 2,
        delivered_to: b.position,
        failing_since: Some(at(1)),
        held_until: Some(at(2)),
    };
    let rows = (vec![retry(a, 5)], vec![attempt(a, Failed)], vec![gap(a)]);
    let write = subscriber.delivery_write(|write| {
        write.state = state.clone();
        (write.waiting, write.outcomes.attempts, write.outcomes.gaps) = rows.clone();
    });
    for outcome in [None, Some(Conflict::Stale)] {
        assert_eq!(acme.write(write.clone()).await, outcome);
        let delivery_state = subscriber.read().await.unwrap().delivery_state;
        assert_eq!(delivery_state, DeliveryState { version: 1, ..state.clone() });
        let found =
            (subscriber.waiting().await, subscriber.attempts().await, subscriber.gaps().await);
        assert_eq!(found, rows);
    }
    let ahead = subscriber.delivery_write(|write| write.state.version = 2);
    assert_eq!(acme.write(ahead).await, Some(Conflict::Stale));
}

async fn the_delivery_state_and_the_config_never_overwrite_each_other(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([a, b], request) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let mut delivery_state = request.clone();
    delivery_state
        .advance(|write| (write.state.cursor, write.state.in_flight) = (a.position, vec![a]))
        .await;
    let request = request.with(|row| row.config = "new".to_owned()).await;
    assert_eq!(request.read().await.unwrap().delivery_state, delivery_state.row.delivery_state);

    delivery_state
        .advance(|write| (write.state.cursor, write.state.in_flight) = (b.position, vec![]))
        .await;
    let delivery_state =
        DeliveryState { version: 2, cursor: b.position, ..DeliveryState::default() };
    assert_eq!(request.read().await, Some(SubscriptionRow { delivery_state, ..request.row }));
}

async fn pending_deliveries_are_earliest_first_and_counted_as_far_as_asked(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([a, b, c], mut subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let at_once = Delivery { attempts: 0, due: Timestamp::default(), ..retry(c, 0) };
    subscriber.advance(|write| write.waiting = vec![retry(a, 9), retry(c, 3), at_once]).await;
    // Those due together keep the order in which they were added, and an event may wait twice.
    let again = [b, a].map(|event| Delivery { redelivery: true, ..retry(event, 3) });
    assert_eq!(subscriber.enqueue(&again).await, None);
    assert_eq!(subscriber.waiting().await, [at_once, retry(c, 3), again[0], again[1], retry(a, 9)]);
    assert_eq!(subscriber.read().await.as_ref(), Some(&subscriber.row));

    let all = subscriber.pending_deliveries(9, 9).await.first;
    for (limit, count_up_to, waiting) in [(2, 9, 5), (0, 3, 3), (5, 5, 5)] {
        let expected = PendingDeliveries { first: all[..limit].to_vec(), waiting };
        assert_eq!(subscriber.pending_deliveries(limit, count_up_to).await, expected);
    }
}

async fn settling_removes_only_the_subscriptions_own_rows(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let [a, b] = acme.events().await;
    let (mut one, other) = (Subscriber::stored(&acme, 1).await, Subscriber::stored(&acme, 2).await);
    one.enqueue(&[retry(a, 1), retry(b, 2)]).await;
    other.enqueue(&[retry(a, 1)]).await;
    let (own, foreign) =
        (one.pending_deliveries(9, 9).await.first, other.pending_deliveries(9, 9).await);

    let next = Delivery { attempts: 2, ..retry(a, 30) };
    let mut settled = vec![own[0].0];
    settled.extend(Some(foreign.first[0].0).filter(|key| *key != own[1].0));
    one.advance(|write| (write.settled, write.waiting) = (settled, vec![next])).await;
    assert_eq!(one.waiting().await, [retry(b, 2), next]);
    assert_eq!(
        one.pending_deliveries(1, 9).await.first,
        own[1..],
        "a waiting delivery keeps its key"
    );
    assert_eq!(other.pending_deliveries(9, 9).await, foreign);
}

async fn an_ended_subscription_waits_for_nothing_but_still_logs(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([a, b], subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let mut ended = subscriber.ended(at(1)).await;
    assert_eq!(ended.enqueue(&[retry(a, 2)]).await, Some(Conflict::Stale));

    let in_flight = vec![attempt(b, Failed)];
    let rows = (vec![retry(b, 5)], in_flight.clone());
    ended.advance(|write| (write.waiting, write.outcomes.attempts) = rows).await;
    assert_eq!(
        (ended.pending_deliveries(9, 9).await, ended.attempts().await),
        (PendingDeliveries::default(), in_flight)
    );
    assert_eq!(
        ended.gaps().await,
        [Gap { reason: GapReason::Ended, cursor: Position::START, ..gap(b) }]
    );
}

async fn an_attempt_comes_back_with_every_field(store: Arc<dyn Store>) {
    use ErrorClass::*;
    let acme = Client::of(&store, "acme").await;
    let ([id], mut subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let in_flight = |class| DeliveryAttempt { response: Err(class), ..attempt(id, Failed) };
    let mut attempts = [Timeout, Connect, Dns, Tls, Blocked].map(in_flight).to_vec();
    attempts.push(DeliveryAttempt {
        number: 7,
        redelivery: true,
        time: at(-3),
        millis: u32::MAX,
        response: Ok(999),
        response_body: Some(AWKWARD.to_owned()),
        dead_letter: Some(("run.failed".to_owned(), i64::MAX)),
        ..attempt(id, Undeliverable)
    });
    subscriber.advance(|write| write.outcomes.attempts = attempts.clone()).await;
    assert_eq!(subscriber.attempts().await, attempts);
}

async fn attempts_page_newest_first_under_every_filter(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let [a, b] = acme.events().await;
    let (mut one, mut other) =
        (Subscriber::stored(&acme, 1).await, Subscriber::stored(&acme, 2).await);
    let mut written = Vec::new();
    for number in 1..=3 {
        let round = [(a, Failed), (b, Delivered), (b, Failed), (a, Undeliverable)]
            .map(|(event, outcome)| DeliveryAttempt { number, ..attempt(event, outcome) });
        one.advance(|write| write.outcomes.attempts = round.to_vec()).await;
        other.advance(|write| write.outcomes.attempts = round.to_vec()).await;
        written.extend(round);
    }
    let mut resalted = a;
    resalted.salt += 1;
    for event in [None, Some(a), Some(b), Some(resalted)] {
        for outcome in [None, Some(Delivered), Some(Failed), Some(Undeliverable)] {
            let (mut filter, mut found) = (AttemptFilter { event, outcome, before: None }, vec![]);
            loop {
                let page = store.attempts(&acme.tenant, one.row.id, filter, 2).await.unwrap();
                assert!(page.len() <= 2);
                let Some((last, _)) = page.last() else { break };
                filter.before = Some(*last);
                found.extend(page.into_iter().map(|(_, attempt)| attempt));
            }
            let expected = written.iter().rev().filter(|attempt| {
                event.is_none_or(|event| event == attempt.event)
                    && outcome.is_none_or(|outcome| outcome == attempt.outcome)
            });
            assert!(expected.eq(&found), "{filter:?}: {found:#?}");
        }
    }
}

async fn gaps_with_one_reason_and_cursor_merge(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let salted = |salt| NewEvent { salt, ..app_event("orders", "{}") };
    let [a, b, c, d, e, f] = acme.publish([3, 1, 9, 2, 5, 4].map(salted)).await;
    let mut subscriber = Subscriber::stored(&acme, 1).await;
    let span = |first, last, events| Gap { first, last, events, ..gap(a) };
    let apart = [Gap { reason: GapReason::Pruned, ..span(e, e, 1) }, gap(f)];

    // Each of the three writes that can hold a gap adds to the same one.
    subscriber
        .advance(|write| write.outcomes.gaps = vec![span(b, b, 1), span(d, d, 1), apart[0]])
        .await;
    let outcomes = Outcomes { gaps: vec![span(a, a, 1)], ..Outcomes::default() };
    assert_eq!(acme.write(Write::Outcomes { id: subscriber.row.id, outcomes }).await, None);
    let gaps = [span(c, c, 1 << 40), apart[1]].map(|gap| (subscriber.row.id, gap)).to_vec();
    assert_eq!(
        acme.write(Write::PruneFeed { through: f.position, gaps, notices: Vec::new() }).await,
        None
    );
    assert_eq!(subscriber.gaps().await, [span(a, d, (1 << 40) + 3), apart[0], apart[1]]);
}

async fn the_newest_gaps_are_listed_oldest_first(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([a, b, c], mut subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    subscriber.advance(|write| write.outcomes.gaps = [c, a, b].map(gap).to_vec()).await;
    assert_eq!(store.gaps(&acme.tenant, subscriber.row.id, 2).await.unwrap(), [b, c].map(gap));
    assert_eq!(Subscriber::stored(&acme, 2).await.gaps().await, []);
}

async fn deliveries_whose_events_have_left_the_feed_count_as_a_gap(store: Arc<dyn Store>) {
    let (host, guest) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [a, _, c, d] = host.events().await;
    let read = (host.tenant.clone(), Some(host.entity("orders").await));
    let subscriber = Subscriber::draft(&guest, 1).await;
    let subscriber = subscriber.with(|row| (row.feed, row.source) = read).await;
    subscriber.enqueue(&[retry(c, 1), retry(d, 2), retry(a, 3)]).await;
    let [own] = guest.events().await;
    guest.prune_feed(own.position).await;
    assert_eq!(subscriber.gaps().await, []);

    host.prune_feed(c.position).await;
    let (reason, cursor) = (GapReason::Pruned, Position::START);
    assert_eq!(subscriber.gaps().await, [Gap { reason, cursor, first: a, last: c, events: 2 }]);
}
