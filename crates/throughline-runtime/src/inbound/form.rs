//! Reads queries and URL-encoded forms. Bytes that do not decode are refused, never replaced.

use std::borrow::Cow;

use http::HeaderMap;
use percent_encoding::percent_decode;
use throughline_engine::media::{MediaType, TextError};
use throughline_json::{Object, Value};
use throughline_protocol::ApiError;

use super::parse::not_text;
use super::too_large;

pub(super) const MEDIA_TYPE: &str = "application/x-www-form-urlencoded";

/// The field in which a browser names the charset of a form's other fields.
pub(super) const CHARSET_FIELD: &str = "_charset_";

/// A field takes two bytes to send, and about a hundred to hold.
const MAX_FIELDS: usize = 100_000;

type Fields = Vec<(String, String)>;

pub(crate) fn query(text: &str, charset: Option<String>) -> Result<Object, ApiError> {
    let fields = fields("the query", &MediaType::default().with_charset(charset), text.as_bytes())?;
    Ok(by_name(fields.into_iter().map(|(name, value)| (name, value.into()))))
}

/// The body's fields, or `None` if its `Content-Type` is not a form's.
pub(crate) fn fields_if_labelled(
    headers: &HeaderMap,
    body: &[u8],
) -> Option<Result<Fields, ApiError>> {
    let media_type = MediaType::of(headers);
    (media_type.essence == MEDIA_TYPE).then(|| fields("the form", &media_type, body))
}

/// The names and values in their order. `what` is the subject of an error.
pub(super) fn fields(what: &str, media_type: &MediaType, text: &[u8]) -> Result<Fields, ApiError> {
    let encoded = text.split(|&byte| byte == b'&').filter(|field| !field.is_empty()).map(|field| {
        let mut halves = field.splitn(2, |&byte| byte == b'=');
        (halves.next().unwrap_or_default(), halves.next().unwrap_or_default())
    });
    let encoded = Vec::from_iter(encoded.take(MAX_FIELDS + 1));
    if encoded.len() > MAX_FIELDS {
        return Err(too_large(format!("{what} has more than {MAX_FIELDS} fields")));
    }
    let named = encoded.iter().find(|(name, _)| *name == CHARSET_FIELD.as_bytes());
    let charset = charset(media_type, named.map(|(_, label)| *label));
    let encoding = MediaType::default().with_charset(charset).encoding();
    let encoding = encoding.map_err(|error| not_text(what, &error))?;
    let decode = |escaped: &[u8]| {
        let spaced = escaped.iter().map(|&byte| if byte == b'+' { b' ' } else { byte });
        let bytes = Vec::from_iter(percent_decode(&Vec::from_iter(spaced)));
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
        text.map(Cow::into_owned)
            .ok_or_else(|| not_text(what, &TextError::Malformed(encoding.name())))
    };
    encoded.into_iter().map(|(name, value)| Ok((decode(name)?, decode(value)?))).collect()
}

/// A form's charset: the one in its `Content-Type`, or else the one in its [`CHARSET_FIELD`].
pub(super) fn charset(media_type: &MediaType, field: Option<&[u8]>) -> Option<String> {
    let label = field.filter(|label| !label.is_empty());
    let label = label.map(|label| label.escape_ascii().take(40).map(char::from).collect());
    media_type.charset.clone().or(label)
}

/// A repeated name gets an array of its values.
pub(super) fn by_name(fields: impl Iterator<Item = (String, Value)>) -> Object {
    let mut lists = Object::new();
    for (name, value) in fields {
        match lists.entry(name.into()).or_insert(Value::Null) {
            Value::Array(values) => values.push(value),
            first => *first = vec![value].into(),
        }
    }
    let one_or_many = |list: &Value| match list.as_array().map(Vec::as_slice) {
        Some([only]) => only.clone(),
        _ => list.clone(),
    };
    lists.iter().map(|(name, list)| (name.to_string(), one_or_many(list))).collect()
}
