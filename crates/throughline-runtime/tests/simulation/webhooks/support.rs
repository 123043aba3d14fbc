//! Helpers that make keys, events and subscriptions on a simulated host.

use std::time::Duration;

use throughline_events::publish::host_event;
use throughline_events::webhooks::signing::{Secrets, new_secret};
use throughline_events::webhooks::{
    SaveExtras, Selector, Status, Subscription, SubscriptionConfig,
};
use throughline_json::json;
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{EventId, Position, Scope, Scopes, SubscriptionId, Timestamp};
use throughline_store::*;

use crate::host::{Host, Setup};

pub const PAID: &str = "com.shop.order.paid";
pub const VIEWED: &str = "com.shop.order.viewed";

/// Sleeps on the virtual clock.
pub async fn sleep_ms(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

impl Host {
    /// One node with webhook delivery and no runtime. `schedule` is in seconds.
    pub async fn for_webhooks(schedule: &[u64]) -> Self {
        Self::start(0, Setup { schedule: Some(schedule.to_vec()), ..Setup::default() }).await
    }

    /// Adds a key that may subscribe, and returns its id.
    pub async fn add_key(&self, name: &str, expires_at: Option<Timestamp>) -> String {
        let id = format!("key_{}", self.rng.0.number());
        let key = ApiKey {
            id: id.clone(),
            tenant: self.tenant.clone(),
            name: name.to_owned(),
            role: None,
            scopes: Scopes::from_iter([Scope::ReadEvents, Scope::RunsRead, Scope::WebhooksManage]),
            sources: Vec::new(),
            created_at: self.now(),
            expires_at,
            revoked_at: None,
        };
        self.write(Write::AddKey { key, hash: self.rng.0.bytes(), from_environment: false }).await;
        id
    }

    pub fn publication(&self, source: &str, kinds: &[&str]) -> Write {
        let origin = || Origin::Application { key: None };
        let event = |kind: &&str| host_event(source, kind, &json!({}), origin(), &self.rng.0);
        Write::Publish { feed: self.tenant.clone(), events: kinds.iter().map(event).collect() }
    }

    /// Publishes this many paid orders in one commit.
    pub async fn publish(&self, count: usize) -> Vec<EventId> {
        self.write(self.publication("orders", &vec![PAID; count])).await.events
    }

    /// A subscription that is not yet stored, to the endpoint that is named after its owner.
    pub async fn draft(&self, owner: &str, source: Option<&str>, kind: &str) -> Subscription {
        let (world, store, tenant) = (self.world(), &self.db.store, &self.tenant);
        let (source, selector) = match source {
            Some(name) => {
                let types = vec![Pattern::parse(kind).unwrap()];
                let entity = store.ensure_entity(tenant, name).await.unwrap();
                (Some(entity), Selector::Eep { types, filter: None })
            }
            None => {
                let events = vec![kind.to_owned()];
                (None, Selector::OpenWop { events, tags: Vec::new(), standard_headers: true })
            }
        };
        let end = store.head(tenant).await.unwrap().max(Position(1));
        let mut draft = Subscription::new(&world, (tenant, owner), (tenant, source), selector, end);
        draft.config.url = Some(format!("https://subscriber.test/{owner}").parse().unwrap());
        draft.config.secrets = Some(Secrets::new(&world, &new_secret(&world.random)));
        draft
    }

    /// Gives `owner` a key, and a subscription to the paid orders.
    pub async fn subscribe(
        &self,
        owner: &str,
        edit: impl FnOnce(&mut SubscriptionConfig),
    ) -> TestSubscription<'_> {
        self.add_key(owner, None).await;
        let mut draft = self.draft(owner, Some("orders"), PAID).await;
        edit(&mut draft.config);
        self.save(&draft).await
    }

    pub async fn save(&self, draft: &Subscription) -> TestSubscription<'_> {
        self.webhooks().save(draft, SaveExtras::default()).await.unwrap();
        TestSubscription { host: self, id: draft.row.id }
    }
}

/// A handle on one subscription. Its changes meet faults as a request would, and its reads do not.
#[derive(Clone, Copy)]
pub struct TestSubscription<'a> {
    pub host: &'a Host,
    pub id: SubscriptionId,
}

impl TestSubscription<'_> {
    pub async fn stored(self) -> Subscription {
        let row = self.host.db.store.subscription(&self.host.tenant, self.id).await;
        Subscription::from_row(row.unwrap().unwrap()).unwrap()
    }

    pub async fn status(self) -> Status {
        self.stored().await.config.status
    }

    /// The delivery log, oldest first.
    pub async fn attempts(self) -> Vec<DeliveryAttempt> {
        let Host { db, tenant, .. } = self.host;
        let found = db.store.attempts(tenant, self.id, AttemptFilter::default(), usize::MAX).await;
        found.unwrap().into_iter().rev().map(|(_, attempt)| attempt).collect()
    }

    pub async fn waiting(self) -> usize {
        let Host { db, tenant, .. } = self.host;
        db.store.pending_deliveries(tenant, self.id, 0, usize::MAX).await.unwrap().waiting
    }

    pub async fn gaps(self) -> Vec<Gap> {
        self.host.db.store.gaps(&self.host.tenant, self.id, usize::MAX).await.unwrap()
    }

    pub async fn change(self, edit: impl FnOnce(&mut Subscription)) -> Result<(), CommitError> {
        let mut subscription = self.stored().await;
        edit(&mut subscription);
        self.host.webhooks().save(&subscription, SaveExtras::default()).await
    }

    pub async fn pause(self) -> Result<(), CommitError> {
        self.change(|subscription| subscription.pause(None)).await
    }

    pub async fn cancel(self) -> Result<(), CommitError> {
        self.abandon(GapReason::Ended, |subscription| subscription.end(Status::Cancelled, None))
            .await
    }

    pub async fn resume(self) -> Result<(), CommitError> {
        self.change(Subscription::resume).await
    }

    pub async fn resume_and_skip(self) -> Result<(), CommitError> {
        self.abandon(GapReason::Skipped, Subscription::resume).await
    }

    async fn abandon(
        self,
        reason: GapReason,
        edit: fn(&mut Subscription),
    ) -> Result<(), CommitError> {
        let (node, mut subscription) = (self.host.node(), self.stored().await);
        let webhooks = node.webhooks.as_ref().unwrap();
        let backlog = node.serve(webhooks.abandon_backlog(&mut subscription, reason)).await?;
        edit(&mut subscription);
        webhooks.save(&subscription, backlog.extras).await
    }

    pub async fn recover(self) -> Result<u64, CommitError> {
        let (node, subscription) = (self.host.node(), self.stored().await);
        let webhooks = node.webhooks.as_ref().unwrap();
        node.serve(webhooks.recover(&subscription, Position::START..=Position::END)).await
    }

    /// The events that the subscription's gaps list.
    pub async fn listed(self) -> Vec<EventId> {
        let (Host { db, tenant, .. }, all) = (self.host, Position::START..=Position::END);
        db.store.undelivered(tenant, self.id, all, usize::MAX).await.unwrap()
    }

    pub async fn redeliver(self, event: EventId) -> Result<(), CommitError> {
        let delivery = Delivery { event, redelivery: true, attempts: 0, due: self.host.now() };
        let write = Write::Enqueue { id: self.id, deliveries: vec![delivery] };
        self.host.webhooks().commit(&self.stored().await, write, None).await
    }
}
