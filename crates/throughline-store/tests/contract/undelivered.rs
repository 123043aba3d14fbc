//! The events that a subscription's gaps list: how they get there, and how they leave.

use std::sync::Arc;

use throughline_protocol::{EventId, Position};
use throughline_store::AttemptOutcome::Delivered;
use throughline_store::*;

use crate::subscriptions::{Subscriber, attempt, gap, retry, skipped};
use crate::support::*;

on_every_database!(
    a_gap_shrinks_as_its_events_arrive_and_then_goes,
    an_event_is_listed_once_whatever_the_reasons,
    abandoning_takes_the_retries_and_leaves_what_the_worker_has_settled,
    a_recovery_queues_each_event_once_and_makes_retries_due,
    a_waiting_event_is_counted_once,
    listed_events_that_leave_the_feed_become_a_count,
    a_successor_takes_over_the_listed_gaps_of_ended_subscriptions,
    a_list_replaces_a_gap_that_was_only_a_count,
    notices_commit_with_progress_and_with_pruning,
);

const ALL: std::ops::RangeInclusive<Position> = Position::START..=Position::END;

impl Subscriber {
    /// The listed events, and the count that the subscription's row shows.
    async fn undelivered(&self) -> (Vec<EventId>, u64) {
        let Client { store, tenant } = &self.client;
        let listed = store.undelivered(tenant, self.row.id, ALL, 99).await.unwrap();
        (listed, self.read().await.unwrap().undelivered)
    }

    async fn redelivered(&mut self, event: EventId) {
        let arrival = DeliveryAttempt { redelivery: true, ..attempt(event, Delivered) };
        self.advance(|write| write.outcomes.attempts = vec![arrival]).await;
    }
}

fn undeliverable(event: EventId) -> Missed {
    Missed::one(GapReason::Undeliverable, event)
}

async fn a_gap_shrinks_as_its_events_arrive_and_then_goes(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let [a, b, c] = acme.events().await;
    let (mut one, other) = (Subscriber::stored(&acme, 1).await, Subscriber::stored(&acme, 2).await);
    for subscriber in [&one, &other] {
        assert_eq!(subscriber.save(None, Some(skipped(&[a, b, c]))).await, None);
    }
    for (arrived, left) in [(a, &[b, c][..]), (a, &[b, c]), (c, &[b]), (b, &[])] {
        one.redelivered(arrived).await;
        let events = left.len() as u64;
        let span = |(&first, &last)| Gap { first, last, events, ..gap(a) };
        assert_eq!(one.gaps().await, Vec::from_iter(left.first().zip(left.last()).map(span)));
        assert_eq!(one.undelivered().await, (left.to_vec(), events));
    }
    assert_eq!(other.undelivered().await, (vec![a, b, c], 3));
}

