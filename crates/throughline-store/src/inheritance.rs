//! The part of its source's log that a fork inherits. It is in no feed, and is read only with its
//! run.

use hipstr::HipStr;
use throughline_protocol::{Position, Timestamp};

use crate::{Entry, LogStart, PAGE_BYTES, Records, RunOffset, RunRow};

/// An inherited log. It is stored in parts of about [`PAGE_BYTES`], so that it can be read a page
/// at a time. Its positions count from 1, far below any in a feed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inheritance {
    pub(crate) parts: Vec<InheritedPart>,
    latest: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InheritedPart {
    /// The position of the part's last entry.
    pub position: Position,
    /// How many events the run has had by the part's end.
    pub next_sequence: u32,
    /// Each entry is a line of digits, which is its time and takes a position, and then its records.
    pub text: HipStr<'static>,
}

impl Inheritance {
    /// Appends records. They are never split between entries.
    pub fn push(&mut self, time: Timestamp, records: &Records) {
        let mut part =
            self.parts.pop_if(|part| part.text.len() < PAGE_BYTES).unwrap_or_else(|| {
                let end = self.parts.last().map(|full| (full.position, full.next_sequence));
                let (position, next_sequence) = end.unwrap_or((Position::START, 0));
                InheritedPart { position, next_sequence, text: HipStr::new() }
            });
        if self.latest.replace(time) != Some(time) || part.text.is_empty() {
            part.text.push_str(&format!("{}\n", time.millis()));
            part.position.0 += 1;
        }
        records.iter().for_each(|record| record.write_to(&mut part.text));
        part.position.0 += i64::from(records.events());
        part.next_sequence += records.events();
        if part.text.len() >= PAGE_BYTES {
            part.text.shrink_to_fit();
        }
        self.parts.push(part);
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// What the inheritance adds to [`RunRow::log_bytes`]: its records, and a short line for each
    /// entry's time.
    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.text.len()).sum()
    }
}

impl InheritedPart {
    /// The part's entries from `from` on. They share its text.
    pub fn entries(&self, row: &RunRow, from: LogStart) -> Vec<Entry> {
        let (text, mut entries) = (self.text.as_str(), Vec::new());
        let (mut position, mut sequence) = (self.position, self.next_sequence);
        let (mut events, mut start, mut end) = (0, text.len(), text.len());
        // Walks backwards, since the position and the sequence are known only at the part's end.
        for line in text.rsplit_terminator('\n') {
            let span = start..end;
            start = start.saturating_sub(line.len() + 1);
            let Ok(millis) = line.parse() else {
                events += u32::from(!line.starts_with('~'));
                continue;
            };
            if !from.includes(position, sequence) {
                break;
            }
            sequence = sequence.saturating_sub(events);
            entries.push(Entry {
                position,
                salt: row.id.salt,
                time: Timestamp::from_millis(millis),
                source: row.workflow.clone(),
                source_seq: 0,
                run: Some(RunOffset { key: row.id.key, sequence }),
                audience: None,
                records: Records { text: self.text.try_slice(span).unwrap_or_default(), events },
            });
            position.0 -= i64::from(events) + 1;
            (events, end) = (0, start);
        }
        entries.reverse();
        entries
    }
}
