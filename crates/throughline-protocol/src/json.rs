//! Users' JSON: the shapes that are stored, and small helpers for describing it.

use serde_json::Value;

pub type Object = serde_json::Map<String, Value>;

/// The deepest nesting that a stored value may have. The parser stops at 128 levels, and a value
/// must still be readable inside the event and the envelope around it.
pub const MAX_DEPTH: usize = 64;

/// serde_json reads an object whose first key starts like this as one of its own types.
const RESERVED_KEY_PREFIX: &str = "$serde_json::private::";

/// Checks that `value` will read back unchanged, and returns about its size as compact JSON.
/// The error completes a sentence whose subject is the value.
pub fn storable_size(value: &Value) -> Result<usize, String> {
    size_within(value, MAX_DEPTH)
}

/// [`storable_size`] for an object.
pub fn storable_object_size(object: &Object) -> Result<usize, String> {
    members_size_within(object, MAX_DEPTH - 1)
}

fn size_within(value: &Value, depth: usize) -> Result<usize, String> {
    let inner =
        || depth.checked_sub(1).ok_or_else(|| format!("nests deeper than {MAX_DEPTH} levels"));
    match value {
        Value::Null | Value::Bool(_) => Ok(5),
        Value::Number(number) => Ok(number.as_str().len()),
        Value::String(text) => Ok(text.len() + 2),
        Value::Array(items) => {
            let depth = inner()?;
            items.iter().try_fold(2, |size, item| Ok(size + size_within(item, depth)? + 1))
        }
        Value::Object(members) => members_size_within(members, inner()?),
    }
}

fn members_size_within(members: &Object, depth: usize) -> Result<usize, String> {
    members.iter().try_fold(2, |size, (key, member)| {
        if key.starts_with(RESERVED_KEY_PREFIX) {
            return Err(format!("has a key that starts with the reserved `{RESERVED_KEY_PREFIX}`"));
        }
        Ok(size + key.len() + size_within(member, depth)? + 4)
    })
}

/// Compact JSON. The serialiser fails only on a map whose keys are not strings, and no type here
/// has one.
pub fn to_text(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// The value's type as a message names it, such as "a string".
pub fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// The start of a user's text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    const LENGTH: usize = 200;
    match text.char_indices().nth(LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn refuses_what_would_not_read_back() {
        let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
        assert!(storable_size(&nested(MAX_DEPTH)).is_ok());
        assert_eq!(
            storable_size(&nested(MAX_DEPTH + 1)).unwrap_err(),
            "nests deeper than 64 levels"
        );
        assert!(storable_size(&json!([{"$serde_json::private::Number": "x"}])).is_err());
    }
}
