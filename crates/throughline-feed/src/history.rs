//! Pages of past events. A cursor either resumes exactly or is refused as gone.

use std::ops::ControlFlow;

use throughline_protocol::{EventId, Position};
use throughline_store::{Event, Store, StoreError, Stream};

use crate::Viewer;

/// A page ends early past this many bytes of payloads, and then has a cursor like any other.
const PAGE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// An entity's name.
    pub source: Option<&'a str>,
    /// An event's id, exclusive.
    pub since: Option<&'a str>,
    /// An event's id, inclusive.
    pub until: Option<&'a str>,
    pub limit: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    /// The id names no event that this viewer can see.
    #[error("{id} is not among the retained events")]
    Gone { id: String, oldest: Option<EventId> },
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Passes each event of the page to `emit`, and returns the cursor of the next page if there is
/// a further event.
pub async fn page(
    store: &dyn Store,
    viewer: Viewer<'_>,
    query: Query<'_>,
    mut emit: impl FnMut(Event),
) -> Result<Option<EventId>, HistoryError> {
    let history = History { store, viewer, streams: viewer.streams(store, query.source).await? };
    let after = history.position_of(query.since).await?.unwrap_or(Position::START);
    let until = history.position_of(query.until).await?.unwrap_or(Position::END);
    let (mut count, mut bytes, mut last) = (0, 0, None);
    let visit = |event: Event| {
        if event.position() > until {
            return ControlFlow::Break(None);
        }
        if count >= query.limit || bytes >= PAGE_BYTES {
            return ControlFlow::Break(last);
        }
        (count, bytes, last) = (count + 1, bytes + event.line.payload.len(), Some(event.id()));
        emit(event);
        ControlFlow::Continue(())
    };
    Ok(history.scan(after, query.limit + 1, visit).await?.flatten())
}

struct History<'a> {
    store: &'a dyn Store,
    viewer: Viewer<'a>,
    streams: Vec<Stream>,
}

impl History<'_> {
    /// Visits the visible events above `after` until `visit` breaks. `wanted` is about how many
    /// it will take.
    async fn scan<T>(
        &self,
        after: Position,
        mut wanted: usize,
        mut visit: impl FnMut(Event) -> ControlFlow<T>,
    ) -> Result<Option<T>, StoreError> {
        let mut cursor = after;
        loop {
            let page =
                self.store.read(&self.viewer.0.tenant, &self.streams, cursor, wanted).await?;
            let events = page.entries.iter().flat_map(|entry| entry.events());
            let mut visible =
                events.filter(|event| event.position() > after && self.viewer.sees(event));
            if let ControlFlow::Break(found) = visible.try_for_each(&mut visit) {
                return Ok(Some(found));
            }
            match page.entries.last() {
                Some(last) if page.more => cursor = last.position,
                _ => return Ok(None),
            }
            wanted = wanted.max(256);
        }
    }

    /// A cursor is good for any of the viewer's queries, whichever entity its event came from.
    async fn position_of(&self, cursor: Option<&str>) -> Result<Option<Position>, HistoryError> {
        let Some(text) = cursor else { return Ok(None) };
        if let Some(id) = EventId::parse(text) {
            let just_before = Position(id.position.0 - 1);
            let page =
                self.store.read(&self.viewer.0.tenant, &[Stream::Tenant], just_before, 1).await?;
            let mut events = page.entries.iter().flat_map(|entry| entry.events());
            if events.any(|event| event.id() == id && self.viewer.sees(&event)) {
                return Ok(Some(id.position));
            }
        }
        let oldest = self.scan(Position::START, 1, |event| ControlFlow::Break(event.id())).await?;
        Err(HistoryError::Gone { id: throughline_protocol::json::excerpt(text), oldest })
    }
}
