//! A change that goes beyond one run's own log: a step's event, a child run, or a fork.

use std::collections::BTreeMap;

use throughline_protocol::{EventId, Position, RunId};

use crate::{Inheritance, Lines, NewEvent, RunWrite};

/// Every precondition of every part must hold, or nothing is written.
#[derive(Clone, Debug, Default)]
pub struct MultiWrite {
    /// They enter the log first. None has a key.
    pub events: Vec<NewEvent>,
    /// No two are the same run, add to one account or are new in one scope. In their
    /// lines, each event's [provisional id](NewEvent::provisional_id) is replaced by its real one.
    pub runs: Vec<RunWrite>,
    /// By the key of a run that this change creates.
    pub inheritances: Vec<(i64, Inheritance)>,
    /// The run that a fork copies, if it is not among `runs`. It must exist, and if it has ended
    /// its version rises. So an erasure, which names a version, can miss no copy.
    pub source: Option<RunId>,
}

impl NewEvent {
    /// Stands for the event's id until its commit gives it a position. It is as long as the real
    /// one, and its salt keeps users' data from being taken for it.
    pub fn provisional_id(&self) -> EventId {
        EventId { position: Position::START, salt: self.salt }
    }
}

impl Lines {
    /// Where a provisional id with one of these salts stands in the text, and which one it is.
    pub(crate) fn marks(&self, salts: impl IntoIterator<Item = i64>) -> Vec<(usize, usize)> {
        let indexes: BTreeMap<_, _> = salts.into_iter().zip(0..).collect();
        if indexes.is_empty() {
            return Vec::new();
        }
        let blank = EventId { position: Position::START, salt: 0 }.to_string();
        let found = self.text.as_str().match_indices("evt_").filter_map(|(offset, _)| {
            let id = EventId::parse(self.text.get(offset..offset + blank.len())?)?;
            Some((offset, *indexes.get(&id.salt).filter(|_| id.position == Position::START)?))
        });
        found.collect()
    }

    pub(crate) fn fill_in(&mut self, ids: &[EventId]) {
        for (offset, index) in self.marks(ids.iter().map(|id| id.salt)) {
            let id = ids[index].to_string();
            self.text.mutate().replace_range(offset..offset + id.len(), &id);
        }
    }
}
