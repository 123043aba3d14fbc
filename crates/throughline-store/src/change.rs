//! A change is data with preconditions, never a callback, so that a store can put many into one
//! transaction and send that transaction whole.

use throughline_protocol::{Position, RunId, Timestamp};

use crate::{ApiKey, Entity, KeyHash, Lines, Progress, Revision, Tenant};

/// A hash that stands for a client's text, which is then neither stored nor able to reach SQL.
pub type Digest = [u8; 16];

#[derive(Clone, Debug)]
pub struct Change {
    pub tenant: Tenant,
    pub time: Timestamp,
    pub write: Write,
    /// Stored with the write. Its slot must be free.
    pub receipt: Option<Receipt>,
}

#[derive(Clone, Debug)]
pub enum Write {
    /// Only the receipt.
    Nothing,
    Run(RunWrite),
    /// Makes `number` the current revision. `expected_latest` is the workflow's highest revision,
    /// or nothing if there is no such workflow yet.
    PutWorkflow {
        id: String,
        expected_latest: Option<u32>,
        number: u32,
        revision: Revision,
    },
    /// The workflow must have a current revision.
    DeleteWorkflow {
        id: String,
    },
    /// A key from the environment revokes those that came from there before it.
    AddKey {
        key: ApiKey,
        hash: KeyHash,
        from_environment: bool,
    },
    /// The key must exist. Revoking it again changes nothing.
    RevokeKey {
        id: String,
    },
}

#[derive(Clone, Debug)]
pub struct RunWrite {
    pub id: RunId,
    pub workflow: Entity,
    pub expected: Expected,
    pub progress: Progress,
    pub lines: Lines,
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
pub struct Receipt {
    /// Stands for the operation and the key.
    pub slot: Digest,
    /// Stands for the caller and the request.
    pub request: Digest,
    pub reply: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Committed {
    /// The position of the change's last entry, if it has one.
    pub position: Option<Position>,
}
