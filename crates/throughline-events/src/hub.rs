//! Hands each new entry to the readers that wait for it.
//!
//! This only saves them a read. A reader whose mailbox overflows, or that may have missed an entry,
//! is marked as behind and reads the store from its cursor.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use throughline_protocol::Position;
use throughline_store::{Appended, Entry, LogListener, Page, Stream, Tenant, TenantKey};
use tokio::sync::Notify;

use crate::cache::EntryCache;
use crate::events::terminal_event;

/// A mailbox holds one group commit of small entries. Only the cache keeps them alive.
const MAILBOX_ENTRIES: usize = 1024;
const MAILBOX_BYTES: usize = 2 << 20;

pub(crate) struct Hub {
    pub cache: EntryCache,
    audiences: Mutex<BTreeMap<TenantKey, Audience>>,
    /// Holds each tenant at most once.
    to_relay: Mutex<VecDeque<(Tenant, Span)>>,
    relay_wanted: Notify,
}

/// A part of a tenant's log that another node wrote, or whose hints were lost.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub after: Position,
    pub through: Position,
}

/// The readers of one tenant's log.
#[derive(Default)]
struct Audience {
    /// Known once someone has read.
    tenant: Option<Tenant>,
    /// Readers have had every entry up to here, or know that they are behind.
    head: Position,
    /// Set while entries are being read for the readers.
    relay_through: Option<Position>,
    /// By stream, and then in the order of joining.
    readers: BTreeMap<(Stream, u64), Arc<Mailbox>>,
    joined: u64,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    mail: Mutex<Mail>,
    pub arrived: Notify,
    /// Whether only an entry that ends a run is delivered.
    pub wants_only_ends: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Mail {
    pub entries: Vec<Weak<Entry>>,
    pub behind: bool,
    bytes: usize,
}

impl Mailbox {
    pub fn take(&self) -> Mail {
        std::mem::take(&mut self.mail.lock())
    }

    pub fn has_mail(&self) -> bool {
        let mail = self.mail.lock();
        mail.behind || !mail.entries.is_empty()
    }

    fn deliver(&self, entry: &Arc<Entry>) {
        if self.wants_only_ends.load(Relaxed) && terminal_event(entry).is_none() {
            return;
        }
        let mut mail = self.mail.lock();
        if mail.behind {
            return;
        }
        if mail.entries.len() >= MAILBOX_ENTRIES || mail.bytes >= MAILBOX_BYTES {
            drop(mail);
            return self.fall_behind();
        }
        mail.bytes += entry.lines.bytes();
        mail.entries.push(Arc::downgrade(entry));
        self.arrived.notify_one();
    }

    fn fall_behind(&self) {
        *self.mail.lock() = Mail { behind: true, ..Mail::default() };
        self.arrived.notify_one();
    }
}

impl Hub {
    pub fn new(cache_bytes: usize) -> Self {
        Self {
            cache: EntryCache::new(cache_bytes),
            audiences: Mutex::default(),
            to_relay: Mutex::default(),
            relay_wanted: Notify::new(),
        }
    }

    /// Returns the number by which the reader leaves.
    pub fn join(&self, tenant: &Tenant, streams: &[Stream], mailbox: &Arc<Mailbox>) -> u64 {
        let mut audiences = self.audiences.lock();
        let audience = audiences.entry(tenant.key).or_default();
        audience.tenant.get_or_insert_with(|| tenant.clone());
        audience.joined += 1;
        for stream in streams {
            audience.readers.insert((*stream, audience.joined), Arc::clone(mailbox));
        }
        audience.joined
    }

    pub fn leave(&self, tenant: TenantKey, streams: &[Stream], number: u64) {
        if let Some(audience) = self.audiences.lock().get_mut(&tenant) {
            for stream in streams {
                audience.readers.remove(&(*stream, number));
            }
        }
    }

    pub fn tenants_with_readers(&self) -> Vec<Tenant> {
        let audiences = self.audiences.lock();
        let read = audiences.values().filter(|audience| !audience.readers.is_empty());
        read.filter_map(|audience| audience.tenant.clone()).collect()
    }

    /// The next tenant whose readers lack entries that only the store has. The caller must then
    /// call [`Hub::relayed`] until that returns nothing.
    pub async fn next_to_relay(&self) -> (Tenant, Span) {
        loop {
            if let Some(waiting) = self.to_relay.lock().pop_front() {
                return waiting;
            }
            self.relay_wanted.notified().await;
        }
    }

    /// Takes the entries that follow `span.after`, or nothing if they are not worth reading or
    /// cannot be read, in which case each reader must see to itself. Returns what is still lacking.
    pub fn relayed(&self, tenant: TenantKey, span: Span, page: Option<Page>) -> Option<Span> {
        let mut audiences = self.audiences.lock();
        let audience = audiences.get_mut(&tenant)?;
        let is_whole = page.as_ref().is_none_or(|page| !page.more);
        let entries = Vec::from_iter(page.into_iter().flat_map(|page| page.entries).map(Arc::new));
        entries.iter().for_each(|entry| audience.deliver(entry));
        self.cache.keep(&entries);
        if is_whole {
            audience.skip_to(span.through);
        }
        audience.relay_through.take_if(|through| *through <= audience.head);
        audience.relay_through.map(|through| Span { after: audience.head, through })
    }

    /// Notes that the log has reached `head`. If that is news, the entries up to there are read
    /// once for all the tenant's readers.
    fn hear_of(&self, audience: &mut Audience, head: Position) {
        if head <= audience.head {
            return;
        }
        let is_followed = !audience.readers.is_empty() && audience.head != Position::START;
        match (audience.relay_through, audience.tenant.as_ref().filter(|_| is_followed)) {
            (_, None) => audience.skip_to(head),
            (Some(through), _) => audience.relay_through = Some(through.max(head)),
            (None, Some(tenant)) => {
                audience.relay_through = Some(head);
                let span = Span { after: audience.head, through: head };
                self.to_relay.lock().push_back((tenant.clone(), span));
                self.relay_wanted.notify_one();
            }
        }
    }
}

impl Audience {
    /// Moves on to `head` without the entries before it.
    fn skip_to(&mut self, head: Position) {
        if head > self.head {
            self.head = head;
            self.readers.values().for_each(|mailbox| mailbox.fall_behind());
        }
    }

    /// No entry may lie between the head and this one.
    fn deliver(&mut self, entry: &Arc<Entry>) {
        if entry.position <= self.head {
            return;
        }
        self.head = entry.position;
        for stream in entry.streams() {
            let readers = self.readers.range((stream, 0)..=(stream, u64::MAX));
            readers.for_each(|(_, mailbox)| mailbox.deliver(entry));
        }
    }
}

impl LogListener for Hub {
    fn appended(&self, entries: &[Appended]) {
        let mut audiences = self.audiences.lock();
        for Appended { tenant, follows, entry } in entries {
            let audience = audiences.entry(*tenant).or_default();
            match *follows <= audience.head {
                true => audience.deliver(entry),
                false => self.hear_of(audience, entry.position),
            }
        }
        self.cache.keep(entries.iter().map(|appended| &appended.entry));
    }

    fn advanced(&self, tenant: TenantKey, head: Position) {
        self.hear_of(self.audiences.lock().entry(tenant).or_default(), head);
    }
}
