//! The search index: summaries of consecutive entries, which are written some time after them.
//!
//! A tenant's blocks follow each other without a hole, from the start of its feed to some way short
//! of the end. A block never changes, and is deleted with its last entry.

use async_trait::async_trait;
use throughline_protocol::{Position, Timestamp};

use crate::{Entry, Result, Tenant};

/// Covers the entries above `after`, up to `last`. It is known by `after`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SearchBlock {
    pub after: Position,
    pub last: Position,
    /// The range of its entries' times, which need not ascend.
    pub earliest: Timestamp,
    pub latest: Timestamp,
}

/// It is stale unless it begins where the tenant's newest block ends, if there is one, and its last
/// entry is still in the feed.
#[derive(Clone, Debug)]
pub struct NewSearchBlock {
    pub block: SearchBlock,
    /// The block's content, in numbered parts that can be read separately.
    pub buckets: Vec<(u32, Vec<u8>)>,
}

#[async_trait]
pub trait SearchStore: Send + Sync {
    /// The blocks that begin below `through`, newest first.
    async fn search_blocks(
        &self,
        tenant: &Tenant,
        through: Position,
        limit: usize,
    ) -> Result<Vec<SearchBlock>>;

    /// Each of these buckets of each of these blocks, with its block, in no order.
    async fn search_buckets(
        &self,
        tenant: &Tenant,
        blocks: &[Position],
        buckets: &[u32],
    ) -> Result<Vec<(Position, Vec<u8>)>>;

    /// The entries at these positions that are still in the feed, in the order given. It stops once
    /// they have [`PAGE_BYTES`](crate::PAGE_BYTES).
    async fn entries_at(&self, tenant: &Tenant, positions: &[Position]) -> Result<Vec<Entry>>;
}
