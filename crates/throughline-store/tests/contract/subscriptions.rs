//! A subscription's configuration, and the ways to find it.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_subscription_comes_back_with_every_field,
    the_config_is_written_only_over_the_stored_revision,
    one_of_many_racing_writes_wins,
    a_notice_and_a_gap_commit_with_the_config_or_not_at_all,
    an_identity_is_held_by_one_live_subscription_of_a_tenant,
    each_filter_lists_its_own_by_key,
    those_behind_are_the_live_readers_of_one_source,
    another_tenant_or_salt_finds_nothing_and_changes_nothing,
);

/// A subscription as its writers see it. The row is what their next change will say.
#[derive(Clone)]
pub struct Subscriber {
    pub client: Client,
    pub row: SubscriptionRow,
}

impl Subscriber {
    /// A subscription to the entity `orders` that is not yet stored.
    pub async fn draft(client: &Client, key: i64) -> Self {
        let row = SubscriptionRow {
            id: SubscriptionId { key, salt: key + 1000 },
            tenant: client.tenant.clone(),
            owner: "ann".to_owned(),
            feed: client.tenant.clone(),
            source: Some(client.entity("orders").await),
            identity: None,
            revision: 0,
            ended_at: None,
            config: "{}".to_owned(),
            delivery_state: DeliveryState::default(),
            undelivered: 0,
        };
        Self { client: client.clone(), row }
    }

    pub async fn stored(client: &Client, key: i64) -> Self {
        Self::draft(client, key).await.with(|_| ()).await
    }

    /// Edits the row and saves it, which must succeed.
    pub async fn with(mut self, edit: impl FnOnce(&mut SubscriptionRow)) -> Self {
        edit(&mut self.row);
        assert_eq!(self.save(None, None).await, None);
        self.row.revision += 1;
        self
    }

    pub async fn ended(self, time: Timestamp) -> Self {
        self.with(|row| row.ended_at = Some(time)).await
    }

    pub async fn save(&self, notice: Option<NewEvent>, missed: Option<Missed>) -> Option<Conflict> {
        let abandon = |missed: Missed| {
            let through = missed.events.last().map_or(Position::START, |last| last.position);
            Abandoned { missed, through }
        };
        let (notices, abandoned) = (Vec::from_iter(notice), missed.map(abandon));
        let write =
            SubscriptionWrite { notices, abandoned, ..SubscriptionWrite::of(self.row.clone()) };
        self.client.write(Write::Subscription(Box::new(write))).await
    }

    pub fn delivery_write(&self, edit: impl FnOnce(&mut DeliveryWrite)) -> Write {
        let row = self.row.clone();
        let mut write = DeliveryWrite::new(row.id, row.feed, row.delivery_state);
        edit(&mut write);
        Write::Deliveries(Box::new(write))
    }

    /// Commits a write of the delivery state, which must succeed.
    pub async fn advance(&mut self, edit: impl FnOnce(&mut DeliveryWrite)) {
        assert_eq!(self.client.write(self.delivery_write(edit)).await, None);
        let stored = self.read().await.unwrap();
        (self.row.delivery_state, self.row.undelivered) =
            (stored.delivery_state, stored.undelivered);
    }

    pub async fn enqueue(&self, deliveries: &[Delivery]) -> Option<Conflict> {
        self.client.write(Write::Enqueue { id: self.row.id, deliveries: deliveries.into() }).await
    }

    pub async fn read(&self) -> Option<SubscriptionRow> {
        self.client.store.subscription(&self.client.tenant, self.row.id).await.unwrap()
    }

    pub async fn pending_deliveries(&self, limit: usize, count_up_to: usize) -> PendingDeliveries {
        let Client { store, tenant } = &self.client;
        store.pending_deliveries(tenant, self.row.id, limit, count_up_to).await.unwrap()
    }

    pub async fn waiting(&self) -> Vec<Delivery> {
        self.pending_deliveries(99, 99)
            .await
            .first
            .into_iter()
            .map(|(_, delivery)| delivery)
            .collect()
    }

    /// The whole delivery log, oldest first.
    pub async fn attempts(&self) -> Vec<DeliveryAttempt> {
        let Client { store, tenant } = &self.client;
        let found = store.attempts(tenant, self.row.id, AttemptFilter::default(), 99).await;
        found.unwrap().into_iter().rev().map(|(_, attempt)| attempt).collect()
    }

    pub async fn gaps(&self) -> Vec<Gap> {
        self.client.store.gaps(&self.client.tenant, self.row.id, 99).await.unwrap()
    }
}

pub fn retry(event: EventId, due: i64) -> Delivery {
    Delivery { event, redelivery: false, attempts: 1, due: at(due) }
}

