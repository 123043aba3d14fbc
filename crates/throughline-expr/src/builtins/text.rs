//! Filters and tests on strings.

use std::collections::BTreeSet;

use data_encoding::{BASE64, BASE64_NOPAD};
use throughline_json::Value;

use super::Call;
use crate::value::{self, integer, push_percent_encoded};
use crate::{Budget, ExprError, Result};

pub(super) fn count(value: &Value) -> Result<usize> {
    usize::try_from(integer(value)?).map_err(|_| ExprError::new("a count cannot be negative"))
}

pub(super) fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_uppercase() + &rest.to_lowercase()
}

pub(super) fn trim(call: &Call, budget: &mut Budget) -> Result<Value> {
    let text = value::string(call.subject)?;
    let Some(unwanted) = call.optional(0, value::string)? else { return Ok(text.trim().into()) };
    budget.spend_operations(unwanted.len())?;
    let unwanted: BTreeSet<char> = unwanted.chars().collect();
    Ok(text.trim_matches(|character| unwanted.contains(&character)).into())
}

pub(super) fn replace(call: &Call, budget: &mut Budget) -> Result<Value> {
    let (text, old) = (value::string(call.subject)?, value::string(call.argument(0))?);
    let new = value::text(call.argument(1), budget)?;
    let limit = call.optional(2, count)?.unwrap_or(usize::MAX);
    for _ in text.matches(old).take(limit) {
        budget.spend_operations(1)?;
        budget.spend_bytes(new.len())?;
    }
    Ok(text.replacen(old, &new, limit).into())
}

pub(super) fn split(call: &Call, budget: &mut Budget) -> Result<Value> {
    let text = value::string(call.subject)?;
    let limit = call.optional(1, count)?;
    let pieces: Box<dyn Iterator<Item = &str>> = match (call.optional(0, value::string)?, limit) {
        (Some(""), _) => return Err(ExprError::new("the separator is empty")),
        (None, Some(_)) => return Err(ExprError::new("`count` needs a separator")),
        (None, None) => Box::new(text.split_whitespace()),
        (Some(separator), None) => Box::new(text.split(separator)),
        (Some(separator), Some(limit)) => Box::new(text.splitn(limit.saturating_add(1), separator)),
    };
    pieces.map(|piece| budget.spend_values(1).map(|()| piece)).collect()
}

/// The result, with its `end`, is never longer than `length`.
pub(super) fn truncate(call: &Call, _: &mut Budget) -> Result<Value> {
    let (text, length) = (value::string(call.subject)?, count(call.argument(0))?);
    let end = call.optional(1, value::string)?.unwrap_or("...");
    if text.chars().nth(length).is_none() {
        return Ok(text.into());
    }
    let kept = text.chars().take(length.saturating_sub(end.chars().count()));
    Ok(kept.chain(end.chars()).take(length).collect::<String>().into())
}

pub(super) fn string(call: &Call, budget: &mut Budget) -> Result<Value> {
    value::text(call.subject, budget).map(Value::from)
}

pub(super) fn escape(call: &Call, budget: &mut Budget) -> Result<Value> {
    let mut out = String::new();
    let mut buffer = [0; 4];
    for character in value::text(call.subject, budget)?.chars() {
        let written = match character {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            '"' => "&#34;",
            '\'' => "&#39;",
            other => other.encode_utf8(&mut buffer),
        };
        budget.spend_bytes(written.len())?;
        out.push_str(written);
    }
    Ok(out.into())
}

/// An object becomes a query string by the rule of a request's `query`.
pub(super) fn urlencode(call: &Call, budget: &mut Budget) -> Result<Value> {
    let mut out = String::new();
    let Value::Object(members) = call.subject else {
        push_percent_encoded(&mut out, &value::text(call.subject, budget)?, budget)?;
        return Ok(out.into());
    };
    for (name, member) in members {
        let values = value::one_or_many(member);
        budget.spend_operations(values.len() + 1)?;
        for value in values.iter().filter(|value| !value.is_null()) {
            if !out.is_empty() {
                out.push('&');
            }
            push_percent_encoded(&mut out, name, budget)?;
            out.push('=');
            push_percent_encoded(&mut out, &value::text(value, budget)?, budget)?;
        }
    }
    Ok(out.into())
}

pub(super) fn b64encode(text: &str) -> String {
    BASE64.encode(text.as_bytes())
}

/// Takes either alphabet, with or without padding and line breaks.
pub(super) fn base64_bytes(text: &str) -> Result<Vec<u8>> {
    let symbols: Vec<u8> = (text.trim_end().trim_end_matches('=').bytes())
        .filter(|symbol| !symbol.is_ascii_whitespace())
        .map(|symbol| match symbol {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        })
        .collect();
    BASE64_NOPAD.decode(&symbols).map_err(|_| ExprError::new("the text is not base64"))
}

pub(super) fn b64decode(call: &Call, _: &mut Budget) -> Result<Value> {
    let bytes = base64_bytes(value::string(call.subject)?)?;
    String::from_utf8(bytes).map(Value::from).map_err(|_| ExprError::new("the bytes are not UTF-8"))
}

pub(super) fn starts_with(call: &Call, _: &mut Budget) -> Result<Value> {
    Ok(value::string(call.subject)?.starts_with(value::string(call.argument(0))?).into())
}

pub(super) fn ends_with(call: &Call, _: &mut Budget) -> Result<Value> {
    Ok(value::string(call.subject)?.ends_with(value::string(call.argument(0))?).into())
}
