//! The two ways to read the log, on a real store.

#![cfg(test)]

mod history;
mod search;
mod sweeping;
mod tails;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use throughline_events::Feed;
use throughline_platform::egress::{GuardedClient, Policy};
use throughline_platform::world::{Clock, Random, Tasks};
use throughline_platform::{Vault, World};
use throughline_protocol::eep::Publisher;
use throughline_protocol::{EventId, Position, RunId, RunStatus, Timestamp};
use throughline_store::sqlite::SqliteStore;
use throughline_store::*;

struct Log {
    store: Arc<dyn Store>,
    tenant: Tenant,
    runs: Arc<AtomicI64>,
}

impl Log {
    async fn on(store: SqliteStore) -> Self {
        let tenant = store.ensure_tenant("acme").await.unwrap();
        Self { store: Arc::new(store), tenant, runs: Arc::default() }
    }

    async fn new() -> Self {
        Self::on(SqliteStore::in_memory().unwrap()).await
    }

    async fn of_another_tenant(&self) -> Self {
        let tenant = self.store.ensure_tenant("globex").await.unwrap();
        Self { store: Arc::clone(&self.store), tenant, runs: Arc::clone(&self.runs) }
    }

    fn feed(&self) -> Feed {
        Feed::start(&self.world())
    }

    fn world(&self) -> World {
        World {
            store: Arc::clone(&self.store),
            egress: Arc::new(GuardedClient::new(Policy::new(Vec::new()), 64)),
            customer_egress: Arc::new(GuardedClient::new(Policy::new(Vec::new()), 64)),
            clock: Clock::virtual_from(Timestamp::default()),
            random: Random::seeded(0),
            vault: Vault::new([0; 32]),
            publisher: Publisher::new(&"http://localhost".parse().unwrap()),
            tasks: Tasks::default(),
            budget: Arc::default(),
            telemetry: Arc::default(),
        }
    }

    async fn commit(&self, write: Write) -> Result<Committed, CommitError> {
        let (tenant, time) = (self.tenant.clone(), Timestamp::from_millis(1));
        self.store.commit(Change { tenant, time, write, idempotency_record: None }).await
    }

    async fn entity(&self, name: &str) -> Entity {
        let revision = Revision { definition: String::new(), source: String::new() };
        let put = Write::PutWorkflow {
            id: name.into(),
            expected_latest: None,
            number: 1,
            revision,
            triggers: Vec::new(),
        };
        let _ = self.commit(put).await;
        self.store.entity(&self.tenant, name).await.unwrap().unwrap()
    }

    /// Commits a run of one entry, with a record for each word, and returns the id of its last
    /// position. A word that starts with `~` is private. Runs' keys count from 0.
    async fn append(&self, source: &str, words: &str) -> EventId {
        let line = |word| Record {
            private: str::starts_with(word, '~'),
            kind: "k",
            subject: "",
            payload: word,
        };
        let lines: Records = words.split(' ').map(line).collect();
        let key = self.runs.fetch_add(1, Ordering::Relaxed);
        let id = RunId { tenant: self.tenant.name.clone(), key, salt: key + 7 };
        let (status, next_sequence) = (RunStatus::Running, lines.events());
        let progress =
            Progress { status, next_sequence, wake_at: None, calling: false, deferred: None };
        let (workflow, salt) = (self.entity(source).await, id.salt);
        let expected = Expected::New { revision: 1, scope: None };
        let write = Write::Run(RunWrite {
            id,
            workflow,
            expected,
            progress,
            records: lines,
            remote_calls: Default::default(),
            firing: None,
            queueing: None,
            summary: None,
            parent: None,
            files: Vec::new(),
            watches: Default::default(),
            charge: None,
            tags: Vec::new(),
        });
        EventId { position: self.commit(write).await.unwrap().position.unwrap(), salt }
    }

    /// Commits an application's event, which a confined key may see.
    async fn publish(&self, source: &str, word: &str) {
        let lines = [Record { private: false, kind: "k", subject: "", payload: word }];
        let event = NewEvent {
            source: source.into(),
            salt: 7,
            records: lines.into_iter().collect(),
            origin: Origin::Application { key: None },
        };
        self.commit(Write::Publish { feed: self.tenant.clone(), events: vec![event] })
            .await
            .unwrap();
    }
}
