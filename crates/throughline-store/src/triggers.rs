//! Where each schedule and each reader of events stands. A webhook needs no row.
//!
//! A trigger has a mark, and the only way to start its run is to move that mark in the same change.
//! Of any number of nodes that try, one therefore succeeds.

use async_trait::async_trait;
use throughline_protocol::{Position, Timestamp};

use crate::{Digest, Entity, EntityKey, Result, RevisionId, Stream, Tenant};

#[async_trait]
pub trait TriggerStore: Send + Sync {
    /// By key.
    async fn triggers(&self, tenant: &Tenant, workflow: EntityKey) -> Result<Vec<TriggerRow>>;

    /// Triggers of every tenant that have a due time, earliest first, starting above `after`, which
    /// is a time and a trigger's key.
    async fn scheduled_triggers(
        &self,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<TriggerRow>>;

    /// Waits until a commit of this process has brought events to a trigger that had none waiting.
    /// This is a hint, for one waiter.
    async fn trigger_became_due(&self);
}

/// A trigger of a revision that is being made current.
#[derive(Clone, Debug)]
pub struct NewTrigger {
    pub name: String,
    /// Stands for what it waits for. A trigger keeps its mark while its name and this stay the same.
    pub config_digest: Digest,
    pub awaits: Awaits,
}

#[derive(Clone, Debug)]
pub enum Awaits {
    Time(Timestamp),
    /// Those of the entity with this name, which is made if it is new, or else all that belong to
    /// no run. The mark starts at the feed's end.
    Events(Option<String>),
    /// The same, for a reader that keeps its mark and reads nothing. It is due at [`Timestamp::MAX`],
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
    /// A schedule's mark. A reader of events has one while any, even pruned, lie above its mark.
    pub due: Option<Timestamp>,
    /// Whether another live node last moved the mark, or brought the events.
    pub is_owned_by_peer: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerCursor {
    /// The first time that is not yet dealt with.
    Time(Timestamp),
    /// The last position that is.
    Feed(Stream, Position),
}

/// Moves a trigger's mark. The trigger must be at `from`, and `revision` current.
#[derive(Clone, Copy, Debug)]
pub struct TriggerAdvance {
    pub key: i64,
    pub revision: RevisionId,
    pub from: TriggerCursor,
    pub to: TriggerCursor,
}

/// What keeps a trigger from starting two runs for one occasion.
#[derive(Clone, Copy, Debug)]
pub enum Firing {
    Advance(TriggerAdvance),
    /// Stands for a webhook's delivery. No other run that is still kept may have it.
    Delivery(Digest),
}

impl TriggerRow {
    pub fn revision_id(&self) -> RevisionId {
        RevisionId { workflow: self.workflow.key, number: self.revision }
    }

    /// The step to `to`. The row then reads as if that step had committed.
    pub fn advance(&mut self, to: TriggerCursor) -> TriggerAdvance {
        let from = std::mem::replace(&mut self.cursor, to);
        TriggerAdvance { key: self.key, revision: self.revision_id(), from, to }
    }
}

/// The `source` of a trigger that reads all that belongs to no run. A schedule's is null.
pub(crate) const ANY_PUBLISHED: i64 = 0;

impl TriggerCursor {
    pub(crate) fn from_columns(source: Option<i64>, cursor: i64) -> Self {
        match source {
            None => Self::Time(Timestamp::from_millis(cursor)),
            Some(ANY_PUBLISHED) => Self::Feed(Stream::Published, Position(cursor)),
            Some(source) => Self::Feed(Stream::Source(EntityKey(source)), Position(cursor)),
        }
    }

    pub(crate) fn number(self) -> i64 {
        match self {
            Self::Time(time) => time.millis(),
            Self::Feed(_, position) => position.0,
        }
    }
}

impl Firing {
    pub(crate) fn advance(self) -> Option<TriggerAdvance> {
        if let Self::Advance(advance) = self { Some(advance) } else { None }
    }

    pub(crate) fn delivery(self) -> Option<Digest> {
        if let Self::Delivery(delivery) = self { Some(delivery) } else { None }
    }
}
