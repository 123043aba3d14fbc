//! A count of the events above a subscription's cursor, kept in segments of the feed.
//!
//! The cursor and the feed's end both move. Only the segment that the cursor is in and the events
//! that are new need to be read again.

use std::collections::VecDeque;

use throughline_protocol::Position;
use throughline_store::StoreError;

use crate::feed::PAGE_ENTRIES;
use crate::webhooks::matcher::GapCounter;
use crate::{Feed, Selection};

/// How many events one segment takes to read. A large event weighs as several.
const SEGMENT_WEIGHT: usize = 1024;
const BYTES_PER_WEIGHT: usize = 4096;

/// The last of these grows without limit, and is counted again when the cursor reaches it.
const MAX_SEGMENTS: usize = 1024;

/// The part of the feed from the previous segment's end through `end`.
#[derive(Clone, Copy, Default)]
struct Segment {
    end: Position,
    weight: usize,
    events: u64,
    oldest: Option<Position>,
}

/// Reads a subscription's part of the feed, and picks out its events.
pub(super) struct Scanner {
    pub feed: Feed,
    pub selection: Selection,
    pub counter: GapCounter,
}

impl Scanner {
    /// The segment that starts above `after`, and whether it reaches `until` or the feed's end.
    async fn scan(
        &mut self,
        after: Position,
        until: Position,
    ) -> Result<(Segment, bool), StoreError> {
        let Selection { feed: tenant, streams } = &self.selection;
        let mut segment = Segment { end: after, ..Segment::default() };
        loop {
            let page = self.feed.read(tenant, streams, segment.end, PAGE_ENTRIES).await?;
            for entry in &page.entries {
                if entry.position > until || segment.weight >= SEGMENT_WEIGHT {
                    return Ok((segment, entry.position > until));
                }
                for event in entry.events().filter(|event| event.position() > after) {
                    if self.counter.is_owed(&event).await? {
                        segment.events += 1;
                        segment.oldest.get_or_insert(event.position());
                    }
                }
                segment.end = entry.position;
                segment.weight += entry.records.events().max(1) as usize
                    + entry.records.bytes() / BYTES_PER_WEIGHT;
            }
            let is_complete = !page.more || segment.end >= until;
            if is_complete || segment.weight >= SEGMENT_WEIGHT {
                return Ok((segment, is_complete));
            }
        }
    }
}

/// Every method is cancel-safe.
#[derive(Default)]
pub(super) struct Tally {
    start: Position,
    segments: VecDeque<Segment>,
}

impl Tally {
    pub fn events(&self) -> u64 {
        self.segments.iter().map(|segment| segment.events).sum()
    }

    pub fn oldest(&self) -> Option<Position> {
        self.segments.iter().find_map(|segment| segment.oldest)
    }

    /// Takes the events through `start` out of the count.
    pub async fn start_above(
        &mut self,
        start: Position,
        scanner: &mut Scanner,
    ) -> Result<(), StoreError> {
        self.start = self.start.max(start);
        while self.segments.front().is_some_and(|first| first.end <= self.start) {
            self.segments.pop_front();
        }
        if let Some(first) = self.segments.front_mut()
            && first.oldest.is_some_and(|oldest| oldest <= self.start)
        {
            match scanner.scan(self.start, first.end).await? {
                (rest, true) => *first = Segment { end: first.end, ..rest },
                (part, false) => self.segments = [part].into(),
            }
        }
        Ok(())
    }

    /// Counts one segment more. Returns whether the count has reached the feed's end.
    pub async fn extend(&mut self, scanner: &mut Scanner) -> Result<bool, StoreError> {
        let end = self.segments.back().map_or(self.start, |last| last.end);
        let (next, is_complete) = scanner.scan(end, Position::END).await?;
        let is_full = self.segments.len() >= MAX_SEGMENTS;
        match self.segments.back_mut() {
            Some(last) if is_full || last.weight + next.weight <= SEGMENT_WEIGHT => {
                *last = Segment {
                    end: next.end,
                    weight: last.weight + next.weight,
                    events: last.events + next.events,
                    oldest: last.oldest.or(next.oldest),
                };
            }
            _ if next.weight == 0 => {}
            _ => self.segments.push_back(next),
        }
        Ok(is_complete)
    }
}