pub fn attempt(event: EventId, outcome: AttemptOutcome) -> DeliveryAttempt {
    DeliveryAttempt {
        event,
        number: 1,
        redelivery: false,
        time: at(0),
        millis: 12,
        outcome,
        response: Ok(if outcome == AttemptOutcome::Delivered { 200 } else { 503 }),
        dead_letter: None,
        response_body: None,
    }
}

/// A gap of one skipped event.
pub fn gap(event: EventId) -> Gap {
    let cursor = event.position.previous();
    Gap { reason: GapReason::Skipped, cursor, first: event, last: event, events: 1 }
}

pub fn skipped(events: &[EventId]) -> Missed {
    Missed { reason: GapReason::Skipped, cursor: gap(events[0]).cursor, events: events.to_vec() }
}

async fn listed(store: &Arc<dyn Store>, filter: SubscriptionFilter) -> Vec<i64> {
    let mut keys = Vec::new();
    loop {
        let after = keys.last().copied().unwrap_or(0);
        let page = store.subscriptions(filter.clone(), after, 2).await.unwrap();
        assert!(page.len() <= 2);
        keys.extend(page.iter().map(|row| row.id.key));
        if page.len() < 2 {
            return keys;
        }
    }
}

async fn a_subscription_comes_back_with_every_field(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let ([last], source) = (globex.events().await, globex.entity("orders").await);
    let guest = Subscriber::draft(&acme, 1).await.with(|row| {
        (row.feed, row.source) = (globex.tenant.clone(), Some(source));
        (row.identity, row.config) = (Some([0; 16]), AWKWARD.to_owned());
        row.delivery_state.cursor = last.position;
    });
    let of_runs = Subscriber::draft(&acme, 2).await.with(|row| row.source = None);
    let rejected = Subscriber::draft(&acme, 3).await.ended(at(5));

    let all = [guest.await, of_runs.await, rejected.await];
    for subscriber in &all {
        assert_eq!(subscriber.read().await.as_ref(), Some(&subscriber.row));
    }
    let listed = store.subscriptions(SubscriptionFilter::OfTenant(acme.tenant.key), 0, 9).await;
    assert_eq!(listed.unwrap(), all.map(|subscriber| subscriber.row));
}

async fn the_config_is_written_only_over_the_stored_revision(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let draft = Subscriber::draft(&acme, 1).await;
    let first = draft.clone().with(|_| ()).await;
    let second =
        first.clone().with(|row| (row.owner, row.config) = ("bob".into(), "2".into())).await;
    let (mut ahead, mut unknown) = (second.clone(), Subscriber::draft(&acme, 2).await);
    (ahead.row.revision, unknown.row.revision) = (3, 1);
    for stale in [draft, first, ahead, unknown] {
        assert_eq!(stale.save(None, None).await, Some(Conflict::Stale));
    }
    assert_eq!((second.row.revision, second.read().await), (2, Some(second.row)));
}

async fn one_of_many_racing_writes_wins(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let winners = |outcomes: Vec<Option<Conflict>>| {
        assert!(outcomes.iter().flatten().all(|conflict| *conflict == Conflict::Stale));
        outcomes.iter().filter(|conflict| conflict.is_none()).count()
    };
    let stored = Subscriber::stored(&acme, 1).await;
    assert_eq!(winners(join_all((0..8).map(|_| stored.save(None, None))).await), 1);
    assert_eq!(
        winners(join_all((0..8).map(|_| acme.write(stored.delivery_write(|_| ())))).await),
        1
    );

    let rivals = (2..10).map(async |key| {
        let mut rival = Subscriber::draft(&acme, key).await;
        rival.row.identity = Some([1; 16]);
        rival.save(None, None).await
    });
    assert_eq!(winners(join_all(rivals).await), 1);
}

async fn a_notice_and_a_gap_commit_with_the_config_or_not_at_all(store: Arc<dyn Store>) {
    let (host, guest) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let ([missed], source) = (host.events().await, host.entity("orders").await);
    let draft = Subscriber::draft(&guest, 1).await;
    let subscriber = draft.with(|row| (row.feed, row.source) = (host.tenant, Some(source))).await;
    let audience = Audience { tenant: guest.tenant.key, name: "ann".to_owned(), addressee: None };
    let notice = NewEvent { origin: Origin::Notice(audience), ..app_event("orders", "paused") };
    for outcome in [None, Some(Conflict::Stale)] {
        assert_eq!(subscriber.save(Some(notice.clone()), Some(skipped(&[missed]))).await, outcome);
        assert_eq!(payloads(&Client::of(&store, "acme").await.log().await), ["{}", "paused"]);
        assert_eq!((subscriber.gaps().await, guest.log().await), (vec![gap(missed)], Vec::new()));
    }
}