async fn an_event_is_listed_once_whatever_the_reasons(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([a, b, c, d], mut subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let missed = vec![undeliverable(b), skipped(&[a, b, c]), undeliverable(c), undeliverable(b)];
    subscriber
        .advance(|write| (write.outcomes.missed, write.waiting) = (missed, vec![retry(d, 7)]))
        .await;
    assert_eq!(subscriber.undelivered().await, (vec![a, b, c], 3));
    assert_eq!(subscriber.gaps().await, [Gap { last: c, events: 2, ..gap(a) }]);

    let (id, rest) = (subscriber.row.id, b.position..=Position::END);
    assert_eq!(store.undelivered(&acme.tenant, id, rest, 1).await.unwrap(), [b]);
    let wanted = [d.position, Position(1), b.position];
    let expected = [
        (d.position, Outstanding { due: Some(at(7)), missed: None }),
        (b.position, Outstanding { due: None, missed: Some(GapReason::Undeliverable) }),
    ];
    assert_eq!(store.outstanding(&acme.tenant, id, &wanted).await.unwrap(), expected);
}

async fn abandoning_takes_the_retries_and_leaves_what_the_worker_has_settled(
    store: Arc<dyn Store>,
) {
    let acme = Client::of(&store, "acme").await;
    let [settled, failed, in_flight, unsent, later] = acme.events().await;
    let mut subscriber = Subscriber::stored(&acme, 1).await;
    let again = Delivery { redelivery: true, ..retry(settled, 1) };
    subscriber
        .advance(|write| {
            (write.state.cursor, write.state.in_flight) = (in_flight.position, vec![in_flight]);
            write.waiting = vec![again, retry(failed, 9)];
        })
        .await;
    let backlog = skipped(&[settled, failed, in_flight, unsent]);
    assert_eq!(subscriber.save(None, Some(backlog)).await, None);
    assert_eq!(subscriber.undelivered().await, (vec![failed, in_flight, unsent], 3));
    assert_eq!(subscriber.waiting().await, []);

    // The results of attempts that were in flight come afterwards.
    subscriber
        .advance(|write| {
            write.waiting = vec![retry(failed, 20), retry(later, 20)];
            write.outcomes.attempts = vec![attempt(in_flight, Delivered)];
        })
        .await;
    assert_eq!(subscriber.undelivered().await, (vec![failed, unsent], 2));
    assert_eq!(subscriber.waiting().await, [retry(later, 20)]);
    subscriber.redelivered(later).await;
    assert_eq!(subscriber.waiting().await, [], "an event that has arrived loses its retry");
}

async fn a_recovery_queues_each_event_once_and_makes_retries_due(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([a, b, c, d], mut subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let rows = (vec![skipped(&[a, b])], vec![retry(c, 50), retry(d, 50)]);
    subscriber.advance(|write| (write.outcomes.missed, write.waiting) = rows).await;
    let recover = Write::Recover { id: subscriber.row.id, range: b.position..=c.position };
    for time in [5, 6] {
        acme.write_at(at(time), recover.clone()).await;
    }
    let queued = Delivery { event: b, redelivery: true, attempts: 0, due: at(5) };
    assert_eq!(subscriber.waiting().await, [retry(c, 5), queued, retry(d, 50)]);
    assert_eq!(subscriber.undelivered().await, (vec![a, b], 2));

    subscriber.ended(at(7)).await;
    assert_eq!(acme.write(recover).await, Some(Conflict::Stale));
}

async fn a_waiting_event_is_counted_once(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let ([a, b, c, d], mut subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let again = |event| Delivery { redelivery: true, ..retry(event, 9) };
    let waiting = vec![retry(a, 7), again(a), again(b), again(d)];
    let missed = vec![skipped(&[b, c])];
    subscriber.advance(|write| (write.outcomes.missed, write.waiting) = (missed, waiting)).await;

    let id = subscriber.row.id;
    let read = async |client: &Client, through: EventId, most| {
        store.waiting_events(&client.tenant, id, through.position, most).await.unwrap()
    };
    let (oldest, next_due) = (Some(a.position), Some(retry(a, 7).due));
    assert_eq!(
        read(&acme, d, 9).await,
        WaitingEvents { events: 3, oldest, undelivered: 1, next_due }
    );
    assert_eq!([read(&acme, c, 9).await.events, read(&acme, d, 1).await.events], [2, 1]);
    assert_eq!(read(&globex, d, 9).await, WaitingEvents::default());
}

async fn listed_events_that_leave_the_feed_become_a_count(store: Arc<dyn Store>) {
    let (host, guest) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let ([a, b, c, d], source) = (host.events().await, host.entity("orders").await);
    let draft = Subscriber::draft(&guest, 1).await;
    let mut subscriber =
        draft.with(|row| (row.feed, row.source) = (host.tenant.clone(), Some(source))).await;
    subscriber.advance(|write| write.outcomes.missed = vec![skipped(&[b, c, d])]).await;
    host.prune_feed(c.position).await;
    subscriber.advance(|write| write.outcomes.missed = vec![undeliverable(a)]).await;

    let (reason, cursor) = (GapReason::Pruned, Position::START);
    let pruned = Gap { reason, cursor, first: a, last: c, events: 3 };
    let kept = Gap { first: d, last: d, ..gap(b) };
    assert_eq!(subscriber.gaps().await, [pruned, kept]);
    assert_eq!(subscriber.undelivered().await, (vec![d], 4));

    subscriber.advance(|write| write.state.cursor = d.position).await;
    store.prune(Expiring::Gaps, throughline_protocol::Timestamp::MAX, 9).await.unwrap();
    assert_eq!(subscriber.gaps().await, [kept], "a listed gap does not expire");
}

async fn a_successor_takes_over_the_listed_gaps_of_ended_subscriptions(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let [a, b, c, shared] = acme.events().await;
    let mut earlier = Vec::new();
    for (key, event) in [(1, a), (2, b), (3, c)] {
        let mut subscriber = Subscriber::stored(&acme, key).await;
        subscriber
            .advance(|write| write.outcomes.missed = [event, shared].map(undeliverable).into())
            .await;
        earlier.push(if event == c { subscriber } else { subscriber.ended(at(1)).await });
    }
    let mut successor = Subscriber::draft(&acme, 4).await;
    let write = SubscriptionWrite::of(successor.row.clone());
    let predecessors = [1, 2, 3].map(|key| Predecessor { key, through: c.position }).into();
    let write = SubscriptionWrite { predecessors, ..write };
    assert_eq!(acme.write(Write::Subscription(write.into())).await, None);
    assert_eq!(earlier[0].undelivered().await, (vec![], 0));
    assert_eq!(earlier[2].undelivered().await, (vec![c, shared], 2));

    store.prune(Expiring::EndedSubscriptions, at(9), 9).await.unwrap();
    assert_eq!(successor.undelivered().await, (vec![a, b], 2));
    successor.redelivered(a).await;
    assert_eq!(successor.undelivered().await, (vec![b], 1));
}

async fn a_list_replaces_a_gap_that_was_only_a_count(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let ([a, b], mut subscriber) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let counted = Gap { last: b, events: 2, ..gap(a) };
    subscriber.advance(|write| write.outcomes.gaps = vec![counted]).await;
    assert_eq!(subscriber.undelivered().await, (vec![], 2));
    let outcomes = Outcomes { missed: vec![skipped(&[a, b])], ..Outcomes::default() };
    assert_eq!(acme.write(Write::Outcomes { id: subscriber.row.id, outcomes }).await, None);
    assert_eq!(
        (subscriber.gaps().await, subscriber.undelivered().await),
        (vec![counted], (vec![a, b], 2))
    );
}

async fn notices_commit_with_progress_and_with_pruning(store: Arc<dyn Store>) {
    let (host, guest) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let ([old], source) = (host.events().await, host.entity("orders").await);
    let draft = Subscriber::draft(&guest, 1).await;
    let subscriber =
        draft.with(|row| (row.feed, row.source) = (host.tenant.clone(), Some(source))).await;
    let notices = |payload| {
        let audience = Audience { tenant: guest.tenant.key, name: "ann".into(), addressee: None };
        vec![NewEvent { origin: Origin::Notice(audience), ..app_event("orders", payload) }]
    };
    let progress = subscriber.delivery_write(|write| write.notices = notices("failed"));
    for outcome in [None, Some(Conflict::Stale)] {
        assert_eq!(guest.write(progress.clone()).await, outcome);
    }
    let prune = Write::PruneFeed { through: old.position, gaps: vec![], notices: notices("lost") };
    assert_eq!(host.write(prune).await, None);
    assert_eq!(payloads(&host.log().await), ["failed", "lost"]);
}
