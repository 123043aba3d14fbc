//! The queue of a workflow that limits its concurrent runs.
//!
//! A run joins in the change that makes it and leaves in the change that ends it, and the same
//! change admits whoever can then go on. To admit a run is to set its timer and raise its version,
//! so the turn of a run survives anything that a timer does.
//!
//! A run waits first for a place under its key, and keeps that while it waits for one under the
//! total. Each wait is served in the order in which the runs were committed, and the limit that
//! counts is that of the run at its front.

use crate::{Digest, EntityKey};

#[derive(Clone, Copy, Debug)]
pub enum Queueing {
    Join(Limits),
    /// Changes nothing if the run never joined.
    Leave,
}

pub(crate) struct QueueWrite {
    pub workflow: EntityKey,
    pub run: i64,
    pub queueing: Queueing,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Stands for the key.
    pub lane: Digest,
    pub per_lane: u32,
    pub total: Option<u32>,
}
