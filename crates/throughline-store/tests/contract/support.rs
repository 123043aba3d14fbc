//! Short ways to write changes and to read their results.

use std::sync::{Arc, Mutex};

use throughline_protocol::{EventId, FileId, Position, RunId, RunStatus, Scopes, Timestamp};
use throughline_store::*;

/// Quotes, NUL, a line separator, an emoji and SQL's wildcards, none of which a store may touch.
pub const AWKWARD: &str = "'\"\0\u{2028}\u{1f4b8}%_\\";

/// An instant, in seconds from the start of a test.
pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_millis(1_800_000_000_000 + seconds * 1000)
}

pub fn event(payload: &str) -> Record<'_> {
    Record { private: false, kind: "node.completed", subject: "step", payload }
}

pub fn private(payload: &str) -> Record<'_> {
    Record { private: true, kind: "vote", subject: "", payload }
}

/// An application's event.
pub fn app_event(source: &str, payload: &str) -> NewEvent {
    let records = [Record { private: false, kind: "com.shop.order.paid", subject: "", payload }];
    let origin = Origin::Application { key: None };
    NewEvent { source: source.to_owned(), salt: 77, records: records.into_iter().collect(), origin }
}

pub fn idempotency_record(slot: u8) -> IdempotencyRecord {
    IdempotencyRecord { slot: [slot; 16], request: [!slot; 16], reply: vec![slot, 0, 0xff] }
}

pub fn revision(text: &str) -> Revision {
    Revision { definition: format!("definition of {text}"), source: format!("source of {text}") }
}

/// The payload of each event, in order.
pub fn payloads(entries: &[Entry]) -> Vec<&str> {
    entries.iter().flat_map(Entry::events).map(|event| event.record.payload).collect()
}

pub fn ids_of(entries: &[Entry]) -> Vec<EventId> {
    entries.iter().flat_map(Entry::events).map(|event| event.id()).collect()
}

pub fn keys_of(runs: Result<Vec<RunRow>>) -> Vec<i64> {
    runs.unwrap().iter().map(|run| run.id.key).collect()
}

/// The conflict, if there was one. Any other error fails the test.
pub fn conflict(outcome: Result<Committed, CommitError>) -> Option<Conflict> {
    outcome.err().map(|error| match error {
        CommitError::Conflict(conflict) => conflict,
        CommitError::Store(error) => panic!("{error}"),
    })
}

/// A store as one tenant uses it.
#[derive(Clone)]
pub struct Client {
    pub store: Arc<dyn Store>,
    pub tenant: Tenant,
}

impl Client {
    pub async fn of(store: &Arc<dyn Store>, tenant: &str) -> Self {
        Self { store: Arc::clone(store), tenant: store.ensure_tenant(tenant).await.unwrap() }
    }

    pub fn change(&self, write: Write) -> Change {
        Change { tenant: self.tenant.clone(), time: at(0), write, idempotency_record: None }
    }

    pub async fn write(&self, write: Write) -> Option<Conflict> {
        conflict(self.store.commit(self.change(write)).await)
    }

    /// Commits at this time, which must succeed.
    pub async fn write_at(&self, time: Timestamp, write: Write) -> Committed {
        self.store.commit(Change { time, ..self.change(write) }).await.unwrap()
    }

    pub fn publication(&self, events: impl Into<Vec<NewEvent>>) -> Write {
        Write::Publish { feed: self.tenant.clone(), events: events.into() }
    }

    pub async fn publish<const N: usize>(&self, events: [NewEvent; N]) -> [EventId; N] {
        self.write_at(at(0), self.publication(events)).await.events.try_into().unwrap()
    }

    /// The ids of some new events, in order.
    pub async fn events<const N: usize>(&self) -> [EventId; N] {
        self.publish(std::array::from_fn(|_| app_event("orders", "{}"))).await
    }

    pub async fn prune_feed(&self, through: Position) {
        self.write_at(at(0), Write::PruneFeed { through, gaps: Vec::new(), notices: Vec::new() })
            .await;
    }

    /// The entity, which is made if it is new.
    pub async fn entity(&self, name: &str) -> Entity {
        self.store.ensure_entity(&self.tenant, name).await.unwrap()
    }

    pub async fn put(&self, id: &str, latest: Option<u32>, number: u32) -> Option<Conflict> {
        let revision = revision(&format!("{id} {number}"));
        let id = id.to_owned();
        self.write(Write::PutWorkflow {
            id,
            expected_latest: latest,
            number,
            revision,
            triggers: Vec::new(),
        })
        .await
    }

    /// The workflow's entity. The workflow is registered if it is new.
    pub async fn workflow(&self, id: &str) -> Entity {
        self.put(id, None, 1).await;
        self.store.entity(&self.tenant, id).await.unwrap().unwrap()
    }

    /// A run that is not yet stored.
    pub async fn run(&self, workflow: &str, key: i64) -> Run {
        Run {
            client: self.clone(),
            id: RunId { tenant: self.tenant.name.clone(), key, salt: key + 1000 },
            workflow: self.workflow(workflow).await,
            expected: Expected::New { revision: 1, scope: None },
            progress: Progress {
                status: RunStatus::Running,
                next_sequence: 0,
                wake_at: None,
                calling: false,
                deferred: None,
            },
            time: at(0),
            tags: Vec::new(),
            firing: None,
            queueing: None,
            summary: None,
            parent: None,
            charge: None,
            files: Vec::new(),
            watches: WatchWrites::default(),
        }
    }

