//! The private records that the log itself knows.
//!
//! A sealed part holds, encrypted, what the record just before it hides from readers. A trace
//! context is its entry's last record, so it commits with its events, and delivering those needs no
//! further read. A published event may be followed by the mark of its idempotency key, and by the
//! attributes of the CloudEvent that it came as.

use data_encoding::BASE64URL_NOPAD;
use throughline_protocol::TraceContext;

use crate::{Record, Records, digest};

const ATTRIBUTES: &str = "attributes";
const SEALED: &str = "sealed";
const TRACE: &str = "trace";
const KEY: &str = "key";

/// The digest of an event's idempotency key, by which it can be found for as long as it is kept.
#[derive(Clone, Debug)]
pub struct KeyMark(String);

impl KeyMark {
    pub fn of(key: &str) -> Self {
        Self(BASE64URL_NOPAD.encode(&digest(&[key.as_bytes()])))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Record<'_> {
    fn is_sealed_part(&self) -> bool {
        self.private && self.kind == SEALED
    }

    pub fn is_trace(&self) -> bool {
        self.private && self.kind == TRACE
    }
}

impl Records {
    pub fn push_sealed(&mut self, record: Record, sealed: Option<&str>) {
        self.push(record);
        self.seal_last(sealed);
    }

    /// Gives the last record its sealed part.
    pub fn seal_last(&mut self, sealed: Option<&str>) {
        if let Some(payload) = sealed {
            self.push(Record { private: true, kind: SEALED, subject: "", payload });
        }
    }

    /// Iterates over the records, each with its sealed part. The trace context is left out.
    pub fn with_sealed_parts(&self) -> impl Iterator<Item = (Record<'_>, Option<&str>)> {
        let mut records = self.iter().filter(|record| !record.is_trace()).peekable();
        std::iter::from_fn(move || {
            let record = records.next()?;
            Some((record, records.next_if(Record::is_sealed_part).map(|part| part.payload)))
        })
    }

    /// Gives an entry's only event the attributes of the CloudEvent that it was published as.
    pub fn push_attributes(&mut self, object: &str) {
        self.push(Record { private: true, kind: ATTRIBUTES, subject: "", payload: object });
    }

    pub fn attributes(&self) -> Option<&str> {
        self.annotation(ATTRIBUTES)
    }

    /// Gives an entry's only event the mark of its idempotency key.
    pub fn push_key_mark(&mut self, KeyMark(payload): &KeyMark) {
        self.push(Record { private: true, kind: KEY, subject: "", payload });
    }

    pub fn key_mark(&self) -> Option<&str> {
        self.annotation(KEY)
    }

    fn annotation(&self, kind: &str) -> Option<&str> {
        let mut following = (self.events == 1).then(|| self.iter().skip(1))?;
        Some(following.find(|record| record.private && record.kind == kind)?.payload)
    }

    /// No record may follow this one.
    pub fn end_with_trace(&mut self, context: &TraceContext) {
        if !self.is_empty() {
            let (subject, payload) =
                (context.state.as_deref().unwrap_or_default(), &context.to_string());
            self.push(Record { private: true, kind: TRACE, subject, payload });
        }
    }

    pub fn trace(&self) -> Option<TraceContext> {
        // No JSON payload starts with `00-`, so four bytes rule out most entries.
        let text = self.text.as_str().strip_suffix('\n')?;
        let start = text.len().checked_sub(TraceContext::BYTES + 1)?;
        text.as_bytes()[start..].starts_with(b"\t00-").then_some(())?;
        let record = text.rsplit('\n').next().map(Record::parse).filter(Record::is_trace)?;
        TraceContext::parse(record.payload, record.subject)
    }
}
