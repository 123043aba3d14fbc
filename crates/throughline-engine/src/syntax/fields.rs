//! Reads a tree as the types that a workflow needs. Each reader reports what it refuses.

use std::ops::RangeInclusive;

use throughline_json::{Value, excerpt};

use super::unsupported::Feature;
use super::{Report, Shape, Tree};
use crate::duration;

/// What other workflow formats call our keys.
const SYNONYMS: &[(&str, &str)] = &[
    ("needs", "after"),
    ("depends_on", "after"),
    ("if", "when"),
    ("condition", "when"),
    ("approvers", "approversList"),
    ("approversList", "approvers"),
    ("quorum", "requiredApprovals"),
    ("requiredApprovals", "quorum"),
    ("retries", "retry"),
    ("max_attempts", "attempts"),
    ("duration", "for"),
    ("params", "query"),
    ("backoff", "factor"),
    ("prompt", "question"),
    ("title", "question"),
    ("prompt", "title"),
    ("message", "title"),
    ("event_type", "event"),
    ("match", "correlation"),
    ("error", "message"),
    ("reason", "message"),
    ("foreach", "for_each"),
    ("loop", "for_each"),
    ("with_items", "for_each"),
    ("parallelism", "concurrency"),
    ("max_parallel", "concurrency"),
    ("interval", "delay"),
    ("every", "delay"),
    ("undo", "compensate"),
    ("rollback", "compensate"),
    ("compensation", "compensate"),
    ("on_error", "on_failure"),
    ("jobs", "steps"),
    ("tasks", "steps"),
];

impl Tree {
    /// Reports that the value is not `wanted`.
    pub fn mistyped<T>(&self, wanted: &str, hint: &str, report: &Report) -> Option<T> {
        if !self.is_broken() {
            let message = format!("{} must be {wanted}, not {}", self.subject(), self.describe());
            report.error(&self.location, message, hint);
        }
        None
    }

    pub fn text(&self, report: &Report) -> Option<&str> {
        let hint = match self.shape {
            Shape::Scalar(Value::Bool(_) | Value::Number(_)) => "put it in quotes",
            _ => "write one piece of text here",
        };
        self.as_str().or_else(|| self.mistyped("text", hint, report))
    }

    /// Text that is not empty.
    pub fn label(&self, report: &Report) -> Option<&str> {
        match self.text(report)? {
            "" => {
                report.refuse(&self.location, format!("{} is empty", self.subject()), "fill it in")
            }
            text => Some(text),
        }
    }

    pub fn flag(&self, report: &Report) -> Option<bool> {
        match self.shape {
            Shape::Scalar(Value::Bool(flag)) => Some(flag),
            _ => self.mistyped("true or false", "write `true` or `false`, with no quotes", report),
        }
    }

    pub fn number(&self, range: RangeInclusive<f64>, report: &Report) -> Option<f64> {
        self.as_number().filter(|number| range.contains(number)).or_else(|| {
            let wanted = format!("a number from {} to {}", range.start(), range.end());
            self.mistyped(&wanted, "write a number in that range, with no quotes", report)
        })
    }

    pub fn count(&self, range: RangeInclusive<u32>, report: &Report) -> Option<u32> {
        let fits = |number: &f64| {
            number.fract() == 0.0
                && (f64::from(*range.start())..=f64::from(*range.end())).contains(number)
        };
        self.as_number().filter(fits).map(|number| number as u32).or_else(|| {
            let wanted = format!("a whole number from {} to {}", range.start(), range.end());
            self.mistyped(&wanted, "write a number in that range, with no quotes", report)
        })
    }

    pub fn as_number(&self) -> Option<f64> {
        match &self.shape {
            Shape::Scalar(value) => value.as_f64(),
            _ => None,
        }
    }

    /// A number of some unit of time. `wanted` names it in the error.
    pub fn non_negative(&self, wanted: &str, report: &Report) -> Option<f64> {
        let hint = "write a number from 0 up, with no unit and no quotes";
        let number = self.as_number().filter(|number| *number >= 0.0);
        number.or_else(|| self.mistyped(wanted, hint, report))
    }

