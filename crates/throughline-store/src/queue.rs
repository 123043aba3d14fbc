//! The queue of a workflow that limits its concurrent runs.
//!
//! A run joins in the change that creates it and leaves in the change that ends it, and the same
//! change admits the runs that then fit. Admitting a run sets its timer and raises its version, so
//! an admission is as durable as a timer.
//!
//! A run waits first for a slot under its concurrency key, and keeps that while it waits for one
//! under the workflow's total. Both waits are served in commit order, under the limit of the run at
//! the head of the queue.

use throughline_protocol::RunId;

use crate::{Digest, EntityKey, Tenant};

#[derive(Clone, Debug)]
pub enum Queueing {
    /// Joins the queue. The list has the keys of the ancestors that hold a slot and wait for this
    /// run.
    Join(ConcurrencyLimits, Vec<i64>),
    /// The run has started without being admitted, and now counts as admitted.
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
    /// A digest of the concurrency key.
    pub key_digest: Digest,
    pub per_key: u32,
    pub total: Option<u32>,
}

/// A run in its workflow's queue.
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
    /// By their numbers in the column `stage`.
    pub(crate) const ALL: [Self; 3] = [Self::AwaitsKey, Self::AwaitsTotal, Self::Admitted];
}

/// Packs runs' keys into the column `awaited_by`, which is null if there are none.
pub(crate) fn pack_keys(keys: &[i64]) -> Option<Vec<u8>> {
    (!keys.is_empty()).then(|| keys.iter().flat_map(|key| key.to_be_bytes()).collect())
}

pub(crate) fn unpack_keys(packed: Option<Vec<u8>>) -> Vec<i64> {
    packed.unwrap_or_default().as_chunks().0.iter().copied().map(i64::from_be_bytes).collect()
}
