//! Keeps alive the entries that readers have yet to come to.
//!
//! A reader holds only weak references to what lies ahead of it, so readers that stall or wait hold
//! no more than this cache between them. One that finds an entry gone reads the store again.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use throughline_store::Entry;

pub(crate) struct EntryCache {
    capacity: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// Oldest first.
    entries: VecDeque<Arc<Entry>>,
    bytes: usize,
    /// The latest entry that would have pushed out most others.
    oversized: Option<Arc<Entry>>,
}

impl EntryCache {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, kept: Mutex::default() }
    }

    /// Keeps those to which a reader has a weak reference.
    pub fn keep<'a>(&self, entries: impl IntoIterator<Item = &'a Arc<Entry>>) {
        let mut kept = self.kept.lock();
        kept.oversized.take_if(|entry| !is_awaited(entry));
        for entry in entries.into_iter().filter(|entry| is_awaited(entry)).cloned() {
            if weight(&entry) > self.capacity / 2 {
                kept.oversized = Some(entry);
            } else {
                kept.bytes += weight(&entry);
                kept.entries.push_back(entry);
            }
        }
        let Kept { entries, bytes, .. } = &mut *kept;
        while let Some(oldest) =
            entries.pop_front_if(|oldest| *bytes > self.capacity || !is_awaited(oldest))
        {
            *bytes -= weight(&oldest);
        }
    }

    /// Drops all that its readers have passed.
    pub fn sweep(&self) {
        let mut kept = self.kept.lock();
        kept.oversized.take_if(|entry| !is_awaited(entry));
        kept.entries.retain(is_awaited);
        kept.bytes = kept.entries.iter().map(|entry| weight(entry)).sum();
    }
}

fn is_awaited(entry: &Arc<Entry>) -> bool {
    Arc::weak_count(entry) > 0
}

fn weight(entry: &Entry) -> usize {
    size_of::<Entry>() + entry.lines.bytes()
}
