//! Event types, and the patterns that select them. Both grammars are wider than EEP's, so that a
//! publisher can keep the names that it had elsewhere.

use serde::{Deserialize, Serialize};

use crate::is_name;
use throughline_json::excerpt;

const MAX_LENGTH: usize = 256;

fn is_segment(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

fn is_dotted_name(text: &str) -> bool {
    text.split('.').all(is_segment)
}

/// Whether a name that goes on with `rest` has come to the end of a segment.
fn ends_a_segment(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with('.')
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
    match is_dotted_name(text) {
        true => Ok(()),
        false => Err(format!(
            "`{}` is not an event type; one has letters, digits, `_` and `-` between single dots, like `com.example.invoice.paid`",
            excerpt(text)
        )),
    }
}

/// Checks the type of an event that an application publishes.
pub fn check_published_type(text: &str) -> Result<(), String> {
    /// Only the host publishes under these prefixes, so subscribers can trust such events.
    const RESERVED: [&str; 2] = ["dev.openwop", "com.eep"];
    check_event_type(text)?;
    let is_below = |stem: &&str| {
        text.split_at_checked(stem.len())
            .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(stem) && ends_a_segment(rest))
    };
    match RESERVED.into_iter().find(is_below) {
        Some(prefix) => Err(format!("the types `{prefix}.*` are the host's own")),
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

/// A name, `a.b.*` for `a.b` and everything below it, or `*` for everything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pattern(String);

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        let stem = text.strip_suffix(".*").unwrap_or(text);
        check_length(stem)?;
        match text == "*" || is_dotted_name(stem) {
            true => Ok(Self(text.to_owned())),
            false => Err(format!(
                "`{}` is not a pattern; one is a type, `*`, or the start of a type and `.*`, like `com.example.*`",
                excerpt(text)
            )),
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        match self.0.strip_suffix(".*") {
            Some(stem) => name.strip_prefix(stem).is_some_and(ends_a_segment),
            None => name == self.0 || self.0 == "*",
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
        for bad in ["*.*", "*.x", "a.*.b", "a.b*", "a b", "a..b", "", "a.", ".a", "é", "~a"] {
            assert!(Pattern::parse(bad).is_err(), "{bad}");
            assert!(check_event_type(bad).is_err(), "{bad}");
        }
        assert!(check_event_type("*").is_err() && check_event_type("a.*").is_err());
    }

    #[test]
    fn takes_the_names_of_other_services_and_tells_their_cases_apart() {
        for name in ["user.signUp", "order-created", "invoice_paid", "Invoice.Paid", "v2.3d"] {
            assert_eq!(check_published_type(name), Ok(()));
            assert!([name, "*"].iter().all(|text| Pattern::parse(text).unwrap().matches(name)));
        }
        assert!(!Pattern::parse("invoice.*").unwrap().matches("Invoice.Paid"));
    }

    #[test]
    fn the_hosts_own_types_are_reserved_in_any_case() {
        for name in ["com.eep", "COM.EEP.subscription.paused", "Dev.OpenWOP.event.run.completed"] {
            assert!(check_published_type(name).unwrap_err().ends_with("the host's own"), "{name}");
        }
        assert_eq!(check_published_type("com.eeprom.wiped"), Ok(()));
    }
}
