//! Changes, the only way to write to a store.
//!
//! A change is data with preconditions, never a callback. So a store can put many into one
//! transaction, and send that transaction whole.

use std::ops::RangeInclusive;

use sha2::{Digest as _, Sha256};
use throughline_protocol::{EventId, FileId, Position, RunId, SubscriptionId, Timestamp};

use crate::queue::QueueWrite;
use crate::{
    ApiKey, Audience, Charge, CountsWrite, Delivery, DeliveryWrite, Entity, EntitySettings,
    Erasure, FileChunk, Firing, Gap, IndexAdvance, KeyHash, MultiWrite, NewSearchBlock, NewTrigger,
    Outcomes, Parent, Progress, Queueing, Records, RemoteCalls, Revision, RunOffset, SharedState,
    SubscriptionWrite, Tenant, TriggerAdvance, WatchWrites,
};

/// A hash that is stored in place of a client's text, so that the text never reaches SQL.
pub type Digest = [u8; 16];

/// Hashes a list of parts. Each is preceded by its length, so that no two lists hash alike.
pub fn digest(parts: &[&[u8]]) -> Digest {
    let add = |hash: Sha256, part: &&[u8]| {
        hash.chain_update((part.len() as u64).to_be_bytes()).chain_update(part)
    };
    let hash = parts.iter().fold(Sha256::new(), add).finalize();
    std::array::from_fn(|index| hash[index])
}

pub fn tag_digest(tag: &str) -> Digest {
    digest(&[tag.as_bytes()])
}

#[derive(Clone, Debug)]
pub struct Change {
    pub tenant: Tenant,
    pub time: Timestamp,
    pub write: Write,
    /// Commits with the write. The change conflicts if the record's slot is taken.
    pub idempotency_record: Option<IdempotencyRecord>,
}

impl Change {
    /// The tenant whose log takes the change's entries.
    pub(crate) fn feed(&self) -> &Tenant {
        match &self.write {
            Write::Publish { feed, .. } => feed,
            Write::Subscription(write) => &write.row.feed,
            Write::Deliveries(write) => &write.feed,
            _ => &self.tenant,
        }
    }

    /// The bytes that the change adds to the log or to a file, which are the bulk of any large change.
    pub(crate) fn bytes(&self) -> usize {
        let of_events =
            |events: &[NewEvent]| events.iter().map(|event| event.records.bytes()).sum();
        match &self.write {
            Write::Run(run) => run.bytes(),
            Write::Publish { events, .. } => of_events(events),
            Write::Multi(write) => {
                let runs: usize = write.runs.iter().map(RunWrite::bytes).sum();
                of_events(&write.events) + runs + write.inherited_bytes()
            }
            Write::Erase(erasure) => {
                erasure.tombstones.iter().map(|(_, records)| records.bytes()).sum()
            }
            Write::FileChunk(chunk) => chunk.bytes.len(),
            _ => 0,
        }
    }

    /// Whether the change skips the [fair queue](crate::fair_queue). Retention and the search index
    /// each send one at a time, so behind a busy tenant's changes they would fall ever further behind.
    pub(crate) fn is_urgent(&self) -> bool {
        matches!(self.write, Write::PruneFeed { .. } | Write::AddSearchBlock(_))
    }

