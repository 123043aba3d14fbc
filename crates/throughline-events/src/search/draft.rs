//! A block that is being put together.

use throughline_protocol::{Position, Timestamp};
use throughline_store::{Entry, NewSearchBlock, SearchBlock};

use super::postings;
use super::terms::{Term, add_terms};

/// The [`weight`] at which a block is due, which is about a thousand events of 1 KB. Larger blocks
/// would leave every search more to read that has none yet, and smaller ones more to look through.
pub(super) const BLOCK_WEIGHT: usize = 5 << 20;

/// What it costs to read an entry, in bytes.
pub(super) fn weight(entry: &Entry) -> usize {
    4096 + entry.records.bytes()
}

pub(super) struct Draft {
    pub block: SearchBlock,
    pub weight: usize,
    pub postings: Vec<(Term, Position)>,
}

impl Draft {
    pub fn after(after: Position) -> Self {
        let (earliest, latest) = (Timestamp::MAX, Timestamp::default());
        let block = SearchBlock { after, last: after, earliest, latest };
        Self { block, weight: 0, postings: Vec::new() }
    }

    /// The entry must be the next of its tenant's feed.
    pub fn push(&mut self, entry: &Entry) {
        add_terms(entry, |term| self.postings.push((term, entry.position)));
        self.extend_to(entry.position, entry.time, entry.time);
        self.weight += weight(entry);
    }

    /// Whether `next` could be appended without leaving out an entry.
    pub fn reaches(&self, next: &Self) -> bool {
        next.block.after <= self.block.last
    }

    /// Adds what `next` has above this draft's end, if this one reaches it.
    pub fn append(&mut self, next: Self) {
        let end = self.block.last;
        if self.reaches(&next) && end < next.block.last {
            self.postings.extend(next.postings.into_iter().filter(|(_, at)| *at > end));
            self.extend_to(next.block.last, next.block.earliest, next.block.latest);
            self.weight += next.weight;
        }
    }

    fn extend_to(&mut self, last: Position, earliest: Timestamp, latest: Timestamp) {
        let block = &mut self.block;
        (block.last, block.earliest, block.latest) =
            (last, block.earliest.min(earliest), block.latest.max(latest));
    }

    pub fn finish(self) -> NewSearchBlock {
        let buckets = postings::encode(self.postings, self.block.last);
        NewSearchBlock { block: self.block, buckets }
    }
}