    /// A duration such as `30s`, in whole milliseconds.
    pub fn as_millis(&self) -> Option<u64> {
        let span = duration::parse(self.as_str()?).ok()?;
        Some(u64::try_from(span.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX))
    }

    pub fn list(&self, report: &Report) -> Option<&[Self]> {
        match &self.shape {
            Shape::List(items) => Some(items),
            _ => self.mistyped("a list", "put its items in `[ ]`", report),
        }
    }

    /// The items of a list, or else the value as the only item.
    pub fn one_or_many(&self) -> &[Self] {
        match &self.shape {
            Shape::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn members(&self, report: &Report) -> Option<&[(String, Self)]> {
        match &self.shape {
            Shape::Map(members) => Some(members),
            _ => self.mistyped("a map", "write it as `key: value` pairs", report),
        }
    }

    /// One of `names`, as `parse` reads it.
    pub fn choice<T>(
        &self,
        names: &[&str],
        parse: impl Fn(&str) -> Option<T>,
        report: &Report,
    ) -> Option<T> {
        let name = self.text(report)?;
        parse(name).or_else(|| {
            let message = format!("{} cannot be `{}`", self.subject(), excerpt(name));
            report.refuse(&self.location, message, report.hint_among(name, names.iter().copied()))
        })
    }

    pub fn one_of(&self, names: &[&'static str], report: &Report) -> Option<&'static str> {
        self.choice(names, |name| names.iter().copied().find(|known| *known == name), report)
    }

    /// Whether the value asks for nothing: `false`, or a map or list of nothing but `false`.
    fn is_off(&self) -> bool {
        self.is(false)
            || matches!(self.shape, Shape::Map(_) | Shape::List(_))
                && self.children().all(|child| child.is(false))
    }
}

/// Keys that restrain a step. If one were ignored, the step would do what its author meant to
/// prevent.
const SAFEGUARDS: &[&str] = &[
    "approvers",
    "approversList",
    "approverRefs",
    "quorum",
    "requiredApprovals",
    "self_approval",
    "selfApproval",
    "at_most_once",
    "atMostOnce",
    "when",
    "sensitive",
    "compensate",
];

/// The keys that a map may have.
pub struct Layout<'a> {
    /// The map as a message names it, such as "an edge".
    what: &'a str,
    keys: &'a [&'static str],
    unsupported: &'a [(&'static str, Feature)],
    others: Others,
}

/// What becomes of a key that a layout does not list.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    Refused,
    Warned,
    RefusedIfMisspelt,
}

