//! A value in a gate's configuration, with its path. Every error starts with that path.

use std::fmt::Display;
use std::ops::RangeInclusive;

use throughline_json::{Object, Value, excerpt, kind};
use throughline_protocol::suggest::{did_you_mean, nearest};

pub(super) struct Field<'a> {
    value: &'a Value,
    path: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, path: "gates".to_owned() }
    }

    pub fn error(&self, cause: impl Display) -> String {
        format!("{}: {cause}", self.path)
    }

    fn expected(&self, wanted: &str) -> String {
        self.error(format!("must be {wanted}, not {}", kind(self.value)))
    }

    fn member(&self, name: &str, value: &'a Value) -> Self {
        Self { value, path: format!("{}.{}", self.path, excerpt(name)) }
    }

    fn object(&self) -> Result<&'a Object, String> {
        self.value.as_object().ok_or_else(|| self.expected("an object"))
    }

    fn count(&self, count: usize, range: RangeInclusive<usize>, unit: &str) -> Result<(), String> {
        let bounds = match (range.contains(&count), range.into_inner()) {
            (true, _) => return Ok(()),
            (_, (0, most)) => format!("at most {most}"),
            (_, (least, most)) => format!("{least} to {most}"),
        };
        Err(self.error(format!("must have {bounds} {unit}, not {count}")))
    }

    /// Checks that this is an object with no keys but `known`.
    pub fn only(&self, known: &[&str]) -> Result<(), String> {
        match self.object()?.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(self.error(unknown("key", key, known))),
            None => Ok(()),
        }
    }

    pub fn optional(&self, name: &str) -> Option<Self> {
        self.value.get(name).map(|value| self.member(name, value))
    }

    pub fn required(&self, name: &str) -> Result<Self, String> {
        let keys = self.object()?.keys().map(|key| key.as_str());
        self.optional(name).ok_or_else(|| match nearest(name, keys) {
            Some(key) => self.error(format!("has `{key}`; did you mean `{name}`?")),
            None => self.error(format!("needs `{name}`")),
        })
    }

    pub fn entries(&self, allowed: RangeInclusive<usize>) -> Result<Vec<(&'a str, Self)>, String> {
        let object = self.object()?;
        self.count(object.len(), allowed, "entries")?;
        Ok(object.iter().map(|(name, value)| (name.as_str(), self.member(name, value))).collect())
    }

    pub fn items(&self, allowed: RangeInclusive<usize>) -> Result<Vec<Self>, String> {
        let items = self.value.as_array().ok_or_else(|| self.expected("an array"))?;
        self.count(items.len(), allowed, "items")?;
        let item = |(index, value)| Self { value, path: format!("{}[{index}]", self.path) };
        Ok(items.iter().enumerate().map(item).collect())
    }

    pub fn text(&self) -> Result<&'a str, String> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn text_within(&self, allowed: RangeInclusive<usize>) -> Result<&'a str, String> {
        let text = self.text()?;
        self.count(text.chars().count(), allowed, "characters")?;
        Ok(text)
    }

    /// The text, which must be one of `known`. `what` names such a value in the error.
    pub fn one_of(&self, what: &str, known: &[&str]) -> Result<&'a str, String> {
        let text = self.text()?;
        if known.contains(&text) { Ok(text) } else { Err(self.error(unknown(what, text, known))) }
    }
}

fn unknown(what: &str, word: &str, known: &[&str]) -> String {
    let mut advice = did_you_mean(word, known.iter().copied());
    if advice.is_empty() {
        advice = format!("; expected `{}`", known.join("` or `"));
    }
    format!("unknown {what} `{}`{advice}", excerpt(word))
}
