//! A change that goes beyond one run's own log: a step's event, a child run, or a fork.

use std::collections::BTreeMap;

use throughline_protocol::{EventId, Position, Timestamp};

use crate::{Entry, Line, Lines, NewEvent, RunMark, RunRow, RunWrite};

/// Every precondition of every part must hold, or nothing is written.
#[derive(Clone, Debug, Default)]
pub struct JointWrite {
    /// They enter the log first. None has a key.
    pub events: Vec<NewEvent>,
    /// No two are the same run, and none needs its scope to itself. In their lines, each event's
    /// [provisional id](NewEvent::provisional_id) is replaced by its real one.
    pub runs: Vec<RunWrite>,
    /// By the key of a run that this change creates.
    pub inheritances: Vec<(i64, Inheritance)>,
}

impl NewEvent {
    /// Stands for the event's id until its commit gives it a position. It is as long as the real
    /// one, and its salt keeps users' data from being taken for it.
    pub fn provisional_id(&self) -> EventId {
        EventId { position: Position::START, salt: self.salt }
    }
}

impl Lines {
    /// Where a provisional id with one of these salts stands in the text, and which one it is.
    pub(crate) fn marks(&self, salts: impl IntoIterator<Item = i64>) -> Vec<(usize, usize)> {
        let indexes: BTreeMap<_, _> = salts.into_iter().zip(0..).collect();
        if indexes.is_empty() {
            return Vec::new();
        }
        let blank = EventId { position: Position::START, salt: 0 }.to_string();
        let found = self.text.match_indices("evt_").filter_map(|(offset, _)| {
            let id = EventId::parse(self.text.get(offset..offset + blank.len())?)?;
            Some((offset, *indexes.get(&id.salt).filter(|_| id.position == Position::START)?))
        });
        found.collect()
    }

    pub(crate) fn fill_in(&mut self, ids: &[EventId]) {
        for (offset, index) in self.marks(ids.iter().map(|id| id.salt)) {
            let id = ids[index].to_string();
            self.text.replace_range(offset..offset + id.len(), &id);
        }
    }
}

/// The start of a fork's log, which is in no feed and is read only with its run. It is stored as one
/// text, in which a line of digits gives the time of the lines that follow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inheritance {
    pub(crate) lines: Lines,
    latest: Option<Timestamp>,
}

impl Inheritance {
    pub fn push(&mut self, time: Timestamp, lines: &Lines) {
        if self.latest.replace(time) != Some(time) {
            self.lines.text += &format!("{}\n", time.millis());
        }
        self.lines.text += &lines.text;
        self.lines.events += lines.events;
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Whether the event `from_sequence` comes before `own`, which was read from the log for it.
    pub(crate) fn is_needed(row: &RunRow, own: &[Entry], from_sequence: u32) -> bool {
        let first = own.first().and_then(|entry| entry.run);
        from_sequence < first.map_or(row.progress.next_sequence, |run| run.sequence)
    }

    /// The entries of a stored text from the one that holds the event `from_sequence`, and then
    /// `own`. Their positions count from 1, far below any in a feed.
    pub(crate) fn before(
        text: &str,
        row: &RunRow,
        own: Vec<Entry>,
        from_sequence: u32,
    ) -> Vec<Entry> {
        let (mut entries, mut sequence, mut position) = (Vec::<Entry>::new(), 0, Position::START);
        for line in text.split_terminator('\n') {
            if let Ok(millis) = line.parse() {
                position.0 += 1;
                entries.push(Entry {
                    position,
                    salt: row.id.salt,
                    time: Timestamp::from_millis(millis),
                    source: row.workflow.clone(),
                    source_seq: 0,
                    run: Some(RunMark { key: row.id.key, sequence }),
                    audience: None,
                    lines: Lines::default(),
                });
            } else if let Some(entry) = entries.last_mut() {
                let line = Line::parse(line);
                sequence += u32::from(!line.private);
                position.0 += i64::from(!line.private);
                entry.position = position;
                entry.lines.push(line);
            }
        }
        entries.retain(|entry| {
            entry.run.is_some_and(|run| run.sequence + entry.lines.events > from_sequence)
        });
        entries.extend(own);
        entries
    }
}
