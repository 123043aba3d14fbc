//! A tail, taken one event at a time.

use std::collections::VecDeque;

use throughline_platform::budget::{Pool, Share};
use throughline_protocol::{EventType, Position, RunStatus};
use throughline_store::{Entry, HeldEvent};

use crate::{Feed, Selection, Tail, TailError};

pub struct EventTail {
    pub(crate) tail: Tail,
    /// A cursor can point into the middle of an entry.
    after: Position,
    /// What is left of the tail's next entry, which ends at `entry_end`.
    unread: VecDeque<HeldEvent>,
    entry_end: Position,
    next_position: Option<Position>,
}

impl Feed {
    /// Every event of the selection above `after`, whoever may see it.
    pub fn events(&self, selection: &Selection, after: Position) -> EventTail {
        let tail = self.tail(&selection.feed, selection.streams.clone(), after);
        EventTail { tail, after, unread: VecDeque::new(), entry_end: after, next_position: None }
    }
}

impl EventTail {
    /// See [`Tail::metered`].
    pub fn metered(self, pool: &Pool, share: Share) -> Self {
        Self { tail: self.tail.metered(pool, share), ..self }
    }

    /// The next event, left in place, or nothing if the reader has caught up or waits for room.
    pub async fn peek(&mut self) -> Result<Option<&HeldEvent>, TailError> {
        while self.unread.is_empty() {
            // A burst's worth of room is not kept.
            self.unread.shrink_to(16);
            let Some(entry) = self.tail.peek().await? else { break };
            let events = HeldEvent::all_of(&entry);
            self.unread.extend(events.filter(|event| event.position() > self.after));
            self.entry_end = entry.position;
            self.update_next_position();
        }
        if self.unread.is_empty() {
            self.next_position = None;
        }
        Ok(self.unread.front())
    }

    /// Of the next event, if that has been read already.
    pub(crate) fn next_position(&self) -> Option<Position> {
        self.next_position
    }

    /// The position of the entry at hand, if any of its events are left.
    pub(crate) fn current_entry(&self) -> Option<Position> {
        self.unread.front().map(|_| self.entry_end)
    }

    /// How many events are left of the entry at hand.
    pub(crate) fn left_in_entry(&self) -> usize {
        self.unread.len()
    }

    /// Passes the event that [`EventTail::peek`] gave.
    pub fn advance(&mut self) -> Option<HeldEvent> {
        let held = self.unread.pop_front()?;
        self.after = held.position();
        self.update_next_position();
        Some(held)
    }

    /// Lets go of the entry at hand, for a reader that is about to wait. It keeps its place.
    pub(crate) fn release(&mut self) {
        self.unread.clear();
        self.unread.shrink_to(16);
    }

    /// Takes the event that [`EventTail::peek`] would give.
    pub async fn ready(&mut self) -> Result<Option<HeldEvent>, TailError> {
        self.peek().await?;
        Ok(self.advance())
    }

    /// Changes whenever events are read from the feed, which may then be of any age.
    pub fn batch(&self) -> u64 {
        self.tail.batches()
    }

    /// Whether the next event has yet to be read from the feed.
    pub(crate) fn is_drained(&self) -> bool {
        self.tail.is_drained()
    }

    /// Waits until there may be an event.
    pub async fn readable(&self) {
        self.tail.readable().await;
    }

    fn update_next_position(&mut self) {
        self.next_position = self.unread.front().map(HeldEvent::position);
        if self.unread.is_empty() {
            self.tail.advance(self.entry_end);
        }
    }
}

/// If the entry ends its run: how, and the payload of the terminal event.
pub fn terminal_event(entry: &Entry) -> Option<(RunStatus, &str)> {
    let line = entry.lines.last_event()?;
    Some((EventType::parse(line.kind)?.terminal_status()?, line.payload))
}
