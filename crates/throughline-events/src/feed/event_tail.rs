//! A [`Tail`] that yields single events instead of whole log entries.

use std::collections::VecDeque;

use throughline_platform::budget::{Pool, Share};
use throughline_protocol::{EventType, Position, RunStatus};
use throughline_store::{Entry, OwnedEvent};

use crate::{Feed, Selection, Tail, TailError};

pub struct EventTail {
    pub(crate) tail: Tail,
    /// The position of the last consumed event, which can lie in the middle of an entry.
    after: Position,
    /// The unconsumed events of the current entry, which ends at `entry_end`.
    unread: VecDeque<OwnedEvent>,
    entry_end: Position,
    /// The position of the next event, if it has been read already.
    pub(crate) next_position: Option<Position>,
}

impl Feed {
    /// Yields every event of the selection above `after`. The caller must check visibility.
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

    /// The next event, without consuming it. `None` if the reader has caught up or waits for a
    /// permit.
    pub async fn peek(&mut self) -> Result<Option<&OwnedEvent>, TailError> {
        while self.unread.is_empty() {
            // Do not keep the capacity that one large entry needed.
            self.unread.shrink_to(16);
            let Some(entry) = self.tail.peek().await? else { break };
            let events = OwnedEvent::all_of(&entry);
            self.unread.extend(events.filter(|event| event.position() > self.after));
            self.entry_end = entry.position;
            self.update_next_position();
        }
        if self.unread.is_empty() {
            self.next_position = None;
        }
        Ok(self.unread.front())
    }

    /// The position of the current entry, if it has unconsumed events.
    pub(crate) fn current_entry(&self) -> Option<Position> {
        self.unread.front().map(|_| self.entry_end)
    }

    /// How many events of the current entry are unconsumed.
    pub(crate) fn left_in_entry(&self) -> usize {
        self.unread.len()
    }

    /// Consumes the event that [`EventTail::peek`] returned.
    pub fn advance(&mut self) -> Option<OwnedEvent> {
        let event = self.unread.pop_front()?;
        self.after = event.position();
        self.update_next_position();
        Some(event)
    }

    /// Frees the current entry before a wait. The cursor stays, and the entry is fetched again.
    pub(crate) fn release(&mut self) {
        self.unread.clear();
        self.unread.shrink_to(16);
    }

    /// Returns and consumes the next event, if one is available now.
    pub async fn ready(&mut self) -> Result<Option<OwnedEvent>, TailError> {
        self.peek().await?;
        Ok(self.advance())
    }

    /// A counter that changes whenever a new batch is fetched. A caller that caches permissions
    /// refreshes them when it does.
    pub fn batch(&self) -> u64 {
        self.tail.batches
    }

    /// Waits until there may be an event.
    pub async fn readable(&self) {
        self.tail.readable().await;
    }

    fn update_next_position(&mut self) {
        self.next_position = self.unread.front().map(OwnedEvent::position);
        if self.unread.is_empty() {
            self.tail.advance(self.entry_end);
        }
    }
}

/// If the entry ends its run: how, and the payload of the terminal event.
pub fn terminal_event(entry: &Entry) -> Option<(RunStatus, &str)> {
    let record = entry.records.last_event()?;
    Some((EventType::parse(record.kind)?.terminal_status()?, record.payload))
}