    /// The change's effects on concurrency queues. They are applied after all its runs are written,
    /// since admitting a run raises its version.
    pub(crate) fn queue_writes(&self) -> Vec<QueueWrite> {
        let of_run = |RunWrite { workflow, id, queueing, .. }: &RunWrite| {
            Some(QueueWrite { workflow: workflow.key, run: id.key, queueing: queueing.clone()? })
        };
        self.write.runs().iter().filter_map(of_run).collect()
    }
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "the largest is also the commonest")]
pub enum Write {
    /// Writes only the change's idempotency record.
    Nothing,
    Run(RunWrite),
    Multi(MultiWrite),
    Erase(Box<Erasure>),
    /// Makes `number` the current revision. `expected_latest` is the workflow's highest revision,
    /// or `None` if there is no such workflow yet.
    PutWorkflow {
        id: String,
        expected_latest: Option<u32>,
        number: u32,
        revision: Revision,
        triggers: Vec<NewTrigger>,
    },
    /// The workflow must have a current revision. Its triggers go with it.
    DeleteWorkflow {
        id: String,
    },
    /// Moves a trigger's cursor without starting a run.
    AdvanceTrigger(TriggerAdvance),
    AdvanceIndex(IndexAdvance),
    AddSearchBlock(NewSearchBlock),
    TriggerCounts(CountsWrite),
    /// A key from the environment revokes the earlier keys from the environment.
    AddKey {
        key: ApiKey,
        hash: KeyHash,
        from_environment: bool,
    },
    /// The key must exist. Revoking it again changes nothing.
    RevokeKey {
        id: String,
    },
    /// Creates the entity if it is new.
    PutEntity {
        name: String,
        settings: EntitySettings,
        /// Whether an entity that has settings keeps its gates, in place of those given.
        keeps_gates: bool,
    },
    /// Creates or replaces the secret.
    PutSecret {
        name: String,
        /// `None` keeps the stored hosts.
        hosts: Option<Vec<String>>,
        sealed: Vec<u8>,
    },
    PutVar {
        name: String,
        value: String,
    },
    /// The var must exist.
    DeleteVar {
        name: String,
    },
    /// The secret must exist.
    DeleteSecret {
        name: String,
    },
    FileChunk(FileChunk),
    /// Has a file pruned, whole or not, unless a run names it.
    DiscardFile(FileId),
    PutSharedState {
        key: Digest,
        state: SharedState,
    },
    /// Appends to the log of `feed`, which is another tenant's when the source is a public entity.
    /// Each [`EVENT_ID_PLACEHOLDER`] in the idempotency record's reply is replaced by the next
    /// event's id.
    Publish {
        feed: Tenant,
        events: Vec<NewEvent>,
    },
    /// Removes every entry up to `through` from the feed, and records the gaps that this leaves in
    /// subscriptions. It is stale if a gap begins at an event that is already pruned, since another
    /// sweep has then counted that event, and while an [index](crate::EventIndex) has yet to read
    /// one of the entries.
    PruneFeed {
        through: Position,
        gaps: Vec<(SubscriptionId, Gap)>,
        notices: Vec<NewEvent>,
    },
    Subscription(Box<SubscriptionWrite>),
    Deliveries(Box<DeliveryWrite>),
    /// Records what became of events that the subscription's worker did not handle.
    Outcomes {
        id: SubscriptionId,
        outcomes: Outcomes,
    },
    /// Adds pending deliveries. An event has at most one pending redelivery, which a second only
    /// brings forward. The subscription must not have ended.
    Enqueue {
        id: SubscriptionId,
        deliveries: Vec<Delivery>,
    },
    /// Enqueues a redelivery of each event in this range that a gap lists, and makes every pending
    /// delivery in the range due. The subscription must not have ended.
    Recover {
        id: SubscriptionId,
        range: RangeInclusive<Position>,
    },
}

impl Write {
    pub fn runs(&self) -> &[RunWrite] {
        match self {
            Self::Run(run) => std::slice::from_ref(run),
            Self::Multi(write) => &write.runs,
            _ => &[],
        }
    }

    /// Whether the write changes anything that stores [cache](crate::cache).
    pub(crate) fn changes_catalog(&self) -> bool {
        match self {
            Self::PutWorkflow { .. }
            | Self::DeleteWorkflow { .. }
            | Self::AddKey { .. }
            | Self::RevokeKey { .. }
            | Self::PutEntity { .. } => true,
            Self::Nothing
            | Self::Run(_)
            | Self::Multi(_)
            | Self::Erase(_)
            | Self::AdvanceTrigger(_)
            | Self::AdvanceIndex(_)
            | Self::AddSearchBlock(_)
            | Self::TriggerCounts(_)
            | Self::PutSecret { .. }
            | Self::DeleteSecret { .. }
            | Self::PutVar { .. }
            | Self::DeleteVar { .. }
            | Self::FileChunk(_)
            | Self::DiscardFile(_)
            | Self::PutSharedState { .. }
            | Self::Publish { .. }
            | Self::PruneFeed { .. }
            | Self::Subscription(_)
            | Self::Deliveries(_)
            | Self::Outcomes { .. }
            | Self::Recover { .. }
            | Self::Enqueue { .. } => false,
        }
    }
}

