//! Passes each newly committed entry to the mailboxes of the tails that follow it.
//!
//! This is only an optimization that saves each tail a read. A tail whose mailbox overflows, or
//! that may have missed an entry, is marked as behind and reads the store from its cursor.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use throughline_protocol::Position;
use throughline_store::{Appended, Entry, LogListener, Page, Stream, Tenant, TenantKey};
use tokio::sync::Notify;

use super::buffer::EntryBuffer;
use super::event_tail::terminal_event;
use crate::search::Unindexed;

/// Enough for one group commit of small entries.
const MAILBOX_ENTRIES: usize = 1024;
const MAILBOX_BYTES: usize = 2 << 20;

pub(crate) struct Fanout {
    pub buffer: EntryBuffer,
    pub unindexed: Unindexed,
    tenants: Mutex<BTreeMap<TenantKey, TenantReaders>>,
    /// Tenants whose readers need a backfill. Each appears at most once.
    backfill_queue: Mutex<VecDeque<(Tenant, MissedRange)>>,
    backfill_wanted: Notify,
}

/// A range of a tenant's log that this node was not notified of, because another node wrote it or
/// the notifications were lost.
#[derive(Clone, Copy)]
pub(crate) struct MissedRange {
    pub after: Position,
    pub through: Position,
}

/// The readers of one tenant's log.
#[derive(Default)]
struct TenantReaders {
    /// Set when the first reader registers.
    tenant: Option<Tenant>,
    /// Each reader has received every entry up to here, or is marked as behind.
    head: Position,
    /// Where the running backfill ends, if one is running.
    backfill_through: Option<Position>,
    /// Keyed by stream and reader id.
    mailboxes: BTreeMap<(Stream, u64), Arc<Mailbox>>,
    last_reader_id: u64,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    messages: Mutex<Messages>,
    pub arrived: Notify,
    /// If set, only entries that end a run are delivered.
    pub terminal_only: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Messages {
    pub entries: Vec<Weak<Entry>>,
    pub behind: bool,
    bytes: usize,
}

impl Mailbox {
    pub fn take(&self) -> Messages {
        std::mem::take(&mut self.messages.lock())
    }

    pub fn has_messages(&self) -> bool {
        let messages = self.messages.lock();
        messages.behind || !messages.entries.is_empty()
    }

    fn deliver(&self, entry: &Arc<Entry>) {
        if self.terminal_only.load(Relaxed) && terminal_event(entry).is_none() {
            return;
        }
        let mut messages = self.messages.lock();
        if messages.behind {
            return;
        }
        if messages.entries.len() >= MAILBOX_ENTRIES || messages.bytes >= MAILBOX_BYTES {
            drop(messages);
            return self.mark_behind();
        }
        messages.bytes += entry.records.bytes();
        messages.entries.push(Arc::downgrade(entry));
        self.arrived.notify_one();
    }

    fn mark_behind(&self) {
        *self.messages.lock() = Messages { behind: true, ..Messages::default() };
        self.arrived.notify_one();
    }
}

impl Fanout {
    pub fn new(buffer_bytes: usize) -> Self {
        Self {
            buffer: EntryBuffer::new(buffer_bytes),
            unindexed: Unindexed::default(),
            tenants: Mutex::default(),
            backfill_queue: Mutex::default(),
            backfill_wanted: Notify::new(),
        }
    }

    /// Returns the reader id that [`Fanout::unregister`] takes.
    pub fn register(&self, tenant: &Tenant, streams: &[Stream], mailbox: &Arc<Mailbox>) -> u64 {
        let mut tenants = self.tenants.lock();
        let readers = tenants.entry(tenant.key).or_default();
        readers.tenant.get_or_insert_with(|| tenant.clone());
        readers.last_reader_id += 1;
        for stream in streams {
            readers.mailboxes.insert((*stream, readers.last_reader_id), Arc::clone(mailbox));
        }
        readers.last_reader_id
    }

