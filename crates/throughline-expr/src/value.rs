//! How the language reads a JSON value: as a condition, as text, or as the type that it needs.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use throughline_json::{self as json, Number, Object, Value};

use super::{Budget, ExprError, Result, number};

/// The error for a value of the wrong type. It names the type, and never quotes the value.
pub fn expected(what: &str, found: &Value) -> ExprError {
    ExprError::new(format!("expected {what}, found {}", json::kind(found)))
}

pub(super) fn string(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| expected("a string", value))
}

pub(super) fn number(value: &Value) -> Result<&Number> {
    value.as_number().ok_or_else(|| expected("a number", value))
}

pub(super) fn boolean(value: &Value) -> Result<bool> {
    value.as_bool().ok_or_else(|| expected("true or false", value))
}

pub(super) fn integer(value: &Value) -> Result<i64> {
    number::to_i64(number(value)?)
}

pub(super) fn list(value: &Value) -> Result<&[Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| expected("an array", value))
}

/// An array's items, or any other value alone.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(super) fn object(value: &Value) -> Result<&Object> {
    value.as_object().ok_or_else(|| expected("an object", value))
}

/// Null, false, zero and whatever is empty are false.
pub(super) fn is_true(value: &Value, budget: &mut Budget) -> Result<bool> {
    Ok(match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(digits) => {
            budget.spend_on_reading(value)?;
            !number::is_zero(digits)
        }
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
    })
}

/// A string as it is, and anything else as compact JSON.
pub(super) fn text<'a>(value: &'a Value, budget: &mut Budget) -> Result<Cow<'a, str>> {
    budget.spend_on_reading(value)?;
    match value {
        Value::String(text) => Ok(Cow::Borrowed(text)),
        Value::Number(number) => Ok(Cow::Borrowed(number.as_str())),
        other => json_text(other, budget).map(Cow::Owned),
    }
}

/// The value as compact JSON.
pub fn json_text(value: &Value, budget: &mut Budget) -> Result<String> {
    budget.spend_bytes(value.size())?;
    Ok(json::to_text(value))
}

/// Appends `text` with all but RFC 3986's unreserved characters percent-encoded.
pub(super) fn push_percent_encoded(
    out: &mut String,
    text: &str,
    budget: &mut Budget,
) -> Result<()> {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    for piece in utf8_percent_encode(text, ESCAPED) {
        budget.spend_bytes(piece.len())?;
        out.push_str(piece);
    }
    Ok(())
}
