//! Users' JSON: the shapes that are stored, and small helpers for describing it.

mod compare;
mod unparsed;

use serde_json::Value;

pub use compare::{Scientific, canonical, compare_numbers, values_equal};
pub use unparsed::{check_values, items, size_outside_strings};

pub type Object = serde_json::Map<String, Value>;

/// The deepest nesting that a stored value may have. The parser stops at 128 levels, and a value
/// must still be readable inside the event and the envelope around it.
pub const MAX_DEPTH: usize = 64;

/// serde_json reads an object whose first key starts like this as one of its own types.
const RESERVED_KEY_PREFIX: &str = "$serde_json::private::";

/// Parses JSON from outside. A reserved key is refused before the parser can act on it: it would
/// turn an object into a number, or start a new document with a fresh limit on depth.
pub fn parse(text: &[u8]) -> serde_json::Result<Value> {
    let text = without_bom(text);
    check_values(text).map_err(|fault| serde::de::Error::custom(format!("it {fault}")))?;
    let is_reserved = |key: &[u8]| {
        matches!(key.get(1), Some(b'$' | b'\\'))
            && serde_json::from_slice(key)
                .is_ok_and(|key: String| key.starts_with(RESERVED_KEY_PREFIX))
    };
    if quoted_keys(text).any(is_reserved) {
        return Err(serde::de::Error::custom(format!(
            "a key starts with the reserved `{RESERVED_KEY_PREFIX}`"
        )));
    }
    serde_json::from_slice(text)
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Each string that a colon follows, as it is written.
fn quoted_keys(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        loop {
            text = &text[text.iter().position(|byte| *byte == b'"')?..];
            let mut end = 1;
            while *text.get(end)? != b'"' {
                end += if text[end] == b'\\' { 2 } else { 1 };
            }
            let (string, rest) = text.split_at(end + 1);
            text = rest;
            if rest.trim_ascii_start().starts_with(b":") {
                return Some(string);
            }
        }
    })
}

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
        Value::String(text) => Ok(quoted_size(text)),
        Value::Array(items) => {
            let depth = inner()?;
            items.iter().try_fold(2, |size, item| Ok(size + size_within(item, depth)? + 1))
        }
        Value::Object(members) => members_size_within(members, inner()?),
    }
}

fn quoted_size(text: &str) -> usize {
    let size = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
        ..0x20 => 6,
        _ => 1,
    };
    text.bytes().map(size).sum::<usize>() + 2
}

fn members_size_within(members: &Object, depth: usize) -> Result<usize, String> {
    members.iter().try_fold(2, |size, (key, member)| {
        if key.starts_with(RESERVED_KEY_PREFIX) {
            return Err(format!("has a key that starts with the reserved `{RESERVED_KEY_PREFIX}`"));
        }
        Ok(size + quoted_size(key) + size_within(member, depth)? + 2)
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
    fn a_reserved_key_is_refused_however_it_is_spelled_and_is_harmless_as_a_value() {
        for text in [
            r#"[{"$serde_json::private::Number": "1"}]"#,
            r#"{"a\"": {"\u0024serde_json::private::RawValue" :"1"}}"#,
        ] {
            assert!(parse(text.as_bytes()).unwrap_err().to_string().contains("reserved"), "{text}");
        }
        let text = r#"{"$ref":"$serde_json::private::Number"}"#;
        assert_eq!(parse(text.as_bytes()).unwrap().to_string(), text);
    }

    #[test]
    fn a_size_counts_the_escapes_that_are_stored() {
        let value = json!("a\"\n\u{1}é");
        assert_eq!(storable_size(&value), Ok(value.to_string().len()));
    }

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
