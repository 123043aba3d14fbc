//! A publisher that can be crashed and started again on the same disk.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use throughline_feed::publish::host_event;
use throughline_feed::retention::Retention;
use throughline_feed::webhooks::signing::{Secrets, new_secret};
use throughline_feed::webhooks::{Along, Selector, Status, Subscription, Terms, Webhooks};
use throughline_feed::world::{Clock, Random, Tasks};
use throughline_feed::{Feed, Vault, World};
use throughline_protocol::eep::Publisher;
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{EventId, Scope, Scopes, SubscriptionId, Timestamp};
use throughline_store::*;

use super::endpoints::Endpoints;
use crate::dice::Dice;
use crate::disk::Disk;

pub const PAID: &str = "com.shop.order.paid";
pub const VIEWED: &str = "com.shop.order.viewed";

pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Lets this many virtual milliseconds pass.
pub async fn pass(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

pub struct Station {
    pub disk: Arc<Disk>,
    pub endpoints: Arc<Endpoints>,
    pub tenant: Tenant,
    pub dice: Dice,
    schedule: Vec<Duration>,
    process: Mutex<(World, Arc<Webhooks>)>,
    retention: Mutex<Option<Retention>>,
}

impl Station {
    /// `schedule` is in seconds. Until a test says otherwise, nothing fails and nothing is pruned.
    pub async fn new(seed: u64, schedule: &[u64]) -> Self {
        let random = Random::seeded(seed);
        let dice = Dice(random.clone());
        let clock = Clock::virtual_from("2030-01-01T00:00:00Z".parse().unwrap());
        let disk = Arc::new(Disk::new(dice.clone()));
        let endpoints = Arc::new(Endpoints::new(&disk, clock));
        let (store, egress) = (Arc::clone(&disk) as _, Arc::clone(&endpoints) as _);
        let (vault, tasks) = (Vault::new([0; 32]), Tasks::default());
        let publisher = Publisher::new(&"http://localhost".parse().unwrap());
        let world = World {
            store,
            egress,
            clock,
            random,
            vault,
            publisher,
            tasks,
            telemetry: Arc::default(),
        };
        let schedule: Vec<_> = schedule.iter().copied().map(Duration::from_secs).collect();
        let webhooks = Webhooks::start(&world, &Feed::start(&world), schedule.clone());
        let tenant = disk.store.ensure_tenant("acme").await.unwrap();
        let (process, retention) = (Mutex::new((world, webhooks)), Mutex::default());
        Self { disk, endpoints, tenant, dice, schedule, process, retention }
    }

    pub fn world(&self) -> World {
        self.process.lock().0.clone()
    }

    pub fn webhooks(&self) -> Arc<Webhooks> {
        Arc::clone(&self.process.lock().1)
    }

    pub fn now(&self) -> Timestamp {
        self.process.lock().0.clock.now()
    }

    /// Starts the sweepers, in this life and in every later one.
    pub fn retain_events_for(&self, events: Duration) {
        let retention = Retention { events, attempts: DAY, runs: DAY };
        self.retention.lock().insert(retention).start(&self.world());
    }

    pub async fn crash(&self) {
        self.world().tasks.stop().await;
    }

    pub fn restart(&self) {
        let world = World { tasks: Tasks::default(), ..self.world() };
        let webhooks = Webhooks::start(&world, &Feed::start(&world), self.schedule.clone());
        self.retention.lock().inspect(|retention| retention.start(&world));
        *self.process.lock() = (world, webhooks);
    }

    /// Commits behind the faults.
    pub async fn write(&self, write: Write) -> Committed {
        let change = Change { tenant: self.tenant.clone(), time: self.now(), write, receipt: None };
        self.disk.store.commit(change).await.unwrap()
    }

    /// Adds a key that may subscribe, and returns its id.
    pub async fn add_key(&self, name: &str, expires_at: Option<Timestamp>) -> String {
        let id = format!("key_{}", self.dice.0.number());
        let key = ApiKey {
            id: id.clone(),
            tenant: self.tenant.clone(),
            name: name.to_owned(),
            scopes: Scopes::from_iter([Scope::ReadEvents, Scope::RunsRead, Scope::WebhooksManage]),
            sources: Vec::new(),
            created_at: self.now(),
            expires_at,
            revoked_at: None,
        };
        self.write(Write::AddKey { key, hash: self.dice.0.bytes(), from_environment: false }).await;
        id
    }

    pub fn publication(&self, source: &str, kinds: &[&str]) -> Write {
        let origin = || Origin::Application { key: None };
        let event = |kind: &&str| host_event(source, kind, &json!({}), origin(), &self.dice.0);
        Write::Publish { feed: self.tenant.clone(), events: kinds.iter().map(event).collect() }
    }

    /// Publishes this many paid orders in one commit.
    pub async fn publish(&self, count: usize) -> Vec<EventId> {
        self.write(self.publication("orders", &vec![PAID; count])).await.events
    }

    /// A subscription that is not yet stored, to the endpoint that is named after its owner.
    pub async fn draft(&self, owner: &str, source: Option<&str>, kind: &str) -> Subscription {
        let (world, store, tenant) = (self.world(), &self.disk.store, &self.tenant);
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
        let end = store.head(tenant).await.unwrap().max(throughline_protocol::Position(1));
        let mut draft = Subscription::new(&world, (tenant, owner), (tenant, source), selector, end);
        draft.terms.url = Some(format!("https://subscriber.test/{owner}").parse().unwrap());
        draft.terms.secrets = Some(Secrets::new(&world, &new_secret(&world.random)));
        draft
    }

    /// Gives `owner` a key, and a subscription to the paid orders.
    pub async fn subscribe(&self, owner: &str, edit: impl FnOnce(&mut Terms)) -> Hook<'_> {
        self.add_key(owner, None).await;
        let mut draft = self.draft(owner, Some("orders"), PAID).await;
        edit(&mut draft.terms);
        self.save(&draft).await
    }

    pub async fn save(&self, draft: &Subscription) -> Hook<'_> {
        self.webhooks().save(draft, Along::default()).await.unwrap();
        Hook { station: self, id: draft.row.id }
    }
}

