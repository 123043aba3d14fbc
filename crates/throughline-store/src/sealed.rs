//! Sealed parts. What a record hides from readers is stored encrypted, in a private record just
//! after it.

use crate::{Record, Records};

const KIND: &str = "sealed";

impl Record<'_> {
    fn is_sealed_part(&self) -> bool {
        self.private && self.kind == KIND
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
            self.push(Record { private: true, kind: KIND, subject: "", payload });
        }
    }

    /// Iterates over the records, each with its sealed part. The trace context is left out.
    pub fn with_sealed_parts(&self) -> impl Iterator<Item = (Record<'_>, Option<&str>)> {
        let mut records = self.iter().filter(|record| !record.is_trace()).peekable();
        std::iter::from_fn(move || {
            Some((
                records.next()?,
                records.next_if(Record::is_sealed_part).map(|part| part.payload),
            ))
        })
    }
}
