//! Erases a run. Its events keep their positions in the feed as tombstones, so every cursor and
//! sequence number stays valid.

use throughline_protocol::{Position, RunId};

use crate::{Entry, Event, Record, Records};

/// The payload of an event whose run was erased.
pub const TOMBSTONE: &str = r#"{"erased":true}"#;

/// Deletes a run that has ended and is at `version`, with all data that belongs to it alone.
#[derive(Clone, Debug)]
pub struct Erasure {
    pub id: RunId,
    pub version: u32,
    /// The new text of each of its entries.
    pub(crate) tombstones: Vec<(Position, Records)>,
}

impl Erasure {
    /// `log` is the run's log at `version`, or the first page of it.
    pub fn of(id: RunId, version: u32, log: &[Entry]) -> Self {
        let mut erasure = Self { id, version, tombstones: Vec::new() };
        erasure.extend(log);
        erasure
    }

    /// Adds the next page of the run's log. Every page must be added.
    pub fn extend(&mut self, page: &[Entry]) {
        self.tombstones.extend(page.iter().map(|entry| {
            let events = entry.events().map(|event| Record { payload: TOMBSTONE, ..event.record });
            (entry.position, events.collect())
        }));
    }
}

impl Event<'_> {
    pub fn is_erased(&self) -> bool {
        self.entry.run.is_some() && self.record.payload == TOMBSTONE
    }
}
