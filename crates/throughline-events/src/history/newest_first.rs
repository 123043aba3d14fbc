//! Pages through history newest first, for the console. Programs read forwards, where no event can
//! be missed.

use std::sync::Arc;

use throughline_protocol::Position;
use throughline_store::{Event, OwnedEvent, StoreError, Stream};

use super::History;

/// How many entries a page looks through for each event that it may hold.
const ENTRIES_PER_EVENT: usize = 2;

impl History<'_> {
    /// Passes up to `limit` events below `before` to `emit`, newest first, and returns the next
    /// page's `before` if there may be more. Events that the viewer may not see can leave a page
    /// short.
    pub async fn recent(
        &mut self,
        before: Position,
        limit: usize,
        mut emit: impl FnMut(Event),
    ) -> Result<Option<Position>, StoreError> {
        let (store, feed) = (&self.world.store, &self.selection.feed);
        let max_entries = limit.saturating_mul(ENTRIES_PER_EVENT);
        let mut positions = Vec::new();
        for stream in &self.selection.streams {
            positions.extend(store.positions_before(feed, *stream, before, max_entries).await?);
        }
        positions.sort_unstable_by(|one, other| other.cmp(one));
        positions.truncate(max_entries);
        let next_cursor = positions.last().copied().filter(|_| positions.len() == max_entries);
        // `before` can lie inside an entry, whose own position is that of its last event.
        let around = self.feed.read(feed, &self.selection.streams, before.previous(), 1).await?;
        positions.splice(..0, around.entries.into_iter().map(|entry| entry.position));

        let (mut count, mut lowest) = (0, before);
        for position in positions {
            let page = self.feed.read(feed, &[Stream::Tenant], position.previous(), 1).await?;
            let entry = page.entries.into_iter().find(|entry| entry.position == position);
            // This entry has been pruned, and so has every older one.
            let Some(entry) = entry.map(Arc::new) else { return Ok(None) };
            for owned in Vec::from_iter(OwnedEvent::all_of(&entry)).iter().rev() {
                let event = owned.get();
                if event.position() < before && self.viewer.sees(feed, &event).await? {
                    if count == limit {
                        return Ok(Some(lowest));
                    }
                    (count, lowest) = (count + 1, event.position());
                    emit(event);
                }
            }
        }
        Ok(next_cursor.map(|last_entry| last_entry.min(lowest)))
    }
}