    pub fn unregister(&self, tenant: TenantKey, streams: &[Stream], reader_id: u64) {
        if let Some(readers) = self.tenants.lock().get_mut(&tenant) {
            for stream in streams {
                readers.mailboxes.remove(&(*stream, reader_id));
            }
        }
    }

    pub fn tenants_with_readers(&self) -> Vec<Tenant> {
        let tenants = self.tenants.lock();
        let read = tenants.values().filter(|readers| !readers.mailboxes.is_empty());
        read.filter_map(|readers| readers.tenant.clone()).collect()
    }

    /// Waits for a tenant that needs a backfill. The caller must then read the range and call
    /// [`Fanout::finish_backfill`], until that returns `None`.
    pub async fn next_backfill(&self) -> (Tenant, MissedRange) {
        loop {
            if let Some(waiting) = self.backfill_queue.lock().pop_front() {
                return waiting;
            }
            self.backfill_wanted.notified().await;
        }
    }

    /// Delivers a page that starts after `range.after`, and returns the range that is still
    /// missing. With no page, every reader is marked as behind instead.
    pub fn finish_backfill(
        &self,
        tenant: TenantKey,
        range: MissedRange,
        page: Option<Page>,
    ) -> Option<MissedRange> {
        let mut tenants = self.tenants.lock();
        let readers = tenants.get_mut(&tenant)?;
        let is_complete = page.as_ref().is_none_or(|page| !page.more);
        let entries = Vec::from_iter(page.into_iter().flat_map(|page| page.entries).map(Arc::new));
        entries.iter().for_each(|entry| readers.deliver(entry));
        self.buffer.keep(&entries);
        if is_complete {
            readers.skip_to(range.through);
        }
        readers.backfill_through.take_if(|through| *through <= readers.head);
        readers.backfill_through.map(|through| MissedRange { after: readers.head, through })
    }

    /// Records that the log has reached `head`, and queues a backfill if readers have missed
    /// entries.
    fn observe_head(&self, readers: &mut TenantReaders, head: Position) {
        if head <= readers.head {
            return;
        }
        let has_readers = !readers.mailboxes.is_empty() && readers.head != Position::START;
        match (readers.backfill_through, readers.tenant.as_ref().filter(|_| has_readers)) {
            (_, None) => readers.skip_to(head),
            (Some(through), _) => readers.backfill_through = Some(through.max(head)),
            (None, Some(tenant)) => {
                readers.backfill_through = Some(head);
                let range = MissedRange { after: readers.head, through: head };
                self.backfill_queue.lock().push_back((tenant.clone(), range));
                self.backfill_wanted.notify_one();
            }
        }
    }
}

impl TenantReaders {
    /// Jumps to `head` without delivering the entries before it, and marks every reader as behind.
    fn skip_to(&mut self, head: Position) {
        if head > self.head {
            self.head = head;
            self.mailboxes.values().for_each(|mailbox| mailbox.mark_behind());
        }
    }

    /// `entry` must directly follow the head, or precede it.
    fn deliver(&mut self, entry: &Arc<Entry>) {
        if entry.position <= self.head {
            return;
        }
        self.head = entry.position;
        for stream in entry.streams() {
            let readers = self.mailboxes.range((stream, 0)..=(stream, u64::MAX));
            readers.for_each(|(_, mailbox)| mailbox.deliver(entry));
        }
    }
}

impl LogListener for Fanout {
    fn appended(&self, entries: &[Appended]) {
        self.unindexed.add(entries);
        let mut tenants = self.tenants.lock();
        for Appended { tenant, follows, entry } in entries {
            let readers = tenants.entry(*tenant).or_default();
            match *follows <= readers.head {
                true => readers.deliver(entry),
                false => self.observe_head(readers, entry.position),
            }
        }
        self.buffer.keep(entries.iter().map(|appended| &appended.entry));
    }

    fn advanced(&self, tenant: TenantKey, head: Position) {
        self.observe_head(self.tenants.lock().entry(tenant).or_default(), head);
    }
}
