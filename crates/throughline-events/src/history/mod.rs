//! Pages through past events. A cursor either resumes exactly, or is refused as gone.

mod start;

use futures_util::future::join;
use throughline_json::excerpt;
use throughline_platform::World;
use throughline_platform::budget::{Permit, SMALL_RESPONSE_BYTES, Share};
use throughline_protocol::{EventId, Position};
use throughline_store::{OwnedEvent, StoreError};

pub use self::start::start_cursor;
use crate::{EventTail, Feed, Selection, TailError, Viewer};

/// A page ends early past this many bytes of payloads, and then has a cursor like any other.
const PAGE_BYTES: usize = 4 << 20;

/// The most entries in one read. A page takes several, so that reading and emitting overlap.
const READ_ENTRIES: usize = 256;

/// A selection of the feed, as one viewer sees it.
pub struct History<'a> {
    pub world: &'a World,
    pub feed: &'a Feed,
    pub viewer: &'a mut Viewer,
    pub selection: &'a Selection,
}

#[derive(Clone, Copy, Debug)]
pub struct Range<'a> {
    /// An event's id, exclusive, or a [`start_cursor`].
    pub since: Option<&'a str>,
    /// An event's id, inclusive, or a [`start_cursor`].
    pub until: Option<&'a str>,
}

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    /// The cursor is pruned, hidden or unknown; the three cannot be told apart.
    #[error("`{cursor}` is not among the retained events")]
    Gone { cursor: String, oldest: Option<EventId> },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl History<'_> {
    /// Passes up to `limit` events to `emit`, and returns the cursor of the next page if there are
    /// more. If the memory budget cannot cover a longer page, it ends early with a cursor.
    pub async fn page(
        &mut self,
        range: Range<'_>,
        limit: usize,
        mut emit: impl FnMut(OwnedEvent),
    ) -> Result<Option<EventId>, HistoryError> {
        let after = match range.since {
            Some(cursor) => self.resume_point(cursor).await?,
            None => Position::START,
        };
        let until = match range.until {
            Some(cursor) => self.position_of(cursor).await?,
            None => Position::END,
        };
        let mut events = self.feed.events(self.selection, after);
        let (mut count, mut bytes, mut last) = (0, 0, None);
        let (mut taken, mut permit) = (Vec::new(), None::<Permit>);
        let (pool, share) =
            (&self.world.budget.responses, Share::named(self.selection.feed.key, "history"));
        let cursor = loop {
            // Read enough to fill the page, and one more to learn whether it is the last.
            events.tail.set_scan_size((limit - count).saturating_add(1).clamp(32, READ_ENTRIES));
            let must_read = events.tail.is_drained();
            if must_read && bytes > SMALL_RESPONSE_BYTES {
                drop(permit.take());
                permit = pool.try_take(share, bytes);
                if permit.is_none() {
                    break last;
                }
            }
            let next = self.next_visible(&mut events, until);
            let next = match must_read {
                true => join(next, async { taken.drain(..).for_each(&mut emit) }).await.0,
                false => next.await,
            };
            let owned = match next {
                Ok(Some(owned)) => owned,
                Ok(None) => break None,
                Err(TailError::Store(error)) => return Err(error.into()),
                // The page so far has no gap. The request for the next page will report this one.
                Err(TailError::Overtaken) if last.is_some() => break last,
                Err(TailError::Overtaken) => match range.since {
                    Some(cursor) => return Err(self.gone(cursor).await),
                    None => continue,
                },
            };
            if count >= limit || bytes >= PAGE_BYTES {
                break last;
            }
            let event = owned.get();
            (count, last) = (count + 1, Some(event.id()));
            bytes += event.record.payload.len();
            taken.push(owned);
        };
        taken.into_iter().for_each(emit);
        Ok(cursor)
    }

    /// The position after which a reader who has seen the event `cursor` resumes. The newest pruned
    /// event is accepted too, since nothing after it is missing. Otherwise readers of a quiet
    /// source would lose their cursors.
    pub async fn resume_point(&mut self, cursor: &str) -> Result<Position, HistoryError> {
        let found = self.position_of(cursor).await;
        if let (Err(HistoryError::Gone { .. }), Some(id)) = (&found, EventId::parse(cursor))
            && self.newest_pruned().await? == Some(id)
        {
            return Ok(id.position);
        }
        found
    }

    async fn newest_pruned(&self) -> Result<Option<EventId>, StoreError> {
        let Selection { feed, streams } = self.selection;
        Ok(self.world.store.read(feed, streams, Position::END, 0).await?.pruned)
    }

    /// Accepts any retained event that the viewer may see, whichever entity it came from, and a
    /// stream's start unless a later event of the selection is pruned.
    async fn position_of(&mut self, cursor: &str) -> Result<Position, HistoryError> {
        let feed = &self.selection.feed;
        if let Some(position) = start::position_of(self.world, feed, cursor)
            && self.newest_pruned().await?.is_none_or(|pruned| pruned.position <= position)
        {
            return Ok(position);
        }
        if let Some(id) = EventId::parse(cursor)
            && let Some(owned) = self.feed.event(feed, id).await?
            && self.viewer.sees(feed, &owned.get()).await?
        {
            return Ok(id.position);
        }
        Err(self.gone(cursor).await)
    }

    async fn gone(&mut self, cursor: &str) -> HistoryError {
        let mut events = self.feed.events(self.selection, Position::START);
        events.tail.set_scan_size(32);
        loop {
            match self.next_visible(&mut events, Position::END).await {
                Ok(owned) => {
                    let oldest = owned.map(|owned| owned.get().id());
                    return HistoryError::Gone { cursor: excerpt(cursor), oldest };
                }
                Err(TailError::Store(error)) => return error.into(),
                Err(TailError::Overtaken) => {}
            }
        }
    }

    async fn next_visible(
        &mut self,
        events: &mut EventTail,
        until: Position,
    ) -> Result<Option<OwnedEvent>, TailError> {
        while let Some(owned) = events.ready().await? {
            if owned.position() > until {
                break;
            }
            if self.viewer.sees(&self.selection.feed, &owned.get()).await? {
                return Ok(Some(owned));
            }
        }
        Ok(None)
    }
}
