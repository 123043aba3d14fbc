//! The log, which holds records. A record is an event, or a private note of a run's.
//!
//! One row, an [`Entry`], holds all the records that one change wrote for one source. So a run of
//! several pure steps costs one row and one set of index entries.

use std::ops::Range;
use std::sync::Arc;

use hipstr::HipStr;
use throughline_protocol::{EventId, Position, Timestamp};

use crate::{Entity, EntityKey, TenantKey};

/// A page stops growing past this many bytes, though it always holds one entry.
pub const PAGE_BYTES: usize = 1 << 20;

/// An entry's records as text: a line for each, reading `kind TAB subject TAB payload`. The kind of
/// a private record starts with `~`. Clones share the text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records {
    pub(crate) text: HipStr<'static>,
    pub(crate) events: u32,
}

/// One record. No field holds a tab or a line break; compact JSON never does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// A private record takes no position or sequence, and is never served.
    pub private: bool,
    pub kind: &'a str,
    /// The step's id in a run's record, and otherwise the event's subject as JSON. Empty if there
    /// is none.
    pub subject: &'a str,
    pub payload: &'a str,
}

impl<'a> Record<'a> {
    pub(crate) fn parse(line: &'a str) -> Self {
        let (kind, rest) = line.split_once('\t').unwrap_or((line, ""));
        let (subject, payload) = rest.split_once('\t').unwrap_or((rest, ""));
        let private = kind.strip_prefix('~');
        Record { private: private.is_some(), kind: private.unwrap_or(kind), subject, payload }
    }

    pub(crate) fn write_to(self, text: &mut HipStr<'static>) {
        let prefix = if self.private { "~" } else { "" };
        let parts = [prefix, self.kind, "\t", self.subject, "\t", self.payload, "\n"];
        let bytes: usize = parts.iter().map(|part| part.len()).sum();
        if text.capacity() < text.len() + bytes {
            // Grows by less than double, since only a few short records follow a large payload.
            let spare = text.len().clamp(256, 2048) + text.len() / 4 + bytes / 64;
            let mut grown = text.mutate();
            grown.reserve_exact(bytes + spare);
            grown.extend(parts);
        } else {
            parts.into_iter().for_each(|part| text.push_str(part));
        }
    }
}

impl Records {
    pub fn push(&mut self, record: Record) {
        record.write_to(&mut self.text);
        self.events += u32::from(!record.private);
    }

    pub fn iter(&self) -> impl Iterator<Item = Record<'_>> {
        let text = self.text.as_str();
        memchr::memchr_iter(b'\n', text.as_bytes()).scan(0, move |start, end| {
            Some(Record::parse(&text[std::mem::replace(start, end + 1)..end]))
        })
    }

    /// Scans from the end, so the earlier records cost nothing.
    pub fn last_event(&self) -> Option<Record<'_>> {
        let text = self.text.as_str().strip_suffix('\n')?;
        let starts = memchr::memrchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([0]);
        let mut records = starts.scan(text.len(), |end, start| {
            Some(Record::parse(&text[start..std::mem::replace(end, start.saturating_sub(1))]))
        });
        records.find(|record| !record.private)
    }

    /// Returns `part` as an owned text. A slice of these records is not copied, and keeps them
    /// alive.
    pub fn share(&self, part: &str) -> HipStr<'static> {
        self.text.try_slice_ref(part).unwrap_or_else(|| part.into())
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// How many of the records are events.
    pub fn events(&self) -> u32 {
        self.events
    }
}

impl<'a> FromIterator<Record<'a>> for Records {
    fn from_iter<I: IntoIterator<Item = Record<'a>>>(iter: I) -> Self {
        let mut records = Self::default();
        iter.into_iter().for_each(|record| records.push(record));
        records
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The position of the last event; the others take those just below it. An entry with no event
    /// takes one position for itself.
    pub position: Position,
    /// The random part of its events' ids, and of its run's id.
    pub salt: i64,
    pub time: Timestamp,
    pub source: Entity,
    /// How many events the source had before this entry.
    pub source_seq: i64,
    pub run: Option<RunOffset>,
    pub audience: Option<Box<Audience>>,
    pub records: Records,
}