    pub fn key(&self, id: &str, name: &str) -> ApiKey {
        ApiKey {
            id: id.to_owned(),
            tenant: self.tenant.clone(),
            name: name.to_owned(),
            role: None,
            scopes: Scopes::all(),
            sources: Vec::new(),
            created_at: at(0),
            expires_at: None,
            revoked_at: None,
        }
    }

    pub async fn add_key(&self, key: &ApiKey, hash: u8) -> Option<Conflict> {
        let (key, hash) = (key.clone(), [hash; 32]);
        self.write(Write::AddKey { key, hash, from_environment: false }).await
    }

    pub async fn idempotency_record(&self, slot: u8) -> Option<IdempotencyRecord> {
        self.store.idempotency_record(&self.tenant, [slot; 16]).await.unwrap()
    }

    pub async fn page(&self, streams: &[Stream], after: Position, limit: usize) -> Page {
        self.store.read(&self.tenant, streams, after, limit).await.unwrap()
    }

    /// All of a run's log, from the entry that holds the event `sequence`.
    pub async fn run_log(&self, id: &RunId, sequence: u32) -> Option<Vec<Entry>> {
        let (mut from, mut log) = (LogStart::Sequence(sequence), Vec::new());
        loop {
            let page = self.store.run_log(&self.tenant, id, from).await.unwrap()?;
            log.extend(page.entries);
            if !page.more {
                return Some(log);
            }
            from = LogStart::After(log.last().unwrap().position);
        }
    }

    /// The tenant's whole log.
    pub async fn log(&self) -> Vec<Entry> {
        let page = self.page(&[Stream::Tenant], Position::START, usize::MAX).await;
        assert!(!page.more);
        page.entries
    }
}

/// A run as its writer sees it. The fields are what its next change will say.
#[derive(Clone)]
pub struct Run {
    pub client: Client,
    pub id: RunId,
    pub workflow: Entity,
    pub expected: Expected,
    pub progress: Progress,
    pub time: Timestamp,
    pub tags: Vec<&'static str>,
    /// These apply only to the next change.
    pub firing: Option<Firing>,
    pub queueing: Option<Queueing>,
    pub summary: Option<String>,
    pub parent: Option<Parent>,
    pub charge: Option<Charge>,
    pub files: Vec<FileId>,
    pub watches: WatchWrites,
}

impl Run {
    /// The run's next change. The one after it will expect this one to have committed.
    pub fn change(&mut self, records: &[Record]) -> Change {
        let records: Records = records.iter().copied().collect();
        self.progress.next_sequence += records.events();
        let Self { id, workflow, expected, progress, time, .. } = self.clone();
        self.expected = expected.next();
        let write = Write::Run(RunWrite {
            id,
            workflow,
            expected,
            progress,
            records,
            remote_calls: Default::default(),
            firing: self.firing.take(),
            queueing: self.queueing.take(),
            summary: self.summary.take(),
            parent: self.parent.take(),
            files: std::mem::take(&mut self.files),
            watches: std::mem::take(&mut self.watches),
            charge: self.charge.take(),
            tags: self.tags.iter().map(|tag| tag_digest(tag)).collect(),
        });
        Change { time, ..self.client.change(write) }
    }

    /// Commits the next change, which must succeed.
    pub async fn append(&mut self, records: &[Record<'_>]) -> Committed {
        let change = self.change(records);
        self.client.store.commit(change).await.unwrap()
    }

    /// Tries the next change, with an idempotency record in `slot` if one is given.
    pub async fn attempt(mut self, payload: &str, slot: Option<u8>) -> Option<Conflict> {
        let change = Change {
            idempotency_record: slot.map(idempotency_record),
            ..self.change(&[event(payload)])
        };
        conflict(self.client.store.commit(change).await)
    }

    pub async fn row(&self) -> Option<RunRow> {
        self.client.store.run(&self.client.tenant, &self.id).await.unwrap()
    }

    pub async fn page(&self, from: LogStart) -> RunPage {
        self.client.store.run_log(&self.client.tenant, &self.id, from).await.unwrap().unwrap()
    }

    pub async fn log_from(&self, sequence: u32) -> Vec<Entry> {
        self.client.run_log(&self.id, sequence).await.unwrap()
    }
}

/// Records every entry that a store reports.
#[derive(Default)]
pub struct Listener(pub Mutex<Vec<Appended>>);

impl Listener {
    pub fn of(store: &Arc<dyn Store>) -> Arc<Self> {
        let listener = Arc::<Self>::default();
        store.listen(Arc::clone(&listener) as _);
        listener
    }
}

impl LogListener for Listener {
    fn appended(&self, entries: &[Appended]) {
        self.0.lock().unwrap().extend_from_slice(entries);
    }
}

/// The run's next change, as a part of a [`MultiWrite`].
pub fn part(run: &mut Run, records: &[Record]) -> RunWrite {
    let Write::Run(write) = run.change(records).write else { unreachable!() };
    write
}

pub fn incompressible(bytes: u64) -> String {
    let mix = |number: u64| format!("{:016x}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (0..bytes / 16).map(mix).collect()
}
