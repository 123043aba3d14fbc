//! EEP's event types, and the patterns that select them.

use serde::{Deserialize, Serialize};

use crate::is_name;
use throughline_json::excerpt;

const MAX_LENGTH: usize = 256;

fn is_segment(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

fn is_dotted_name(text: &str) -> bool {
    text.split('.').all(is_segment)
}

fn check_length(name: &str) -> Result<(), String> {
    match name.len() <= MAX_LENGTH {
        true => Ok(()),
        false => {
            Err(format!("`{}` is longer than a type's {MAX_LENGTH} characters", excerpt(name)))
        }
    }
}

pub fn check_event_type(text: &str) -> Result<(), String> {
    check_length(text)?;
    match text.split_once('.') {
        Some((first, _)) if is_dotted_name(text) && !first.contains('_') => Ok(()),
        _ => Err(format!(
            "`{}` is not an event type; one reads like `com.example.invoice.paid`, in lower case, with `_` for `-`",
            excerpt(text)
        )),
    }
}

/// Checks the type of an event that an application publishes.
pub fn check_published_type(text: &str) -> Result<(), String> {
    /// Only the host publishes under these prefixes, so subscribers can trust such events.
    const RESERVED: [&str; 2] = ["dev.openwop.", "com.eep."];
    check_event_type(text)?;
    match RESERVED.iter().find(|prefix| format!("{text}.").starts_with(**prefix)) {
        Some(prefix) => Err(format!("the types `{prefix}*` are the host's own")),
        None => Ok(()),
    }
}

pub fn check_source_name(name: &str) -> Result<(), String> {
    if is_name(name) && !name.starts_with("did:") && name.bytes().any(|byte| byte != b'.') {
        return Ok(());
    }
    Err(format!(
        "`{}` cannot name an entity; a name has 1 to 128 letters, digits or `._~:-`",
        excerpt(name)
    ))
}

/// A type without its reverse domain, which is taken to be its first two segments. A type with no
/// more than those has no domain.
pub fn without_domain(event_type: &str) -> &str {
    event_type.splitn(3, '.').nth(2).unwrap_or(event_type)
}

/// A name, or `a.b.*` for `a.b` and everything below it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pattern(String);

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        let stem = text.strip_suffix(".*").unwrap_or(text);
        check_length(stem)?;
        match is_dotted_name(stem) {
            true => Ok(Self(text.to_owned())),
            false => Err(format!(
                "`{}` is not a pattern; one is a type in lower case, or its start and `.*`, like `com.example.*`",
                excerpt(text)
            )),
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        match self.0.strip_suffix(".*") {
            Some(stem) => {
                name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            }
            None => name == self.0,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_too_long_is_refused_as_that() {
        let longest = format!("a.{}", "b".repeat(MAX_LENGTH - 2));
        assert!(
            check_event_type(&longest).is_ok() && Pattern::parse(&format!("{longest}.*")).is_ok()
        );
        let too_long = longest + "b";
        assert!(check_event_type(&too_long).unwrap_err().ends_with("256 characters"));
        assert!(Pattern::parse(&too_long).unwrap_err().ends_with("256 characters"));
    }

    #[test]
    fn a_wildcard_covers_its_stem_and_whole_segments_below_it() {
        let pattern = Pattern::parse("a.b.*").unwrap();
        let matched =
            ["a.b", "a.b.c", "a.b.c_d.e", "a.bc", "a", "x.a.b"].map(|name| pattern.matches(name));
        assert_eq!(matched, [true, true, true, false, false, false]);
        assert!(!Pattern::parse("a.b").unwrap().matches("a.b.c"));
    }

    #[test]
    fn refuses_what_the_grammars_leave_out() {
        for bad in ["*", "*.x", "a.*.b", "a.b*", "A.b", "a-b.c", "a..b", "", "a.1b"] {
            assert!(Pattern::parse(bad).is_err(), "{bad}");
            assert!(check_event_type(bad).is_err(), "{bad}");
        }
        assert!(check_event_type("paid").is_err() && check_event_type("a_b.c").is_err());
        assert!(check_event_type("invoice.past_due").is_ok());
    }
}
