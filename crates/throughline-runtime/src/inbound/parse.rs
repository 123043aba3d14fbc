//! Reads a body by its `Content-Type`.

use bytes::Bytes;
use http::HeaderMap;
use throughline_engine::media::{self, Kind, MediaType, TextError};
use throughline_json::{self as json, Str, Value};
use throughline_protocol::{ApiError, ErrorCode};

use super::content::{Item, Shape, UNKNOWN_TYPE};
use super::{form, multipart, too_large};

const BODY: &str = "the body";

/// JSON is often sent under a client's default type, as `curl -d` labels everything a form. So an
/// object or an array is read as JSON under any type but a file's own.
pub(super) fn body(headers: &HeaderMap, bytes: Bytes) -> Result<Shape, ApiError> {
    let (media_type, whole) = (MediaType::of(headers), |value| Shape::Whole(Item::Value(value)));
    let first = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii().first();
    let is_form = media_type.essence == form::MEDIA_TYPE;
    let kind = media_type.kind();
    if bytes.is_empty() {
        return Ok(whole(Value::Null));
    }
    if kind == Kind::Json || is_form && first == Some(&b'{') {
        return json_of(BODY, text(BODY, &media_type, &bytes)?).map(whole);
    }
    if matches!(first, Some(b'{' | b'['))
        && (kind != Kind::Binary || media_type.essence == UNKNOWN_TYPE)
        && let Ok(text) = text(BODY, &media_type, &bytes)
    {
        match json_of(BODY, text) {
            Err(error) if error.code != ErrorCode::PayloadTooLarge => {}
            parsed => return parsed.map(whole),
        }
    }
    match kind {
        _ if is_form => {
            let fields = form::fields("the form", &media_type, &bytes)?.into_iter();
            Ok(Shape::Form(fields.map(|(name, text)| (name, Item::Value(text.into()))).collect()))
        }
        _ if media_type.essence == "multipart/form-data" => {
            multipart::fields(headers, bytes).map(Shape::Form)
        }
        Kind::Binary => Item::file(headers, "body", bytes).map(Shape::Whole),
        Kind::Undeclared if str::from_utf8(&bytes).is_err() => {
            Item::file(headers, "body", bytes).map(Shape::Whole)
        }
        _ => Ok(whole(Value::String(text(BODY, &media_type.or_declared_in(&bytes), &bytes)?))),
    }
}

/// `what` is the subject of an error, here and below.
pub(super) fn text(what: &str, media_type: &MediaType, bytes: &[u8]) -> Result<Str, ApiError> {
    media_type.decode(&bytes.to_vec().into()).map_err(|error| not_text(what, &error))
}

pub(super) fn not_text(what: &str, error: &TextError) -> ApiError {
    ApiError::new(ErrorCode::UnsupportedMediaType, format!("{what} {error}"))
}

pub(super) fn json_of(what: &str, text: Str) -> Result<Value, ApiError> {
    media::parse_json(text).map_err(|error| match error {
        json::Error::TooManyValues => too_large(format!("{what} is too large: {error}")),
        _ => ApiError::invalid(format!("{what} is not valid JSON: {error}")),
    })
}
