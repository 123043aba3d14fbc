//! What is forgotten, and how much of it at a time.

use throughline_protocol::Position;

use crate::EntityKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiring {
    IdempotencyRecords,
    Attempts,
    Gaps,
    /// Such a subscription goes with all that is kept about it.
    EndedSubscriptions,
    /// Their entries go too, as soon as they have also left the feed. A run that outweighs a batch
    /// is gone at once, and later batches delete its log.
    EndedRuns,
    /// The names of the inbound webhooks that started erased runs, by the time that those ended.
    ErasedFirings,
}

/// A batch of runs or entries stops growing once it weighs this much for each that it may hold.
pub const PRUNED_BYTES_EACH: usize = 16 << 10;

/// What deleting a row costs, counted as so many bytes on top of its own.
pub(crate) const ROW_WEIGHT: i64 = 1 << 10;

pub(crate) fn batch_weight(limit: usize) -> i64 {
    i64::try_from(limit.saturating_mul(PRUNED_BYTES_EACH)).unwrap_or(i64::MAX)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pruned {
    pub count: usize,
    /// Whether the batch was full, so that another should follow.
    pub more: bool,
}

/// A batch of entries at the start of a feed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExpiredEntries {
    pub batch: Pruned,
    /// The position of the last.
    pub through: Position,
    /// Those of their sources that have a subscription whose cursor is below `through`, in order.
    /// Nothing stands for the subscriptions to every run.
    pub awaited: Vec<Option<EntityKey>>,
}