impl<'a> Layout<'a> {
    /// Any other key is an error.
    pub const fn closed(what: &'a str, keys: &'a [&'static str]) -> Self {
        Self { what, keys, unsupported: &[], others: Others::Refused }
    }

    /// Any other key is kept, with a warning that it does nothing, unless it is meant as one of the
    /// [`SAFEGUARDS`].
    pub const fn open(what: &'a str, keys: &'a [&'static str]) -> Self {
        Self { what, keys, unsupported: &[], others: Others::Warned }
    }

    /// For a map whose other keys are not known. Only a misspelling of one of these is an error.
    pub const fn partial(what: &'a str, keys: &'a [&'static str]) -> Self {
        Self { what, keys, unsupported: &[], others: Others::RefusedIfMisspelt }
    }

    /// Keys that ask for a feature which this version does not have.
    pub const fn unsupported(self, unsupported: &'a [(&'static str, Feature)]) -> Self {
        Self { unsupported, ..self }
    }

    pub fn read<'t>(&self, tree: &'t Tree, report: &'t Report) -> Option<Fields<'t>> {
        let members = tree.members(report)?;
        let absent: Vec<_> =
            self.keys.iter().copied().filter(|key| tree.get(key).is_none()).collect();
        let mut misspelt = Vec::new();
        for (key, value) in members.iter().filter(|(key, _)| !self.keys.contains(&key.as_str())) {
            if let Some((_, feature)) = self.unsupported.iter().find(|(name, _)| name == key) {
                if !value.is_off() {
                    report.refuse_unsupported(&value.key_location(), *feature);
                }
                continue;
            }
            let synonym = SYNONYMS.iter().find(|(word, ours)| word == key && absent.contains(ours));
            let meant = synonym.map(|(_, ours)| *ours);
            let meant = meant.or_else(|| report.nearest(key, absent.iter().copied()));
            let hint = match meant {
                Some(meant) => format!("did you mean `{meant}`?"),
                None if self.others == Others::RefusedIfMisspelt => continue,
                None => report.hint_among(key, self.keys.iter().copied()),
            };
            let is_safeguard =
                [Some(key.as_str()), meant].iter().flatten().any(|key| SAFEGUARDS.contains(key));
            let key = excerpt(key);
            if self.others == Others::Warned && (!is_safeguard || report.is_stored_revision()) {
                report.warn(&value.key_location(), format!("`{key}` has no effect here"), hint);
            } else {
                let message = format!("{} has no key `{key}`", self.what);
                report.error(&value.key_location(), message, hint);
                misspelt.extend(meant.map(|meant| (meant, value.broken())));
            }
        }
        Some(Fields { tree, report, what: self.what.to_owned(), misspelt })
    }
}

/// A map whose keys have been checked.
pub struct Fields<'t> {
    pub tree: &'t Tree,
    report: &'t Report,
    what: String,
    /// A misspelt key reads as broken, so it is not also reported as missing.
    misspelt: Vec<(&'static str, Tree)>,
}

impl Fields<'_> {
    pub fn get(&self, key: &str) -> Option<&Tree> {
        let misspelt = || self.misspelt.iter().find(|(meant, _)| *meant == key);
        self.tree.get(key).or_else(|| misspelt().map(|(_, broken)| broken))
    }

    /// Like `get`, but takes a key with no value as absent, as an empty section of a YAML file is.
    pub fn filled(&self, key: &str) -> Option<&Tree> {
        self.get(key).filter(|value| !value.is_null())
    }

    pub fn required(&self, key: &str) -> Option<&Tree> {
        self.get(key).or_else(|| {
            let message = format!("{} needs `{key}`", self.what);
            self.report.refuse(&self.tree.key_location(), message, format!("add the key `{key}`"))
        })
    }

    /// False if the key is absent.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(|value| value.flag(self.report)).unwrap_or(false)
    }

    /// Checks that each of these keys holds text, if it is there.
    pub fn expect_text(&self, keys: &[&str]) {
        for value in keys.iter().filter_map(|key| self.get(key)) {
            value.text(self.report);
        }
    }

    /// The one of `keys` that is present. Any later one in the file is an error.
    pub fn at_most_one(&self, keys: &[&'static str]) -> Option<(&'static str, &Tree)> {
        let mut present: Vec<_> =
            keys.iter().filter_map(|key| Some((*key, self.get(key)?))).collect();
        present.sort_by_key(|(_, value)| (value.is_broken(), value.key_position));
        let (first, others) = present.split_first()?;
        for (_, other) in others.iter().filter(|(_, other)| !other.is_broken()) {
            let message = format!("{} cannot go with {}", other.subject(), first.1.subject());
            self.report.error(&other.key_location(), message, "keep one of them");
        }
        Some(*first)
    }
}

/// Collects the items, or returns `None` if any is `None`. Unlike `collect` it goes on to the end,
/// so that every item's problems are reported.
pub fn every<T>(items: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    let items: Vec<_> = items.into_iter().collect();
    items.into_iter().collect()
}

/// Reads a value that may be absent. The outer `None` means that it is there and was refused.
pub fn optional<'t, T>(
    tree: Option<&'t Tree>,
    read: impl FnOnce(&'t Tree) -> Option<T>,
) -> Option<Option<T>> {
    tree.map_or(Some(None), |tree| read(tree).map(Some))
}