/// Marks the place of an event's id in a stored reply, which is written before the commit gives the
/// id.
pub const EVENT_ID_PLACEHOLDER: &str = "<event id>";

/// An event that belongs to no run. It takes an entry of its own.
#[derive(Clone, Debug)]
pub struct NewEvent {
    /// An entity's name. The entity is created if it is new.
    pub source: String,
    pub salt: i64,
    /// Exactly one event, which private records may follow.
    pub records: Records,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// Published by an application. The source must not be a workflow. An event whose key is known
    /// is not added again, and keeps its first id.
    Application {
        key: Option<EventKey>,
    },
    Notice(Audience),
    Chat,
}

impl Origin {
    pub(crate) fn into_audience(self) -> Option<Box<Audience>> {
        if let Self::Notice(audience) = self { Some(Box::new(audience)) } else { None }
    }
}

/// An event's idempotency key. It is kept as long as an [`IdempotencyRecord`].
#[derive(Clone, Copy, Debug)]
pub struct EventKey {
    pub slot: Digest,
    pub content: Digest,
}

#[derive(Clone, Debug)]
pub struct RunWrite {
    pub id: RunId,
    pub workflow: Entity,
    pub expected: Expected,
    pub progress: Progress,
    pub records: Records,
    pub remote_calls: RemoteCalls,
    /// What a trigger writes to start the run only once. Only for a new run.
    pub firing: Option<Firing>,
    pub queueing: Option<Queueing>,
    /// The tags by which a new run can be found. Those of later changes are ignored.
    pub tags: Vec<Digest>,
    /// Files that are kept from now on for as long as the run is. Unknown ones are ignored.
    pub files: Vec<FileId>,
    /// Replaces the summary that is stored beside the run. `None` keeps the stored one.
    pub summary: Option<String>,
    /// Only for a new run.
    pub parent: Option<Parent>,
    pub charge: Option<Charge>,
    pub watches: WatchWrites,
}

impl RunWrite {
    fn bytes(&self) -> usize {
        self.records.bytes() + self.summary.as_ref().map_or(0, String::len)
    }

    pub(crate) fn offset(&self) -> RunOffset {
        let sequence = self.progress.next_sequence.saturating_sub(self.records.events());
        RunOffset { key: self.id.key, sequence }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Expected {
    /// No run has this key yet.
    New {
        revision: u32,
        scope: Option<RunScope>,
    },
    Version(u32),
}

impl Expected {
    /// What the following change expects, once this one has committed.
    pub fn next(self) -> Self {
        match self {
            Self::New { .. } => Self::Version(1),
            Self::Version(version) => Self::Version(version + 1),
        }
    }
}

/// OpenWOP's `scopeId`.
#[derive(Clone, Copy, Debug)]
pub struct RunScope {
    pub digest: Digest,
    /// Whether another live run in the scope is a conflict.
    pub exclusive: bool,
}

/// The reply to a request that had an idempotency key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdempotencyRecord {
    /// A digest of the operation and the key.
    pub slot: Digest,
    /// A digest of the caller and the request.
    pub request: Digest,
    pub reply: Vec<u8>,
}

impl IdempotencyRecord {
    pub(crate) fn with_event_ids(self, ids: &[EventId]) -> Self {
        if ids.is_empty() { self } else { Self { reply: with_event_ids(&self.reply, ids), ..self } }
    }
}

/// `text` with each [`EVENT_ID_PLACEHOLDER`] replaced by the next of `ids`.
pub fn with_event_ids(mut text: &[u8], ids: &[EventId]) -> Vec<u8> {
    let (placeholder, mut filled) = (EVENT_ID_PLACEHOLDER.as_bytes(), Vec::new());
    for id in ids {
        let Some(start) = text.windows(placeholder.len()).position(|window| window == placeholder)
        else {
            break;
        };
        filled.extend([&text[..start], id.to_string().as_bytes()].concat());
        text = &text[start + placeholder.len()..];
    }
    [&filled, text].concat()
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Committed {
    /// The id of each event of a [`Write::Publish`] or a [`Write::Multi`].
    pub events: Vec<EventId>,
    /// The position of the change's last entry, if it has one.
    pub position: Option<Position>,
}
