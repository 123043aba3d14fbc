//! Keeps alive the entries that readers have yet to come to.
//!
//! A reader holds only weak references to what lies ahead of it, so readers that stall or wait hold
//! no more than this cache between them. One that finds an entry gone reads the store again.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use throughline_store::Entry;

pub(crate) struct EntryBuffer {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    entries: VecDeque<Arc<Entry>>,
    bytes: usize,
    /// The latest entry that would have pushed out most others.
    oversized: Option<Arc<Entry>>,
}

impl EntryBuffer {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    /// Keeps those to which a reader has a weak reference.
    pub fn keep<'a>(&self, entries: impl IntoIterator<Item = &'a Arc<Entry>>) {
        let mut state = self.state.lock();
        state.oversized.take_if(|entry| !has_reader(entry));
        for entry in entries.into_iter().filter(|entry| has_reader(entry)).cloned() {
            if weight(&entry) > self.capacity / 2 {
                state.oversized = Some(entry);
            } else {
                state.bytes += weight(&entry);
                state.entries.push_back(entry);
            }
        }
        let State { entries, bytes, .. } = &mut *state;
        while let Some(oldest) =
            entries.pop_front_if(|oldest| *bytes > self.capacity || !has_reader(oldest))
        {
            *bytes -= weight(&oldest);
        }
    }

    /// Drops all that its readers have passed.
    pub fn sweep(&self) {
        let mut state = self.state.lock();
        state.oversized.take_if(|entry| !has_reader(entry));
        state.entries.retain(has_reader);
        state.bytes = state.entries.iter().map(|entry| weight(entry)).sum();
    }
}

fn has_reader(entry: &Arc<Entry>) -> bool {
    Arc::weak_count(entry) > 0
}

fn weight(entry: &Entry) -> usize {
    size_of::<Entry>() + entry.lines.bytes()
}
