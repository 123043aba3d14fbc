//! Rules that depend on where a value will be used, such as that null may not become part of a URL.

use throughline_json::{self as json, Value};

use super::builtins::Call;
use super::{ExprError, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Value,
    /// One of a workflow's outputs. A path under a skipped step is null.
    Output,
    /// A query parameter, a header or another lookup key. Null may not be written into its text.
    Field,
    /// A URL's host or path. As `Field`, and a segment may not be empty.
    Path,
}

impl Purpose {
    /// Checks a value that is about to be written into text.
    pub fn check_written(self, value: &Value) -> Result<()> {
        if value.is_null() && matches!(self, Self::Field | Self::Path) {
            return Err(ExprError::new(
                "null would be written as the text `null`; give a value in its place with \
                 `default(…, true)`, or write `| tojson` if that text is meant",
            ));
        }
        Ok(())
    }

    /// Checks the operands of `~`, or of `+` on strings.
    pub fn check_joined(self, left: &Value, right: &Value) -> Result<()> {
        self.check_written(left)?;
        self.check_written(right)?;
        let opens_segment = |text: &str| text.ends_with('/') && !text.contains(['?', '#']);
        if self == Self::Path && left.as_str().is_some_and(opens_segment) {
            return check_segment(right);
        }
        Ok(())
    }

    /// Checks what a filter is about to write into text.
    pub fn check_call(self, filter: &str, call: &Call) -> Result<()> {
        let joined = || call.keys(1).unwrap_or_default().iter();
        match (self, filter) {
            (Self::Value | Self::Output, _) => Ok(()),
            (Self::Path, "urlencode") if call.subject.is_array() => check_segment(call.subject),
            (Self::Path, "join") => joined().try_for_each(check_segment),
            (_, "join") => joined().try_for_each(|item| self.check_written(item)),
            (_, "string" | "escape" | "urlencode") => self.check_written(call.subject),
            (_, "replace") => self.check_written(call.argument(1)),
            _ => Ok(()),
        }
    }
}

/// Refuses a value that would leave a URL's host or a segment of its path empty or meaningless.
pub(super) fn check_segment(value: &Value) -> Result<()> {
    let found = match value {
        Value::String(text) if text.is_empty() => "empty",
        Value::String(text) if is_blank(text) => "blank",
        Value::Null | Value::Array(_) | Value::Object(_) => json::kind(value),
        _ => return Ok(()),
    };
    Err(empty_segment_error(found))
}

pub(super) fn empty_segment_error(found: &str) -> ExprError {
    ExprError::new(format!(
        "a value in the URL's host or path is {found}, so the call would go to another resource"
    ))
}

/// Whether the text is only white space and invisible characters, which servers trim.
pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(|character| {
        character.is_whitespace()
            || character.is_control()
            || matches!(character, '\u{200b}' | '\u{feff}')
    })
}
