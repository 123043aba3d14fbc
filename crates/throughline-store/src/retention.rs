//! The kinds of data that expire, and the size of a batch that deletes them.

use throughline_protocol::Position;

use crate::EntityKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiring {
    IdempotencyRecords,
    Attempts,
    Gaps,
    /// Each is deleted with its delivery state, attempts and gaps.
    EndedSubscriptions,
    /// A run's entries are deleted once they have also left the feed. A run that outweighs a batch
    /// loses its row at once, and its log in later batches.
    EndedRuns,
    /// The delivery ids of the inbound webhooks that started erased runs, by when those runs ended.
    ErasedFirings,
    /// The files that no run has named, by their last write, and at once those that are discarded or
    /// have lost their last run. A large one takes several batches.
    Files,
    /// By [`keep_until`](crate::SharedState::keep_until).
    SharedState,
}

/// A batch of runs or entries stops growing at this many bytes times its limit of rows.
pub const PRUNED_BYTES_EACH: usize = 16 << 10;

/// The cost of deleting a row, as bytes on top of its size.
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
    /// The position of the batch's last entry.
    pub through: Position,
    /// The batch's sources that have a subscription whose cursor is below `through`, in order.
    /// `None` is the source of subscriptions to every run.
    pub awaited: Vec<Option<EntityKey>>,
}
