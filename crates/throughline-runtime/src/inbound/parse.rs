//! Reads a body by its `Content-Type`.

use bytes::Bytes;
use http::HeaderMap;
use throughline_engine::media::{self, Kind, MediaType, TextError};
use throughline_json::{self as json, Str, Value};
use throughline_protocol::{ApiError, ErrorCode};

use super::content::{Item, Shape, given_name};
use super::{form, multipart, too_large};

const BODY: &str = "the body";

/// JSON is often sent under a client's default type, as `curl -d` labels everything a form. So an
/// object or an array is read as JSON under any type, unless it is sent as a file with a name.
/// `charset` replaces the declared one, and makes text of what would be a file without a name.
pub(super) fn body(
    headers: &HeaderMap,
    charset: Option<String>,
    bytes: Bytes,
) -> Result<Shape, ApiError> {
    let (declared, whole) = (MediaType::of(headers), |value| Shape::Whole(Item::Value(value)));
    let is_named = given_name(headers).is_some();
    let kind = match declared.kind() {
        Kind::Binary | Kind::Undeclared if charset.is_some() && !is_named => Kind::Text,
        kind => kind,
    };
    let media_type = declared.with_charset(charset);
    let first = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii().first();
    let is_form = media_type.essence == form::MEDIA_TYPE;
    if bytes.is_empty() {
        return Ok(whole(Value::Null));
    }
    if kind == Kind::Json || is_form && first == Some(&b'{') {
        return json_of(BODY, text(BODY, &media_type, &bytes)?).map(whole);
    }
    if matches!(first, Some(b'{' | b'['))
        && !(kind == Kind::Binary && is_named)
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
            multipart::fields(headers, &media_type, bytes).map(Shape::Form)
        }
        Kind::Binary => Ok(Shape::Whole(Item::file(headers, "body", bytes))),
        Kind::Undeclared if str::from_utf8(&bytes).is_err() => {
            Ok(Shape::Whole(Item::file(headers, "body", bytes)))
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
