//! Reads events by their ids.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use throughline_protocol::EventId;
use throughline_store::{OwnedEvent, StoreError};

use crate::{Feed, Selection};

pub struct Lookup<'a> {
    feed: &'a Feed,
    selection: Selection,
    wanted: BTreeSet<EventId>,
    /// How many entries the next read takes.
    limit: usize,
    found: VecDeque<OwnedEvent>,
}

impl Feed {
    /// Yields those of `wanted` that the selection still holds, in order. The caller must check
    /// visibility.
    pub fn look_up(&self, selection: Selection, wanted: BTreeSet<EventId>) -> Lookup<'_> {
        Lookup { feed: self, selection, limit: wanted.len(), wanted, found: VecDeque::new() }
    }
}

impl Lookup<'_> {
    pub async fn next(&mut self) -> Result<Option<OwnedEvent>, StoreError> {
        let Self { feed, selection, wanted, limit, found } = self;
        while let Some(first) = wanted.first().filter(|_| found.is_empty()) {
            let after = first.position.previous();
            let page = feed.read(&selection.feed, &selection.streams, after, *limit).await?;
            let Some(end) = page.entries.last().map(|last| last.position) else { break };
            for entry in page.entries.into_iter().map(Arc::new) {
                let events = OwnedEvent::all_of(&entry);
                found.extend(events.filter(|held| wanted.contains(&held.get().id())));
            }
            // Events that lie close together share a read. Reads shrink where they lie far apart.
            let settled = wanted.extract_if(.., |id| id.position <= end).count();
            *limit = wanted.len().min(2 * settled);
        }
        Ok(found.pop_front())
    }
}