/// The one subscriber who may see an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Audience {
    pub tenant: TenantKey,
    /// The name of the subscriber's API key.
    pub name: String,
    /// The key of the only subscription that gets the entry, whatever its patterns.
    pub addressee: Option<i64>,
}

/// Where an entry lies in its run's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunOffset {
    pub key: i64,
    /// How many events the run had before this entry.
    pub sequence: u32,
}

/// One event of an entry.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub entry: &'a Entry,
    /// How many of the entry's events come before it.
    pub offset: u32,
    pub record: Record<'a>,
}

impl Entry {
    fn position_at(&self, offset: u32) -> Position {
        let later = i64::from(self.records.events) - i64::from(offset) - 1;
        Position(self.position.0 - later)
    }

    /// The position just below those that the entry takes.
    pub fn preceding_position(&self) -> Position {
        Position(self.position.0 - i64::from(self.records.events.max(1)))
    }

    /// Every stream that holds this entry.
    pub fn streams(&self) -> impl Iterator<Item = Stream> {
        let narrowest = self.run.map_or(Stream::Published, |run| Stream::Run(run.key));
        [Stream::Tenant, Stream::Source(self.source.key), narrowest].into_iter()
    }

    /// The id of its last event, if it has any.
    pub fn last_event_id(&self) -> Option<EventId> {
        (self.records.events > 0).then_some(EventId { position: self.position, salt: self.salt })
    }

    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        let public = self.records.iter().filter(|record| !record.private);
        public.zip(0..).map(|(record, offset)| Event { entry: self, offset, record })
    }
}

/// An [`Event`] that keeps its entry alive.
#[derive(Clone, Debug)]
pub struct OwnedEvent {
    entry: Arc<Entry>,
    offset: u32,
    /// Where its line lies in the entry's text.
    span: Range<usize>,
}

impl OwnedEvent {
    pub fn all_of(entry: &Arc<Entry>) -> impl Iterator<Item = Self> {
        let text = entry.records.text.as_str().as_bytes();
        let spans = memchr::memchr_iter(b'\n', text).scan(0, |next, end| {
            let span = std::mem::replace(next, end + 1)..end;
            Some((text[span.start] != b'~').then_some(span))
        });
        let event = |(span, offset)| Self { entry: Arc::clone(entry), offset, span };
        spans.flatten().zip(0..).map(event)
    }

    pub fn get(&self) -> Event<'_> {
        let record = Record::parse(&self.entry.records.text.as_str()[self.span.clone()]);
        Event { entry: &self.entry, offset: self.offset, record }
    }

    pub fn position(&self) -> Position {
        self.entry.position_at(self.offset)
    }
}

impl Event<'_> {
    /// The event's number among those of its source.
    pub fn source_seq(&self) -> i64 {
        self.entry.source_seq + i64::from(self.offset)
    }

    pub fn position(&self) -> Position {
        self.entry.position_at(self.offset)
    }

    pub fn id(&self) -> EventId {
        EventId { position: self.position(), salt: self.entry.salt }
    }

    /// The event's number in its run.
    pub fn sequence(&self) -> u32 {
        self.entry.run.map_or(0, |run| run.sequence) + self.offset
    }
}

/// A part of a tenant's log that can be read in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stream {
    Tenant,
    /// The entries that belong to no run.
    Published,
    Source(EntityKey),
    /// A run, by its key.
    Run(i64),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub entries: Vec<Entry>,
    /// Whether the page was cut short of the stream's end.
    pub more: bool,
    /// The newest pruned event of these streams. A reader whose cursor is below it has missed
    /// something.
    pub pruned: Option<EventId>,
}

/// An entry that has just been committed.
#[derive(Clone, Debug)]
pub struct Appended {
    pub tenant: TenantKey,
    /// The tenant's head before this entry, by which a listener can tell that it missed one.
    pub follows: Position,
    pub entry: Arc<Entry>,
}

/// Is told of commits, in order, and must not block. Notifications are hints: some may be lost.
pub trait LogListener: Send + Sync {
    fn appended(&self, entries: &[Appended]);

    /// Another node has extended the tenant's log up to `head`.
    fn advanced(&self, _tenant: TenantKey, _head: Position) {}
}
