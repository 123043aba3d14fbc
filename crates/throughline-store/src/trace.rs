//! An entry's trace context, which is its last record, a private one. So the context commits with
//! its events, and delivering those needs no further read.

use throughline_protocol::TraceContext;

use crate::{Record, Records};

const KIND: &str = "trace";

impl Record<'_> {
    pub fn is_trace(&self) -> bool {
        self.private && self.kind == KIND
    }
}

impl Records {
    /// No record may follow this one.
    pub fn end_with_trace(&mut self, context: &TraceContext) {
        if !self.is_empty() {
            let subject = context.state.as_deref().unwrap_or_default();
            self.push(Record { private: true, kind: KIND, subject, payload: &context.to_string() });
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
