//! Collects the problems of one file.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use throughline_protocol::suggest;

use super::reference::{Kind, Named, Reference};
use super::unsupported::Feature;
use super::{Location, MAX_PROBLEMS, Position, Problem, Severity};

/// The pairs of characters that all the suggestions for one file may compare. Without a bound, a
/// file of many long names and many typos would cost their product.
const SUGGESTION_WORK: usize = 20_000_000;

/// Keyed so that problems come in the file's order, and one that aliases repeat is listed once.
type Listing = RefCell<BTreeMap<(Position, String), Problem>>;

#[derive(Default)]
pub struct Report {
    errors: Listing,
    warnings: Listing,
    references: RefCell<BTreeMap<Named, Location>>,
    suggestion_work: Cell<usize>,
    is_stored_revision: bool,
}

impl Report {
    /// For a stored revision, which must load even where a new file would be refused.
    pub fn for_stored_revision() -> Self {
        Self { is_stored_revision: true, ..Self::default() }
    }

    pub fn is_stored_revision(&self) -> bool {
        self.is_stored_revision
    }

    pub fn error(&self, location: &Location, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Severity::Error, location, message.into(), hint.into(), None);
    }

    pub fn warn(&self, location: &Location, message: impl Into<String>, hint: impl Into<String>) {
        self.add(Severity::Warning, location, message.into(), hint.into(), None);
    }

    /// Reports an error and returns `None`, for a reader to return in turn.
    pub fn refuse<T>(
        &self,
        location: &Location,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Option<T> {
        self.error(location, message, hint);
        None
    }

    pub fn refuse_unsupported(&self, location: &Location, feature: Feature) {
        let message = format!("this version of Throughline does not have {}", feature.name);
        self.add(Severity::Error, location, message, feature.instead.to_owned(), feature.family);
    }

    pub fn refuse_unsupported_type(&self, location: &Location, type_id: &str, feature: Feature) {
        let (name, type_id) = (feature.name, throughline_json::excerpt(type_id));
        let message = format!("this version of Throughline does not have {name} (`{type_id}`)");
        self.add(Severity::Error, location, message, feature.instead.to_owned(), feature.family);
    }

    /// Notes that the file names something outside itself.
    pub fn refer(&self, location: &Location, kind: Kind, name: &str) {
        let mut references = self.references.borrow_mut();
        let named = Named { kind, name: name.to_owned() };
        let first = references.entry(named).or_insert_with(|| location.clone());
        if location.position < first.position {
            *first = location.clone();
        }
    }

    pub fn references(&self) -> Vec<Reference> {
        let mut noted = Vec::from_iter(self.references.take());
        noted.sort_by_key(|(_, location)| location.position);
        let reference = |(to, Location { position: Position { line, column }, path })| Reference {
            to,
            line,
            column,
            path: path.to_string(),
        };
        noted.into_iter().map(reference).collect()
    }

    fn add(
        &self,
        severity: Severity,
        location: &Location,
        message: String,
        hint: String,
        missing_capability: Option<&'static str>,
    ) {
        let mut listing = match severity {
            Severity::Error => self.errors.borrow_mut(),
            Severity::Warning => self.warnings.borrow_mut(),
        };
        let last = listing.keys().next_back().map(|(position, _)| *position);
        if listing.len() == MAX_PROBLEMS && last <= Some(location.position) {
            return;
        }
        let Position { line, column } = location.position;
        listing.entry((location.position, message.clone())).or_insert_with(|| {
            let (path, missing) = (location.path.to_string(), None);
            Problem { severity, line, column, path, message, hint, missing, missing_capability }
        });
        if listing.len() > MAX_PROBLEMS {
            listing.pop_last();
        }
    }

    /// The candidate that `word` most nearly spells.
    pub fn nearest<'a>(
        &self,
        word: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Option<&'a str> {
        let affordable = candidates.into_iter().take_while(|candidate| {
            let work = word.len().max(8).saturating_mul(candidate.len().max(8));
            self.suggestion_work.update(|spent| spent.saturating_add(work));
            self.suggestion_work.get() <= SUGGESTION_WORK
        });
        suggest::nearest(word, affordable)
    }

    /// A hint that names the likely word, or else the first few candidates.
    pub fn hint_among<'a>(
        &self,
        word: &str,
        candidates: impl Iterator<Item = &'a str> + Clone,
    ) -> String {
        const MOST: usize = 20;
        if let Some(meant) = self.nearest(word, candidates.clone()) {
            return format!("did you mean `{meant}`?");
        }
        let mut names: Vec<_> = candidates.take(MOST + 1).map(throughline_json::excerpt).collect();
        if let Some(beyond) = names.get_mut(MOST) {
            "…".clone_into(beyond);
        }
        match names.is_empty() {
            true => "remove it".to_owned(),
            false => format!("use one of: {}", names.join(", ")),
        }
    }

    /// The result with its warnings, or every problem if there was an error. Where the list is too
    /// long, warnings give way to errors.
    pub fn conclude<T>(self, result: Option<T>) -> Result<(T, Vec<Problem>), Vec<Problem>> {
        let errors = self.errors.into_inner();
        let result = result.filter(|_| errors.is_empty());
        let all = errors.into_values().chain(self.warnings.into_inner().into_values());
        let mut problems: Vec<_> = all.take(MAX_PROBLEMS).collect();
        problems.sort_by_key(|problem| (problem.line, problem.column));
        match result {
            Some(result) => Ok((result, problems)),
            None => Err(problems),
        }
    }
}

/// A hint that names the word which was probably `meant`, if there is one.
pub fn hint_for(meant: Option<&str>, otherwise: &str) -> String {
    meant.map_or_else(|| otherwise.to_owned(), |meant| format!("did you mean `{meant}`?"))
}
