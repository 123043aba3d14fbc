//! Finds events, newest first.
//!
//! The index has a block for each thousand or so of a tenant's entries, which lists their positions
//! by [term](terms). A search reads the few entries that have no block yet, and then only those that
//! the blocks list. It tests each event that it reads, so the index decides only what is skipped.
//!
//! A search does a bounded amount of work. If it stops short of the oldest event, it says where to
//! go on.

mod draft;
mod indexer;
mod postings;
mod terms;

use std::collections::BTreeMap;

use throughline_protocol::{Position, Timestamp};
use throughline_store::{Entry, Event, PAGE_BYTES, SearchBlock, StoreError, Stream};

use self::draft::{BLOCK_WEIGHT, weight};
pub(crate) use self::indexer::Unindexed;
pub use self::indexer::start_indexing;
use self::terms::Term;
pub use self::terms::{Condition, subject_of};
use crate::history::History;

/// One search reads no more entries than these weigh, and looks through no more blocks than these.
const MAX_WEIGHT: usize = 10 * BLOCK_WEIGHT;
const MAX_BLOCKS: usize = 8192;

/// Reads start small, since most searches fill their page at once, and double up to these.
const FIRST_READ: usize = 32;
const MAX_ENTRIES_AT_ONCE: usize = 512;
const MAX_BLOCKS_AT_ONCE: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Criteria {
    /// An event must meet one condition of each list. Those that fewest events meet come first.
    pub all_of: Vec<Vec<Condition>>,
    /// Both bounds are inclusive.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl Criteria {
    fn overlaps(&self, earliest: Timestamp, latest: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= latest)
            && self.until.is_none_or(|until| earliest <= until)
    }
}

