//! The task that adds blocks to the search index, behind the commits and off their path.
//!
//! It drafts blocks from the entries that this node commits, and reads from the store only those
//! that it was not told of. Any node does this. The store takes a block only where the last one
//! ended, so of two nodes that do the same work one succeeds. A draft that is lost costs only time,
//! since a search reads whatever has no block yet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use parking_lot::Mutex;
use throughline_platform::World;
use throughline_protocol::Position;
use throughline_store::{Appended, CommitError, Conflict, StoreError, Stream, TenantKey, Write};
use tokio::sync::Notify;

use super::draft::{BLOCK_WEIGHT, Draft, weight};
use crate::Feed;

/// The task is woken once the entries that wait for it weigh this much, and no more than the second
/// figure is kept for it.
const WAKING_WEIGHT: usize = 1 << 20;
const MAX_WAITING_WEIGHT: usize = 8 << 20;

/// The drafts of all tenants together have no more postings than these, of 16 bytes each.
const MAX_POSTINGS: usize = 1 << 18;

const READ_ENTRIES: usize = 1024;
const TENANTS_AT_ONCE: usize = 500;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// The work that waits for the indexer.
#[derive(Default)]
pub(crate) struct Unindexed {
    inbox: Mutex<Inbox>,
    wake: Notify,
}

#[derive(Default)]
struct Inbox {
    entries: Vec<Appended>,
    weight: usize,
    /// The tenants that may have enough entries for a block.
    due: BTreeSet<TenantKey>,
}

impl Unindexed {
    pub fn add(&self, entries: &[Appended]) {
        let mut inbox = self.inbox.lock();
        for appended in entries {
            let total = inbox.weight + weight(&appended.entry);
            if total > MAX_WAITING_WEIGHT {
                inbox.due.insert(appended.tenant);
            } else {
                inbox.weight = total;
                inbox.entries.push(appended.clone());
            }
        }
        if inbox.weight >= WAKING_WEIGHT || !inbox.due.is_empty() {
            self.wake.notify_one();
        }
    }

    pub(super) fn mark_due(&self, tenant: TenantKey) {
        self.inbox.lock().due.insert(tenant);
        self.wake.notify_one();
    }
}

/// What this node has committed for each tenant since it was last due.
#[derive(Default)]
struct Recent {
    weights: BTreeMap<TenantKey, usize>,
    /// Of its latest entries, back to one that came from another node or was dropped.
    drafts: BTreeMap<TenantKey, Draft>,
    postings: usize,
}

impl Recent {
    /// Returns whether the tenant is due.
    fn add(&mut self, Appended { tenant, follows, entry }: &Appended) -> bool {
        if self.postings >= MAX_POSTINGS {
            (self.drafts, self.postings) = Default::default();
        }
        let draft = self.drafts.entry(*tenant).or_insert_with(|| Draft::after(*follows));
        self.postings -= draft.postings.len();
        if draft.block.last != *follows {
            *draft = Draft::after(*follows);
        }
        draft.push(entry);
        self.postings += draft.postings.len();

        let total = self.weights.entry(*tenant).or_default();
        *total += weight(entry);
        *total >= BLOCK_WEIGHT
    }

    fn take(&mut self, tenant: TenantKey) -> Option<Draft> {
        self.weights.remove(&tenant);
        self.drafts.remove(&tenant).inspect(|draft| self.postings -= draft.postings.len())
    }
}

pub fn start_indexing(world: &World, feed: &Feed) {
    let state = (world.clone(), feed.clone());
    world.tasks.supervise("the search index", state, |(world, feed)| index_loop(world, feed));
}

/// Gives each due tenant one block at a time, so that a long backlog delays no other.
async fn index_loop(world: World, feed: Feed) {
    let (unindexed, mut recent) = (&feed.fanout.unindexed, Recent::default());
    while mark_all_due(&world, unindexed).await.is_err() {
        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
    }
    loop {
        unindexed.wake.notified().await;
        let Inbox { entries, mut due, .. } = std::mem::take(&mut *unindexed.inbox.lock());
        due.extend(entries.into_iter().filter(|new| recent.add(new)).map(|new| new.tenant));
        for tenant in due {
            match add_block(&world, &feed, tenant, recent.take(tenant)).await {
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

/// Adds the tenant's next block, if it has the entries for half of one. Returns whether it left a
/// backlog.
async fn add_block(
    world: &World,
    feed: &Feed,
    key: TenantKey,
    recent: Option<Draft>,
) -> Result<bool, CommitError> {
    let Some(tenant) = world.store.tenants(TenantKey(key.0 - 1), 1).await?.pop() else {
        return Ok(false);
    };
    let newest = world.store.search_blocks(&tenant, Position::END, 1).await?.pop();
    let mut draft = Draft::after(newest.map_or(Position::START, |newest| newest.last));
    let must_read = |draft: &Draft| recent.as_ref().is_none_or(|recent| !draft.reaches(recent));
    let mut more = must_read(&draft);
    while more && draft.weight < 2 * BLOCK_WEIGHT {
        let page = feed.read(&tenant, &[Stream::Tenant], draft.block.last, READ_ENTRIES).await?;
        page.entries.iter().for_each(|entry| draft.push(entry));
        more = page.more && must_read(&draft);
    }
    if let Some(recent) = recent {
        draft.append(recent);
    }
    if draft.weight >= BLOCK_WEIGHT / 2 {
        world.commit(&tenant, Write::AddSearchBlock(draft.finish()), None).await?;
    }
    Ok(more)
}
