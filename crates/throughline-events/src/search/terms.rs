//! What a search can ask of an event, and the terms under which the index lists an entry.

use std::borrow::Cow;

use throughline_json as json;
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{BoundId, EventId};
use throughline_store::{Entry, Event, KeyMark, Stream, Tenant};

use crate::eep_type;
use crate::envelope::{RUN_EVENT_PREFIX, run_of};

/// How many of a type's prefixes are terms. A longer prefix is looked up by the last of these.
const MAX_PREFIXES: usize = 8;

#[derive(Clone, Debug)]
pub enum Condition {
    Id(EventId),
    /// The publisher's idempotency key.
    Key(KeyMark),
    /// As the CloudEvent has it, so a run's id for the events of a run.
    Subject(String),
    Type(Pattern),
    In(Stream),
}

impl Condition {
    pub(super) fn holds(&self, feed: &Tenant, event: &Event) -> bool {
        match self {
            Self::Id(id) => event.id() == *id,
            Self::Key(mark) => event.entry.records.key_mark() == Some(mark.as_str()),
            Self::Subject(subject) => subject_of(feed, event).is_some_and(|own| own == *subject),
            Self::Type(pattern) => pattern.matches(&eep_type(event)),
            Self::In(stream) => event.entry.streams().any(|own| own == *stream),
        }
    }

    /// An entry has one of these if the condition holds for an event of it. An id has none, since
    /// it tells its own position.
    pub(super) fn terms(&self) -> Vec<Term> {
        let every_entry = || vec![Term::published(), Term::of_a_run()];
        match self {
            Self::Id(_) => Vec::new(),
            Self::Key(mark) => vec![Term::key(mark.as_str())],
            Self::Subject(subject) => {
                let run = BoundId::parse(subject).ok().and_then(|id| id.to_run_id());
                run.map(|run| Term::run(run.key))
                    .into_iter()
                    .chain([Term::subject(subject)])
                    .collect()
            }
            Self::Type(pattern) => match pattern.as_str().strip_suffix('*') {
                None => vec![Term::event_type(pattern.as_str())],
                Some(prefix) => match prefixes(prefix, 0).last() {
                    Some(below) => {
                        let runs = RUN_EVENT_PREFIX.starts_with(prefix).then(Term::of_a_run);
                        let stem = Term::event_type(prefix.trim_end_matches('.'));
                        [stem, below].into_iter().chain(runs).collect()
                    }
                    None => every_entry(),
                },
            },
            Self::In(Stream::Tenant) => every_entry(),
            Self::In(Stream::Published) => vec![Term::published()],
            Self::In(Stream::Run(key)) => vec![Term::run(*key)],
            Self::In(Stream::Source(source)) => vec![Term::source(source.0)],
        }
    }
}

/// The hash of something that an entry has. Two that collide only cost a search one more read,
/// since it tests every event that the index leads it to.
///
/// Terms are stored, so a change to them needs a migration that empties the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term(pub u32);

impl Term {
    /// FNV-1a of 64 bits, folded in half.
    fn new(tag: u8, text: &[u8]) -> Self {
        let add = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        let hash = [tag].iter().chain(text).fold(0xcbf2_9ce4_8422_2325, add);
        Self((hash ^ (hash >> 32)) as u32)
    }

    fn published() -> Self {
        Self::new(b'p', b"")
    }

    fn of_a_run() -> Self {
        Self::new(b'r', b"")
    }

    fn run(key: i64) -> Self {
        Self::new(b'R', &key.to_le_bytes())
    }

    fn source(key: i64) -> Self {
        Self::new(b'e', &key.to_le_bytes())
    }

    fn key(mark: &str) -> Self {
        Self::new(b'k', mark.as_bytes())
    }

    fn subject(subject: &str) -> Self {
        Self::new(b's', subject.as_bytes())
    }

    fn event_type(name: &str) -> Self {
        Self::new(b't', name.as_bytes())
    }
}

/// A term for the text before each dot that is not among the first `skipped` bytes.
fn prefixes(name: &str, skipped: usize) -> impl Iterator<Item = Term> {
    let dots = name.bytes().enumerate().filter(|(_, byte)| *byte == b'.').take(MAX_PREFIXES);
    let dots = dots.filter(move |(dot, _)| *dot >= skipped);
    dots.map(|(dot, _)| Term::new(b'*', &name.as_bytes()[..dot]))
}

/// Passes the terms of an entry to `add`, some of them more than once.
pub(super) fn add_terms(entry: &Entry, mut add: impl FnMut(Term)) {
    // One term stands for the prefix that the types of all runs' events share.
    let shared = if entry.run.is_some() { RUN_EVENT_PREFIX.len() } else { 0 };
    let mut earlier_kinds = Vec::new();
    for event in entry.events() {
        // The events of an entry differ only in their types.
        if event.offset == 0 {
            add(Term::source(entry.source.key.0));
            match entry.run {
                Some(run) => [Term::of_a_run(), Term::run(run.key)].into_iter().for_each(&mut add),
                None => {
                    let subject = published_subject(&event).as_deref().map(Term::subject);
                    let key = entry.records.key_mark().map(Term::key);
                    [Term::published()].into_iter().chain(subject).chain(key).for_each(&mut add);
                }
            }
        }
        if !earlier_kinds.contains(&event.record.kind) {
            // A published event has its entry to itself.
            earlier_kinds.extend(entry.run.map(|_| event.record.kind));
            let name = eep_type(&event);
            prefixes(&name, shared).chain([Term::event_type(&name)]).for_each(&mut add);
        }
    }
}

/// The `subject` of the event's CloudEvent.
pub fn subject_of<'a>(feed: &Tenant, event: &Event<'a>) -> Option<Cow<'a, str>> {
    match run_of(feed, event) {
        Some(run) => Some(run.to_string().into()),
        None => published_subject(event),
    }
}

fn published_subject<'a>(event: &Event<'a>) -> Option<Cow<'a, str>> {
    let stored = event.record.subject;
    match stored.strip_prefix('"')?.strip_suffix('"') {
        Some(plain) if !plain.contains('\\') => Some(plain.into()),
        _ => json::from_str::<String>(stored).ok().map(Cow::Owned),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_shares_a_term_with_each_type_that_it_matches_however_deep() {
        let name = "a.b.c.d.e.f.g.h.i.j.k";
        let listed = Vec::from_iter(prefixes(name, 0).chain([Term::event_type(name)]));
        let finds = |pattern: &str| {
            let terms = Condition::Type(Pattern::parse(pattern).unwrap()).terms();
            terms.iter().any(|term| listed.contains(term))
        };
        for end in (1..=name.len()).step_by(2) {
            assert!(finds(&format!("{}.*", &name[..end])), "{end}");
        }
        assert!(finds(name) && !finds("a.b") && !finds("a.c.*") && !finds("b.*"));
    }
}
