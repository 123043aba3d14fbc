//! The task that adds blocks to the search index, behind the commits and off their path.
//!
//! Any node does this. The store takes a block only where the last one ended, so of two nodes that
//! do the same work one succeeds. The counts that wake the task are only hints: a search reads
//! whatever has no block yet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use throughline_platform::World;
use throughline_protocol::{Position, Timestamp};
use throughline_store::{
    Appended, CommitError, Conflict, Entry, NewSearchBlock, SearchBlock, StoreError, Stream,
    Tenant, TenantKey, Write,
};
use tokio::sync::Notify;

use super::postings;
use super::terms::add_terms;
use crate::Feed;

/// The [`weight`] at which a block is due, which is about a thousand events of 1 KB. A block has
/// from half of this to twice as much. Larger ones would leave every search more to read that has
/// no block yet, and smaller ones more blocks to look through.
pub(super) const BLOCK_WEIGHT: usize = 5 << 20;

const READ_ENTRIES: usize = 1024;
const TENANTS_AT_ONCE: usize = 500;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// What it costs to read an entry, in bytes.
pub(super) fn weight(entry: &Entry) -> usize {
    4096 + entry.records.bytes()
}

/// Which tenants may have enough new entries for a block.
#[derive(Default)]
pub(crate) struct Unindexed {
    /// What this node has committed for each tenant since it was last due.
    weights: Mutex<BTreeMap<TenantKey, usize>>,
    due: Mutex<BTreeSet<TenantKey>>,
    became_due: Notify,
}

impl Unindexed {
    pub fn count(&self, entries: &[Appended]) {
        let mut weights = self.weights.lock();
        for Appended { tenant, entry, .. } in entries {
            let total = weights.entry(*tenant).or_default();
            *total += weight(entry);
            if *total >= BLOCK_WEIGHT {
                *total = 0;
                self.mark_due(*tenant);
            }
        }
    }

    pub(super) fn mark_due(&self, tenant: TenantKey) {
        self.due.lock().insert(tenant);
        self.became_due.notify_one();
    }
}

pub fn start_indexing(world: &World, feed: &Feed) {
    let state = (world.clone(), feed.clone());
    world.tasks.supervise("the search index", state, |(world, feed)| index_loop(world, feed));
}

/// Gives each due tenant one block at a time, so that a long backlog delays no other.
async fn index_loop(world: World, feed: Feed) {
    let unindexed = &feed.fanout.unindexed;
    while mark_all_due(&world, unindexed).await.is_err() {
        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
    }
    loop {
        unindexed.became_due.notified().await;
        let due = std::mem::take(&mut *unindexed.due.lock());
        for tenant in due {
            match add_block(&world, &feed, tenant).await {
                Ok(true) => unindexed.mark_due(tenant),
                // Another node came first, or retention did.
                Ok(false) | Err(CommitError::Conflict(Conflict::Stale)) => {}
                Err(error) => tracing::warn!("events will be indexed for search later: {error}"),
            }
        }
    }
}

/// An earlier process may have left entries without blocks, as one of format 1 leaves them all.
async fn mark_all_due(world: &World, unindexed: &Unindexed) -> Result<(), StoreError> {
    let mut after = TenantKey(0);
    loop {
        let tenants = world.store.tenants(after, TENANTS_AT_ONCE).await?;
        let Some(last) = tenants.last() else { return Ok(()) };
        after = last.key;
        tenants.iter().for_each(|tenant| unindexed.mark_due(tenant.key));
    }
}

/// Adds the tenant's next block, if it has the entries for one. Returns whether more follow.
async fn add_block(world: &World, feed: &Feed, key: TenantKey) -> Result<bool, CommitError> {
    let Some(tenant) = world.store.tenants(TenantKey(key.0 - 1), 1).await?.pop() else {
        return Ok(false);
    };
    let newest = world.store.search_blocks(&tenant, Position::END, 1).await?.pop();
    let Some((block, more)) = read_block(feed, &tenant, newest).await? else { return Ok(false) };
    world.commit(&tenant, Write::AddSearchBlock(block), None).await?;
    Ok(more)
}

async fn read_block(
    feed: &Feed,
    tenant: &Tenant,
    previous: Option<SearchBlock>,
) -> Result<Option<(NewSearchBlock, bool)>, StoreError> {
    let after = previous.map_or(Position::START, |previous| previous.last);
    let mut block =
        SearchBlock { after, last: after, earliest: Timestamp::MAX, latest: Timestamp::default() };
    let (mut listed, mut terms, mut total, mut more) = (Vec::new(), Vec::new(), 0, true);
    while more && total < 2 * BLOCK_WEIGHT {
        let page = feed.read(tenant, &[Stream::Tenant], block.last, READ_ENTRIES).await?;
        for entry in &page.entries {
            add_terms(tenant, entry, &mut terms);
            terms.sort_unstable();
            terms.dedup();
            listed.extend(terms.drain(..).map(|term| (term, entry.position)));
            block.last = entry.position;
            block.earliest = block.earliest.min(entry.time);
            block.latest = block.latest.max(entry.time);
            total += weight(entry);
        }
        more = page.more;
    }
    let encode = || (NewSearchBlock { block, buckets: postings::encode(listed, block.last) }, more);
    Ok((total >= BLOCK_WEIGHT / 2).then(encode))
}
