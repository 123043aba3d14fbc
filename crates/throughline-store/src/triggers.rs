//! The stored state of schedules and event triggers. A webhook trigger has only its counts.
//!
//! A trigger has a cursor, and the change that starts one of its runs must also move that cursor.
//! So if several nodes try to start the same run, only one succeeds.

use async_trait::async_trait;
use throughline_protocol::{Position, Timestamp};

use crate::{Digest, Entity, EntityKey, Result, RevisionId, Stream, Tenant, TriggerCount};

#[async_trait]
pub trait TriggerStore: Send + Sync {
    /// Lists a workflow's triggers by key.
    async fn triggers(&self, tenant: &Tenant, workflow: EntityKey) -> Result<Vec<TriggerRow>>;

    /// Lists a workflow's counts, by trigger and then by reason.
    async fn trigger_counts(
        &self,
        tenant: &Tenant,
        workflow: EntityKey,
    ) -> Result<Vec<TriggerCount>>;

    /// Triggers of every tenant that have a due time, earliest first, starting above `after`, which
    /// is a time and a trigger's key.
    async fn scheduled_triggers(
        &self,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<TriggerRow>>;

    /// Waits until a commit of this process has made an idle event trigger due. This is a hint, and
    /// wakes one waiter.
    async fn trigger_became_due(&self);
}

/// A trigger of a revision that is being made current.
#[derive(Clone, Debug)]
pub struct NewTrigger {
    pub name: String,
    /// A digest of what the trigger waits for. It keeps its cursor while its name and this stay the
    /// same.
    pub config_digest: Digest,
    pub awaits: Awaits,
}

#[derive(Clone, Debug)]
pub enum Awaits {
    Time(Timestamp),
    /// The events of the named entity, which is created if it is new, or with `None` all events
    /// that belong to no run. The cursor starts at the feed's end.
    Events(Option<String>),
    /// An event trigger that keeps its cursor and reads nothing. It is due at [`Timestamp::MAX`],
    /// and at once when a revision enables it.
    Disabled(Option<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TriggerRow {
    pub key: i64,
    pub tenant: Tenant,
    pub workflow: Entity,
    pub revision: u32,
    pub name: String,
    pub cursor: TriggerCursor,
    /// For a schedule, its cursor. An event trigger is due while any events, even pruned ones, lie
    /// above its cursor.
    pub due: Option<Timestamp>,
    /// Whether another live node last moved the cursor, or committed the events.
    pub is_owned_by_peer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerCursor {
    /// A schedule's next time.
    Time(Timestamp),
    /// The last position that an event trigger has read.
    Feed(Stream, Position),
}

/// Moves a trigger's cursor. The cursor must be at `from`, and `revision` must be current.
#[derive(Clone, Copy, Debug)]
pub struct TriggerAdvance {
    pub key: i64,
    pub revision: RevisionId,
    pub from: TriggerCursor,
    pub to: TriggerCursor,
}

/// What commits with a triggered run, so that the trigger cannot start it twice.
#[derive(Clone, Copy, Debug)]
pub enum Firing {
    Advance(TriggerAdvance),
    /// A digest of an inbound webhook's delivery id. No other stored run may have it.
    Delivery(Digest),
}

impl TriggerRow {
    pub fn revision_id(&self) -> RevisionId {
        RevisionId { workflow: self.workflow.key, number: self.revision }
    }

    /// Returns the write that moves the cursor to `to`, and updates this row as if that had
    /// committed.
    pub fn advance(&mut self, to: TriggerCursor) -> TriggerAdvance {
        let from = std::mem::replace(&mut self.cursor, to);
        TriggerAdvance { key: self.key, revision: self.revision_id(), from, to }
    }
}

/// The `source` column of a trigger on all events that belong to no run. That of a schedule is
/// null.
pub(crate) const ANY_PUBLISHED: i64 = 0;

impl TriggerCursor {
    pub(crate) fn number(self) -> i64 {
        match self {
            Self::Time(time) => time.millis(),
            Self::Feed(_, position) => position.0,
        }
    }
}
