//! What a run's record, or an event that it publishes, keeps from readers is encrypted, in a private line just after it.

use crate::{Line, Lines};

const KIND: &str = "sealed";

impl Line<'_> {
    fn is_sealed_part(&self) -> bool {
        self.private && self.kind == KIND
    }
}

impl Lines {
    pub fn push_record(&mut self, line: Line, sealed: Option<&str>) {
        self.push(line);
        self.seal_last(sealed);
    }

    /// Gives the last record its sealed part.
    pub fn seal_last(&mut self, sealed: Option<&str>) {
        if let Some(payload) = sealed {
            self.push(Line { private: true, kind: KIND, subject: "", payload });
        }
    }

    /// A run's own records, each with its sealed part.
    pub fn records(&self) -> impl Iterator<Item = (Line<'_>, Option<&str>)> {
        let mut lines = self.iter().filter(|line| !line.is_trace()).peekable();
        std::iter::from_fn(move || {
            Some((lines.next()?, lines.next_if(Line::is_sealed_part).map(|part| part.payload)))
        })
    }
}
