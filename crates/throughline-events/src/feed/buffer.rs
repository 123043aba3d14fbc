//! A bounded buffer that owns the log entries which readers have yet to consume.
//!
//! Readers hold only weak references to their upcoming entries, so all stalled readers together use
//! no more memory than this buffer. A reader whose entry was evicted reads the store again. Nothing
//! is looked up here by key, which is why this is no ordinary cache.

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
    /// The latest entry larger than half of the capacity. It is held apart, so that it does not
    /// evict all the others.
    oversized: Option<Arc<Entry>>,
}

impl EntryBuffer {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    /// Adds the entries that a reader refers to, and evicts the oldest until the rest fit.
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

    /// Drops the entries that no reader refers to any more.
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
    size_of::<Entry>() + entry.records.bytes()
}
