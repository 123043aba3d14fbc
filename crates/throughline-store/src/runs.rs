//! A run's row, the pages of its log, and the filter for lists of runs.

use throughline_protocol::{Position, RunId, RunStatus, Timestamp};

use crate::{CallOwners, Entity, EntityKey, Entry, RevisionId, Tenant};

/// What is kept about a run beside its log: enough to find it, and to know when to wake it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunRow {
    pub id: RunId,
    pub tenant: Tenant,
    pub workflow: Entity,
    pub revision: u32,
    /// How many changes the run has had.
    pub version: u32,
    pub progress: Progress,
    /// The size of the run's records, inherited ones included.
    pub log_bytes: u64,
    pub ended_at: Option<Timestamp>,
    /// Whether the process that last changed the run, or one that was making a call for it, is gone.
    pub orphaned: bool,
    pub call_owners: CallOwners,
}

impl RunRow {
    pub fn revision_id(&self) -> RevisionId {
        RevisionId { workflow: self.workflow.key, number: self.revision }
    }
}

/// The part of a run's row that each change rewrites.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub status: RunStatus,
    pub next_sequence: u32,
    pub wake_at: Option<Timestamp>,
    /// Whether calls are in flight, which must be made again if this process dies.
    pub calling: bool,
    pub deferred: Option<Deferral>,
}

/// A run's place in the queue in which one of its calls waits for a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deferral {
    /// Identifies the queue, which is usually that of one origin.
    pub queue: i64,
    pub since: Timestamp,
    pub bytes: u32,
}

/// Where a page of a run's log begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogStart {
    /// At the entry that holds this event. 0 is the very first entry, even if that has no event.
    Sequence(u32),
    After(Position),
}

impl LogStart {
    /// The two exclusive lower bounds of an entry in the page: on its position, and on the run's
    /// count of events at its end.
    pub(crate) fn bounds(self) -> (Position, i64) {
        match self {
            Self::Sequence(0) => (Position::START, -1),
            Self::Sequence(sequence) => (Position::START, sequence.into()),
            Self::After(position) => (position, -1),
        }
    }

    pub(crate) fn includes(self, position: Position, next_sequence: u32) -> bool {
        let (after, events) = self.bounds();
        position > after && i64::from(next_sequence) > events
    }
}

/// A run and some of its log, both as they were at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunPage {
    pub row: RunRow,
    pub entries: Vec<Entry>,
    /// Whether the log goes on after the last of these.
    pub more: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RunFilter {
    pub workflow: Option<EntityKey>,
    pub status: Option<RunStatus>,
    /// Only runs whose key is below this one.
    pub before: Option<i64>,
}