/// One subscription. Its changes go the way of a request, and its reads go behind the faults.
#[derive(Clone, Copy)]
pub struct Hook<'a> {
    pub station: &'a Station,
    pub id: SubscriptionId,
}

impl Hook<'_> {
    pub async fn stored(self) -> Subscription {
        let row = self.station.disk.store.subscription(&self.station.tenant, self.id).await;
        Subscription::from_row(row.unwrap().unwrap()).unwrap()
    }

    pub async fn status(self) -> Status {
        self.stored().await.terms.status
    }

    /// The delivery log, oldest first.
    pub async fn attempts(self) -> Vec<DeliveryAttempt> {
        let Station { disk, tenant, .. } = self.station;
        let found =
            disk.store.attempts(tenant, self.id, AttemptFilter::default(), usize::MAX).await;
        found.unwrap().into_iter().rev().map(|(_, attempt)| attempt).collect()
    }

    pub async fn waiting(self) -> usize {
        let Station { disk, tenant, .. } = self.station;
        disk.store.agenda(tenant, self.id, 0, usize::MAX).await.unwrap().waiting
    }

    pub async fn gaps(self) -> Vec<Gap> {
        self.station.disk.store.gaps(&self.station.tenant, self.id, usize::MAX).await.unwrap()
    }

    pub async fn change(self, edit: impl FnOnce(&mut Subscription)) -> Result<(), CommitError> {
        let mut subscription = self.stored().await;
        edit(&mut subscription);
        self.station.webhooks().save(&subscription, Along::default()).await
    }

    pub async fn pause(self) -> Result<(), CommitError> {
        self.change(|subscription| subscription.pause(None)).await
    }

    pub async fn cancel(self) -> Result<(), CommitError> {
        self.change(|subscription| subscription.end(Status::Cancelled, None)).await
    }

    pub async fn resume(self) -> Result<(), CommitError> {
        self.change(Subscription::resume).await
    }

    pub async fn resume_and_skip(self) -> Result<(), CommitError> {
        let (webhooks, mut subscription) = (self.station.webhooks(), self.stored().await);
        let gap = webhooks.skip_backlog(&mut subscription).await?;
        subscription.resume();
        webhooks.save(&subscription, Along { gap, ..Along::default() }).await
    }

    pub async fn redeliver(self, event: EventId) -> Result<(), CommitError> {
        let delivery = Delivery { event, redelivery: true, attempts: 0, due: self.station.now() };
        let write = Write::Enqueue { id: self.id, deliveries: vec![delivery] };
        self.station.webhooks().commit(&self.stored().await, write, None).await
    }
}
