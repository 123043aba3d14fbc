//! What a value is wanted for, and what each purpose refuses to turn into text.

use throughline_json::{self as json, Value};

use super::builtins::Call;
use super::{ExprError, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Value,
    /// One of a workflow's outputs. A path under a skipped step is null.
    Output,
    /// What another program looks things up by, such as a query or a header. Null is never text.
    Field,
    /// A URL's host or path. Nor may a part of that be missing.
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
        match (self, filter) {
            (Self::Value | Self::Output, _) => Ok(()),
            (Self::Path, "urlencode") if call.subject.is_array() => check_segment(call.subject),
            (Self::Path, "join") => {
                call.keys(1).unwrap_or_default().iter().try_for_each(check_segment)
            }
            (_, "join") => call
                .keys(1)
                .unwrap_or_default()
                .iter()
                .try_for_each(|item| self.check_written(item)),
            (_, "string" | "escape" | "urlencode") => self.check_written(call.subject),
            (_, "replace") => self.check_written(call.argument(1)),
            _ => Ok(()),
        }
    }
}

/// Refuses a value that names nothing in a URL's host or path.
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

/// Servers trim these, and text that was pasted or read from a file can hold any of them.
pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(|character| {
        character.is_whitespace()
            || character.is_control()
            || matches!(character, '\u{200b}' | '\u{feff}')
    })
}
