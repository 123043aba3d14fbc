//! Reads one entity's events by `seq`, their sequence number from 0. A reader gets every number in
//! order, or an error that says which ones retention has pruned.

use std::sync::Arc;

use throughline_platform::World;
use throughline_platform::budget::Share;
use throughline_protocol::Position;
use throughline_store::{Entity, OwnedEvent, Store, StoreError, Stream, Tenant};

use crate::{EventTail, Feed, Selection, TailError};

/// A batch ends at either limit, though it always has room for one event.
const BATCH_EVENTS: usize = 64;
const BATCH_BYTES: usize = 64 << 10;

/// An entity, with the tenant whose log holds its events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub feed: Tenant,
    pub entity: Entity,
}

#[derive(Debug, thiserror::Error)]
pub enum SeqError {
    #[error("the events from seq {missing_from} to before {resumes_at} are no longer retained")]
    Gap { missing_from: i64, resumes_at: i64 },
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Follows a source's events. The caller must check visibility.
pub struct SeqReader {
    store: Arc<dyn Store>,
    source: Source,
    events: EventTail,
    /// Read from `events`, and not yet consumed.
    ahead: Vec<OwnedEvent>,
    next_seq: i64,
    /// The source has had at least this many events. A reader that reaches the end sooner has a
    /// gap.
    known_events: i64,
}

impl SeqReader {
    /// Starts at `from_seq` or at the source's end, whichever comes first. Also returns that end,
    /// which is the number of the first event that is yet to come.
    pub async fn open(
        world: &World,
        feed: &Feed,
        source: &Source,
        from_seq: i64,
        share: Share,
    ) -> Result<(Self, i64), StoreError> {
        // In this order, every event from `end` on lies above `head`.
        let head = feed.end(&source.feed).await?;
        let end = world.store.next_seq(&source.feed, source.entity.key).await?;
        let after =
            if from_seq < end { cursor_for(feed, source, from_seq, head).await? } else { head };
        let events = feed.events(&Selection::of(&source.feed, Some(&source.entity)), after);
        let events = events.metered(&world.budget.responses, share);
        let reader = Self {
            store: Arc::clone(&world.store),
            source: source.clone(),
            events,
            ahead: Vec::new(),
            next_seq: from_seq.min(end),
            known_events: end,
        };
        Ok((reader, end))
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn next_seq(&self) -> i64 {
        self.next_seq
    }

    /// The next events, without consuming them. Empty if the reader has caught up or waits for a
    /// permit. A permit covers the events until the next call.
    pub async fn peek(&mut self) -> Result<Vec<OwnedEvent>, SeqError> {
        self.read_ahead().await?;
        if self.ahead.is_empty() && self.events.tail.is_waiting() {
            return Ok(Vec::new());
        }
        let resumes_at = self.ahead.first().map_or(self.known_events, seq_of);
        if resumes_at > self.next_seq {
            return Err(SeqError::Gap { missing_from: self.next_seq, resumes_at });
        }
        let numbered = self.ahead.iter().zip(self.next_seq..);
        let contiguous = numbered.take_while(|(event, seq)| seq_of(event) == *seq);
        Ok(contiguous.map(|(event, _)| event.clone()).collect())
    }

    /// Consumes events that [`SeqReader::peek`] returned.
    pub fn advance(&mut self, passed: &[OwnedEvent]) {
        self.next_seq = passed.last().map_or(self.next_seq, |event| seq_of(event) + 1);
        self.ahead.retain(|event| seq_of(event) >= self.next_seq);
    }

    /// Waits until [`SeqReader::peek`] may have something.
    pub async fn readable(&self) {
        let expects_none = self.next_seq >= self.known_events || self.events.tail.is_waiting();
        match self.ahead.is_empty() && expects_none {
            true => self.events.readable().await,
            false => tokio::task::yield_now().await,
        }
    }

    async fn read_ahead(&mut self) -> Result<(), StoreError> {
        let size = |event: &OwnedEvent| event.get().record.payload.len();
        let mut bytes: usize = self.ahead.iter().map(size).sum();
        while self.ahead.len() < BATCH_EVENTS && bytes < BATCH_BYTES {
            // Moving to the next entry would release the permit that covers this one.
            if !self.ahead.is_empty()
                && self.events.tail.has_permit()
                && self.events.left_in_entry() == 0
            {
                break;
            }
            match self.events.ready().await {
                Ok(Some(event)) if seq_of(&event) < self.next_seq => {}
                Ok(Some(event)) => {
                    bytes += size(&event);
                    self.ahead.push(event);
                }
                Ok(None) => break,
                // Refresh the count, so that `peek` finds the gap even if no event is left.
                Err(TailError::Overtaken) => {
                    let Source { feed, entity } = &self.source;
                    self.known_events = self.store.next_seq(feed, entity.key).await?;
                }
                Err(TailError::Store(error)) => return Err(error),
            }
        }
        Ok(())
    }
}

fn seq_of(event: &OwnedEvent) -> i64 {
    event.get().source_seq()
}

/// A cursor close below the event `seq`, and no higher than `head`. Numbers rise with positions, so
/// this is a binary search. It looks at the oldest entry first, which settles a replay from there
/// or from before it in one read.
async fn cursor_for(
    feed: &Feed,
    source: &Source,
    seq: i64,
    head: Position,
) -> Result<Position, StoreError> {
    let streams = [Stream::Source(source.entity.key)];
    // Retention never overtakes a cursor at `Position::START`, so the search starts above it.
    let (mut low, mut high) = (Position(1), head);
    let mut probe = low;
    while low < high {
        let page = feed.read(&source.feed, &streams, probe, 1).await?;
        match page.entries.first().filter(|entry| entry.source_seq <= seq) {
            None => high = probe,
            Some(entry) if entry.source_seq + i64::from(entry.records.events()) <= seq => {
                low = entry.position;
            }
            Some(_) => return Ok(probe),
        }
        probe = Position(low.0.midpoint(high.0));
    }
    Ok(low.min(head))
}