async fn an_identity_is_held_by_one_live_subscription_of_a_tenant(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let take = |row: &mut SubscriptionRow| row.identity = Some([1; 16]);
    let call_owners = || listed(&store, SubscriptionFilter::WithIdentity(acme.tenant.key, [1; 16]));
    let holder = Subscriber::draft(&acme, 1).await.with(take).await;
    Subscriber::draft(&globex, 2).await.with(take).await;

    let (mut new, mut old) =
        (Subscriber::draft(&acme, 3).await, Subscriber::stored(&acme, 4).await);
    for rival in [&mut new, &mut old] {
        let before = rival.read().await;
        take(&mut rival.row);
        assert_eq!(rival.save(None, None).await, Some(Conflict::Stale));
        assert_eq!(rival.read().await, before);
    }
    assert_eq!(call_owners().await, [1]);

    holder.ended(at(1)).await;
    assert!(call_owners().await.is_empty());
    new.with(take).await;
    assert_eq!(call_owners().await, [3]);
}

async fn each_filter_lists_its_own_by_key(store: Arc<dyn Store>) {
    use SubscriptionFilter::*;
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    Subscriber::stored(&acme, 5).await;
    Subscriber::stored(&globex, 4).await;
    Subscriber::stored(&acme, 3).await.ended(at(1)).await;
    Subscriber::stored(&acme, 2).await.with(|row| row.owner = "bob".to_owned()).await;
    Subscriber::stored(&acme, 1).await;
    let (tenant, source) = (acme.tenant.key, Some(acme.entity("orders").await.key));
    assert_eq!(listed(&store, Ended { tenant, feed: tenant, source }).await, [3]);
    assert!(listed(&store, Ended { tenant, feed: tenant, source: None }).await.is_empty());
    assert_eq!(listed(&store, Live).await, [1, 2, 4, 5]);
    assert_eq!(listed(&store, OfTenant(acme.tenant.key)).await, [1, 2, 3, 5]);
    assert_eq!(listed(&store, OfOwner(acme.tenant.key, "ann".to_owned())).await, [1, 3, 5]);
}

async fn those_behind_are_the_live_readers_of_one_source(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let [first, second] = acme.events().await;
    let (orders, other) = (acme.entity("orders").await, acme.entity("other").await);
    Subscriber::stored(&acme, 1).await.advance(|write| write.state.cursor = first.position).await;
    Subscriber::stored(&acme, 2).await.advance(|write| write.state.cursor = second.position).await;
    Subscriber::stored(&acme, 3).await.ended(at(1)).await;
    for (client, key, feed, source) in [
        (&acme, 4, &acme, Some(&other)),
        (&acme, 5, &acme, None),
        (&globex, 6, &acme, Some(&orders)),
        (&globex, 7, &globex, None),
    ] {
        let read = (feed.tenant.clone(), source.cloned());
        Subscriber::draft(client, key).await.with(|row| (row.feed, row.source) = read).await;
    }
    let behind = |source, position| {
        listed(&store, SubscriptionFilter::Behind { feed: acme.tenant.key, source, position })
    };
    assert_eq!(behind(Some(orders.key), first.position).await, [6]);
    assert_eq!(behind(Some(orders.key), second.position).await, [1, 6]);
    assert_eq!(behind(None, Position::END).await, [5]);
}

async fn another_tenant_or_salt_finds_nothing_and_changes_nothing(store: Arc<dyn Store>) {
    let (acme, globex) = (Client::of(&store, "acme").await, Client::of(&store, "globex").await);
    let ([id], mut owner) = (acme.events().await, Subscriber::stored(&acme, 1).await);
    let rows = (vec![retry(id, 1)], vec![attempt(id, AttemptOutcome::Failed)], vec![gap(id)]);
    owner
        .advance(|write| {
            (write.waiting, write.outcomes.attempts, write.outcomes.gaps) = rows.clone()
        })
        .await;

    let (mut foreign, mut guessed) =
        (Subscriber { client: globex, ..owner.clone() }, owner.clone());
    foreign.row.tenant = foreign.client.tenant.clone();
    guessed.row.id.salt += 1;
    for stranger in [foreign, guessed] {
        assert_eq!(
            (stranger.read().await, stranger.pending_deliveries(9, 9).await),
            Default::default()
        );
        assert_eq!((stranger.attempts().await, stranger.gaps().await), Default::default());
        assert_eq!(stranger.save(None, None).await, Some(Conflict::Stale));
        assert_eq!(
            stranger.client.write(stranger.delivery_write(|_| ())).await,
            Some(Conflict::Stale)
        );
        assert_eq!(stranger.enqueue(&[retry(id, 2)]).await, Some(Conflict::Stale));
    }
    assert_eq!((owner.waiting().await, owner.attempts().await, owner.gaps().await), rows);
    assert_eq!(owner.read().await, Some(owner.row));
}
