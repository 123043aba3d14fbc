//! A tail, taken one event at a time.

use std::collections::VecDeque;

use throughline_protocol::Position;
use throughline_store::HeldEvent;

use crate::{Feed, Selection, Tail, TailError};

pub struct Events {
    pub(crate) tail: Tail,
    /// A cursor can point into the middle of an entry.
    after: Position,
    unread: VecDeque<HeldEvent>,
}

impl Feed {
    /// Every event of the selection above `after`, whoever may see it.
    pub fn events(&self, selection: &Selection, after: Position) -> Events {
        let tail = self.tail(&selection.feed, selection.streams.clone(), after);
        Events { tail, after, unread: VecDeque::new() }
    }
}

impl Events {
    /// The next event, left in place, or nothing if the reader has caught up.
    pub async fn peek(&mut self) -> Result<Option<&HeldEvent>, TailError> {
        while self.unread.is_empty() {
            let entries = self.tail.ready().await?;
            if entries.is_empty() {
                // A burst's worth of room is not kept for a reader that waits.
                self.unread.shrink_to(4);
                break;
            }
            let events = entries.iter().flat_map(HeldEvent::all_of);
            self.unread.extend(events.filter(|event| event.position() > self.after));
        }
        Ok(self.unread.front())
    }

    /// Of the next event, if that has been read already.
    pub(crate) fn next_position(&self) -> Option<Position> {
        self.unread.front().map(HeldEvent::position)
    }

    /// Passes the event that [`Events::peek`] gave.
    pub fn advance(&mut self) -> Option<HeldEvent> {
        self.unread.pop_front()
    }

    /// Takes the next event, or nothing if the reader has caught up.
    pub async fn ready(&mut self) -> Result<Option<HeldEvent>, TailError> {
        self.peek().await?;
        Ok(self.advance())
    }

    /// Whether the next event has yet to be read from the feed, and so may be of any age.
    pub fn is_drained(&self) -> bool {
        self.unread.is_empty()
    }

    /// Waits until there may be an event.
    pub async fn stirred(&self) {
        match self.unread.is_empty() {
            true => self.tail.stirred().await,
            false => tokio::task::yield_now().await,
        }
    }
}
