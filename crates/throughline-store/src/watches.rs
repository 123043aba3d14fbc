//! How a published event finds the runs that wait for it.
//!
//! A *watch* is a run's interest in the events with one digest. Watches with the same selector share
//! an *index*, which has a cursor in their source's feed and holds the digest of each event that it
//! has read. A watch is *due* while its index holds a match above the watch's own cursor. Both a new
//! watch and a newly indexed event check that in their own transaction, so their order does not
//! matter.
//!
//! A watch can begin below its index. The index then has a *gap*, which it reads with a second cursor,
//! so that only the watches that begin in the gap wait for that.

use async_trait::async_trait;
use throughline_protocol::{EventId, Position};

use crate::{Digest, EntityKey, Entry, Result, RunRow, Tenant, digest};

/// The most watches that one [`IndexAdvance`] makes due, which bounds how long it holds up commits.
pub const WATCHES_PER_ADVANCE: usize = 2_000;

#[async_trait]
pub trait WatchStore: Send + Sync {
    /// The indexes of every tenant that have events to read, by id, starting above `after`.
    async fn due_indexes(&self, after: Digest, limit: usize) -> Result<Vec<EventIndex>>;

    /// Waits until a commit of this process may have published an event for an index. This is a
    /// hint, and wakes one waiter.
    async fn index_became_due(&self);

    /// Runs of every tenant that have a due watch, by key, starting above `after`.
    async fn runs_with_due_watches(&self, after: i64, limit: usize) -> Result<Vec<RunRow>>;

    async fn watches(&self, tenant: &Tenant, run: i64) -> Result<Vec<WatchRow>>;

    /// The first event above `after` that the index holds with this digest.
    async fn next_match(
        &self,
        index: Digest,
        digest: Digest,
        after: Position,
    ) -> Result<Option<IndexedEvent>>;

    /// The entry of an [`IndexedEvent`], even if that has left the feed.
    async fn indexed_entry(&self, tenant: &Tenant, position: Position) -> Result<Option<Entry>>;
}

/// How a change alters its run's watches.
#[derive(Clone, Debug, Default)]
pub struct WatchWrites {
    /// Each is new, or replaces the run's watch with the same digest.
    pub put: Vec<Watch>,
    pub removed: Vec<Digest>,
}

impl WatchWrites {
    pub fn is_empty(&self) -> bool {
        self.put.is_empty() && self.removed.is_empty()
    }
}

/// Its index is created if it is new, and gets a gap from `after` if it began later than that.
#[derive(Clone, Debug)]
pub struct Watch {
    pub digest: Digest,
    pub after: Position,
    /// An entity's name. The entity need not exist, and is not created.
    pub source: String,
    /// Tells the index's reader how to compute an event's digest. It determines the source.
    pub selector: String,
}

impl Watch {
    pub(crate) fn index_id(&self, tenant: &str) -> Digest {
        digest(&[tenant.as_bytes(), self.selector.as_bytes()])
    }
}

/// A stored watch, and how far its index has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WatchRow {
    pub digest: Digest,
    pub index: Digest,
    /// The source's newest pruned event, if the watch began below that. Such a watch is due too.
    pub missed: Option<Position>,
    /// How far its index has read for this watch, unless that has no events to read.
    pub index_cursor: Option<Position>,
    /// No event of the tenant lay above this when the row was read.
    pub head: Position,
    pub next: Option<IndexedEvent>,
}

/// [Pruning](crate::Write::PruneFeed) deletes it with its event. While a watch is due for it, both
/// are kept, though the event leaves the feed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexedEvent {
    pub id: EventId,
    /// The size of its entry.
    pub bytes: u32,
}

/// An index lasts until pruning finds that it has no watch, which is checked once in each period of
/// retention.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EventIndex {
    pub id: Digest,
    pub tenant: Tenant,
    /// `None` if there is no such entity yet, and so no event up to `cursor`.
    pub source: Option<EntityKey>,
    pub selector: String,
    pub cursor: Position,
    /// How far its gap has been read, if it has one.
    pub gap_cursor: Option<Position>,
}

/// Adds events to an index that has a cursor at `from`, and makes their watches due. If those are
/// [too many](WATCHES_PER_ADVANCE) the cursor stays, and the same write is needed again.
#[derive(Clone, Debug)]
pub struct IndexAdvance {
    pub index: Digest,
    pub from: Position,
    pub to: Position,
    pub events: Vec<(Digest, IndexedEvent)>,
}
