//! The private records that the log itself knows.
//!
//! A sealed part holds, encrypted, what the record just before it hides from readers. A trace
//! context is its entry's last record, so it commits with its events, and delivering those needs no
//! further read. The attributes of a published CloudEvent follow its event.

use throughline_protocol::TraceContext;

use crate::{Record, Records};

const ATTRIBUTES: &str = "attributes";
const SEALED: &str = "sealed";
const TRACE: &str = "trace";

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
        if self.events != 1 {
            return None;
        }
        let text = self.text.as_str();
        let rest = &text[memchr::memchr(b'\n', text.as_bytes())? + 1..];
        let object = rest.strip_prefix('~')?.strip_prefix(ATTRIBUTES)?.strip_prefix("\t\t")?;
        object.split('\n').next()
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