impl History<'_> {
    /// Offers the matching events at or below `through` to `take`, until it returns false because
    /// it has no room. Returns the next page's `through`, unless no more events match.
    pub async fn search(
        &mut self,
        mut criteria: Criteria,
        through: Position,
        take: impl FnMut(Event) -> bool,
    ) -> Result<Option<Position>, StoreError> {
        let streams = &self.selection.streams;
        if *streams != [Stream::Tenant] || criteria.all_of.is_empty() {
            criteria.all_of.push(streams.iter().copied().map(Condition::In).collect());
        }
        // No entry at or below this position is as late as `since`.
        let floor = criteria.since.map_or(Position::START, Position::floor_at);
        let (history, weight, read_size) = (self, 0, FIRST_READ);
        match (Search { history, criteria, floor, through, take, weight, read_size }).run().await {
            Ok(()) => Ok(None),
            Err(Stop::At(position)) => Ok(Some(position)),
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

enum Stop {
    /// Every event above this position has been dealt with.
    At(Position),
    Failed(StoreError),
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        Self::Failed(error)
    }
}

struct Search<'a, 'h, F> {
    history: &'a mut History<'h>,
    criteria: Criteria,
    floor: Position,
    through: Position,
    take: F,
    /// Of the entries read so far.
    weight: usize,
    read_size: usize,
}

/// Where in the index to find the entries that may meet one of a list of conditions.
struct Lookup {
    terms: Vec<Term>,
    buckets: Vec<u32>,
    /// The entries that ids point to.
    entries: Vec<Position>,
}

impl<F: FnMut(Event) -> bool> Search<'_, '_, F> {
    async fn run(&mut self) -> Result<(), Stop> {
        let (store, feed) = (&self.history.world.store, &self.history.selection.feed);
        let top = self.entry_holding(self.through).await?;
        let mut blocks = store.search_blocks(feed, top, 1).await?;
        let indexed = blocks.first().map_or(Position::START, |block| block.last);
        let scanned = self.scan(indexed.max(self.floor), top).await;
        if self.weight > BLOCK_WEIGHT {
            self.history.feed.fanout.unindexed.mark_due(feed.key);
        }
        scanned?;

        let (lookups, mut count) = (self.lookups().await?, 0);
        while let Some(oldest) = blocks.last().map(|block| block.after) {
            count += blocks.len();
            blocks.retain(|block| self.criteria.overlaps(block.earliest, block.latest));
            let mut listed = self.listed(&blocks, &lookups).await?;
            listed.retain(|position| self.floor < *position && *position <= top);
            self.examine(&listed).await?;
            if oldest <= self.floor {
                break;
            } else if count >= MAX_BLOCKS {
                return Err(Stop::At(oldest));
            }
            blocks = store.search_blocks(feed, oldest, MAX_BLOCKS_AT_ONCE.min(8 * count)).await?;
        }
        Ok(())
    }

    /// An entry has the position of its last event, so an event's entry may lie above it.
    async fn entry_holding(&self, event: Position) -> Result<Position, StoreError> {
        if event == Position::END {
            return Ok(event);
        }
        let History { feed, selection, .. } = *self.history;
        let page = feed.read(&selection.feed, &[Stream::Tenant], event.previous(), 1).await?;
        let entry = page.entries.first().filter(|entry| entry.preceding_position() < event);
        Ok(entry.map_or(event, |entry| entry.position))
    }

    /// Examines every entry above `after`, from `top` down.
    async fn scan(&mut self, after: Position, mut top: Position) -> Result<(), Stop> {
        let History { world, selection, .. } = *self.history;
        let stream = if let [only] = selection.streams[..] { only } else { Stream::Tenant };
        while after < top {
            let limit = self.read_size;
            let found =
                world.store.positions_between(&selection.feed, stream, after, top, limit).await?;
            self.examine(&found).await?;
            top = found.get(limit - 1).map_or(after, |lowest| lowest.previous());
        }
        Ok(())
    }

    async fn lookups(&self) -> Result<Vec<Lookup>, StoreError> {
        let mut lookups = Vec::new();
        for any_of in &self.criteria.all_of {
            let mut entries = Vec::new();
            for condition in any_of {
                if let Condition::Id(id) = condition {
                    entries.push(self.entry_holding(id.position).await?);
                }
            }
            let terms = sorted(any_of.iter().flat_map(Condition::terms).collect());
            let buckets = sorted(terms.iter().map(|term| term.bucket()).collect());
            lookups.push(Lookup { terms, buckets, entries });
        }
        Ok(lookups)
    }

    /// The entries of these blocks that every lookup lists, highest first. Each lookup reads only
    /// the blocks in which the earlier ones have left something.
    async fn listed(
        &self,
        blocks: &[SearchBlock],
        lookups: &[Lookup],
    ) -> Result<Vec<Position>, StoreError> {
        let History { world, selection, .. } = *self.history;
        let mut blocks = BTreeMap::from_iter(blocks.iter().map(|block| (block.after, block.last)));
        let mut listed = None::<Vec<Position>>;
        for Lookup { terms, buckets, entries } in lookups {
            if blocks.is_empty() {
                break;
            }
            let keys = Vec::from_iter(blocks.keys().rev().copied());
            let mut found = Vec::new();
            for (key, bucket) in world.store.search_buckets(&selection.feed, &keys, buckets).await?
            {
                let last = blocks.get(&key);
                last.and_then(|last| postings::decode(&bucket, terms, *last, &mut found))
                    .ok_or_else(|| StoreError::Damaged("a block of the search index".to_owned()))?;
            }
            let is_covered =
                |at: &&Position| blocks.iter().any(|(after, last)| after < *at && *at <= last);
            found.extend(entries.iter().filter(is_covered));
            let mut found = sorted(found);
            if let Some(earlier) = &listed {
                let mut earlier = earlier.iter().peekable();
                found.retain(|position| {
                    while earlier.next_if(|other| *other < position).is_some() {}
                    earlier.peek() == Some(&position)
                });
            }
            blocks.retain(|after, last| {
                found.get(found.partition_point(|at| at <= after)).is_some_and(|at| at <= last)
            });
            listed = Some(found);
        }
        Ok(listed.into_iter().flatten().rev().collect())
    }

    /// Reads the entries at these descending positions, and offers their matching events.
    async fn examine(&mut self, mut positions: &[Position]) -> Result<(), Stop> {
        let History { feed, selection, .. } = *self.history;
        while let Some(next) = positions.first() {
            if self.weight >= MAX_WEIGHT {
                return Err(Stop::At(*next));
            }
            let wanted = &positions[..positions.len().min(self.read_size)];
            let entries = feed.entries_at(&selection.feed, wanted).await?;
            let bytes: usize = entries.iter().map(|entry| entry.records.bytes()).sum();
            let done = match entries.last().filter(|_| bytes >= PAGE_BYTES) {
                Some(last) => wanted.partition_point(|position| *position >= last.position),
                None => wanted.len(),
            };
            positions = &positions[done..];
            self.read_size = MAX_ENTRIES_AT_ONCE.min(2 * self.read_size);
            for entry in &entries {
                self.weight += weight(entry);
                self.offer(entry).await?;
            }
        }
        Ok(())
    }

    async fn offer(&mut self, entry: &Entry) -> Result<(), Stop> {
        let feed = &self.history.selection.feed;
        if !self.criteria.overlaps(entry.time, entry.time) {
            return Ok(());
        }
        let matches = |event: &Event| {
            let is_met = |any_of: &Vec<Condition>| any_of.iter().any(|one| one.holds(feed, event));
            event.position() <= self.through && self.criteria.all_of.iter().all(is_met)
        };
        let matching = Vec::from_iter(entry.events().filter(matches));
        for event in matching.into_iter().rev() {
            if self.history.viewer.sees(feed, &event).await? && !(self.take)(event) {
                return Err(Stop::At(event.position()));
            }
        }
        Ok(())
    }
}

/// A stable sort is the fastest for items that come in long ordered runs, as positions do.
fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items.dedup();
    items
}
