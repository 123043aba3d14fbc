//! Hands each new entry to the readers that wait for it.
//!
//! This only saves them a read. A reader whose mailbox overflows, or that may have missed a hint,
//! is marked as behind and reads the store from its cursor.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use throughline_protocol::Position;
use throughline_store::{Appended, Entry, LogListener, Stream, Tenant, TenantKey};
use tokio::sync::Notify;

/// A mailbox holds one group commit of small entries. Entries are shared between mailboxes.
const MAILBOX_ENTRIES: usize = 1024;
const MAILBOX_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Hub(Mutex<BTreeMap<TenantKey, Audience>>);

/// The readers of one tenant's log.
#[derive(Default)]
struct Audience {
    /// Known once someone has read.
    tenant: Option<Tenant>,
    /// The newest position that the hub has heard of.
    head: Position,
    /// By stream, and then in the order of joining.
    readers: BTreeMap<(Stream, u64), Arc<Mailbox>>,
    joined: u64,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    mail: Mutex<Mail>,
    pub arrived: Notify,
}

#[derive(Default)]
pub(crate) struct Mail {
    pub entries: Vec<Arc<Entry>>,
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
        let mut mail = self.mail.lock();
        if mail.behind {
            return;
        }
        if mail.entries.len() >= MAILBOX_ENTRIES || mail.bytes >= MAILBOX_BYTES {
            drop(mail);
            return self.fall_behind();
        }
        mail.bytes += entry.lines.bytes();
        mail.entries.push(Arc::clone(entry));
        self.arrived.notify_one();
    }

    fn fall_behind(&self) {
        *self.mail.lock() = Mail { behind: true, ..Mail::default() };
        self.arrived.notify_one();
    }
}

impl Hub {
    /// Returns the number by which the reader leaves.
    pub fn join(&self, tenant: &Tenant, streams: &[Stream], mailbox: &Arc<Mailbox>) -> u64 {
        let mut audiences = self.0.lock();
        let audience = audiences.entry(tenant.key).or_default();
        audience.tenant.get_or_insert_with(|| tenant.clone());
        audience.joined += 1;
        for stream in streams {
            audience.readers.insert((*stream, audience.joined), Arc::clone(mailbox));
        }
        audience.joined
    }

    pub fn leave(&self, tenant: TenantKey, streams: &[Stream], number: u64) {
        if let Some(audience) = self.0.lock().get_mut(&tenant) {
            for stream in streams {
                audience.readers.remove(&(*stream, number));
            }
        }
    }

    pub fn tenants_with_readers(&self) -> Vec<Tenant> {
        let audiences = self.0.lock();
        let read = audiences.values().filter(|audience| !audience.readers.is_empty());
        read.filter_map(|audience| audience.tenant.clone()).collect()
    }

    /// Takes in a head that was read from the store.
    pub fn saw_head(&self, tenant: TenantKey, head: Position) {
        if let Some(audience) = self.0.lock().get_mut(&tenant) {
            audience.skip_to(head);
        }
    }
}

impl Audience {
    /// Notes that the log has reached `head`. If that is news, a hint was lost.
    fn skip_to(&mut self, head: Position) {
        if head > self.head {
            self.head = head;
            self.readers.values().for_each(|mailbox| mailbox.fall_behind());
        }
    }
}

impl LogListener for Hub {
    fn appended(&self, entries: &[Appended]) {
        let mut audiences = self.0.lock();
        for Appended { tenant, follows, entry } in entries {
            let audience = audiences.entry(*tenant).or_default();
            audience.skip_to(*follows);
            if entry.position <= audience.head {
                continue;
            }
            audience.head = entry.position;
            for stream in entry.streams() {
                let readers = audience.readers.range((stream, 0)..=(stream, u64::MAX));
                readers.for_each(|(_, mailbox)| mailbox.deliver(entry));
            }
        }
    }
}
