//! The queue of a workflow that limits its concurrent runs.
//!
//! A run joins in the change that makes it and leaves in the change that ends it, and the same
//! change admits whoever can then go on. To admit a run is to set its timer and raise its version,
//! so the turn of a run survives anything that a timer does.
//!
//! A run waits first for a place under its key, and keeps that while it waits for one under the
//! total. Each wait is served in the order in which the runs were committed, and the limit that
//! counts is that of the run at its front.

use throughline_protocol::RunId;

use crate::{Digest, EntityKey, Tenant};

#[derive(Clone, Debug)]
pub enum Queueing {
    /// With the keys of the runs that hold a place of their own and wait for this one.
    Join(ConcurrencyLimits, Vec<i64>),
    /// The run has started without waiting for its turn, and counts as admitted.
    Enter,
    /// Changes nothing if the run never joined.
    Leave,
}

pub(crate) struct QueueWrite {
    pub workflow: EntityKey,
    pub run: i64,
    pub queueing: Queueing,
}

#[derive(Clone, Copy, Debug)]
pub struct ConcurrencyLimits {
    /// Stands for the key.
    pub key_digest: Digest,
    pub per_key: u32,
    pub total: Option<u32>,
}

/// A run's standing in its queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueEntry {
    pub tenant: Tenant,
    pub run: RunId,
    pub workflow: EntityKey,
    pub key_digest: Digest,
    pub has_total: bool,
    pub stage: Stage,
    pub awaited_by: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    AwaitsKey,
    AwaitsTotal,
    Admitted,
}

impl Stage {
    pub(crate) fn numbered(number: i64) -> Self {
        match number {
            0 => Self::AwaitsKey,
            1 => Self::AwaitsTotal,
            _ => Self::Admitted,
        }
    }
}

/// Nothing for no keys.
pub(crate) fn pack_keys(keys: &[i64]) -> Option<Vec<u8>> {
    (!keys.is_empty()).then(|| keys.iter().flat_map(|key| key.to_be_bytes()).collect())
}

pub(crate) fn unpack_keys(packed: Option<Vec<u8>>) -> Vec<i64> {
    packed.unwrap_or_default().as_chunks().0.iter().copied().map(i64::from_be_bytes).collect()
}
