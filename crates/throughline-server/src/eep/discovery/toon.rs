//! Writes JSON as TOON (Token-Oriented Object Notation). The format's own crate is not used, because
//! it rounds numbers to 64 bits and a profile's numbers must keep their digits.
//!
//! An array of objects is always a list, never a table. Recursion is bounded by the depth that a
//! stored value may have.

use std::borrow::Cow;

use throughline_json::Value;

/// `document` is an object.
pub(super) fn encode(document: &Value) -> String {
    members(document).join("\n")
}

fn members(object: &Value) -> Vec<String> {
    let members = object.as_object().into_iter().flatten();
    members.flat_map(|(name, value)| member(&key(name), value)).collect()
}

fn member(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(_) => block(format!("{key}:"), members(value)),
        Value::Array(items) => array(key, items),
        _ => vec![format!("{key}: {}", primitive(value))],
    }
}

fn array(key: &str, items: &[Value]) -> Vec<String> {
    let header = format!("{key}[{}]:", items.len());
    if items.is_empty() || items.iter().any(|item| item.is_object() || item.is_array()) {
        return block(header, items.iter().flat_map(list_item));
    }
    vec![format!("{header} {}", items.iter().map(primitive).collect::<Vec<_>>().join(","))]
}

fn list_item(item: &Value) -> Vec<String> {
    match item {
        Value::Object(_) => {
            let mut lines = members(item).into_iter();
            block(lines.next().map_or("-".to_owned(), |first| format!("- {first}")), lines)
        }
        Value::Array(items) => array("- ", items),
        _ => vec![format!("- {}", primitive(item))],
    }
}

fn block(head: String, body: impl IntoIterator<Item = String>) -> Vec<String> {
    [head].into_iter().chain(body.into_iter().map(|line| format!("  {line}"))).collect()
}

fn key(name: &str) -> Cow<'_, str> {
    let is_bare = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_bare { name.into() } else { quoted(name).into() }
}

/// A string is left unquoted only if it cannot be mistaken for anything else.
fn primitive(value: &Value) -> Cow<'_, str> {
    let Value::String(text) = value else { return value.to_string().into() };
    let is_bare = text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " ._-*/@".contains(c))
        && !["true", "false", "null"].contains(&text.as_str());
    if is_bare { text.as_str().into() } else { quoted(text).into() }
}

/// TOON has JSON's escapes without `\b` and `\f`.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            ..' ' => quoted += &format!("\\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
