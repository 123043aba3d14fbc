//! A run's row, and the filter for lists of them.

use throughline_protocol::{RunId, RunStatus, Timestamp};

use crate::{Entity, EntityKey, Holders, RevisionId, Tenant};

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
    pub ended_at: Option<Timestamp>,
    /// Whether the process that last changed the run, or one that was making a call for it, is gone.
    pub orphaned: bool,
    pub holders: Holders,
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
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RunFilter {
    pub workflow: Option<EntityKey>,
    pub status: Option<RunStatus>,
    /// Only runs whose key is below this one.
    pub before: Option<i64>,
}
