//! Reads a published CloudEvent. Each part of it is either kept, or the event is refused.
//!
//! Its `type`, `subject` and `data` become the event's. Its other attributes are stored beside
//! those as they were given, and the envelopes give them back.

use std::borrow::Cow;

use data_encoding::BASE64;
use percent_encoding::percent_decode_str;
use throughline_json::{self as json, Object, Value, excerpt};
use throughline_platform::world::Random;
use throughline_protocol::eep::ORIGIN_ATTRIBUTES;
use throughline_protocol::{ApiError, ErrorCode, Timestamp};
use throughline_store::NewEvent;
use url::Url;

use crate::publish::{MAX_TEXT_CHARS, Publication};

/// Every delivery carries the attributes, and no memory permit covers them.
const MAX_ATTRIBUTE_BYTES: usize = 8 << 10;

const TEXT_ATTRIBUTES: [&str; 8] =
    ["specversion", "id", "source", "type", "subject", "time", "dataschema", "datacontenttype"];

/// A CloudEvent whose attributes have passed their checks.
pub struct CloudEvent {
    attributes: Object,
    data: Option<Object>,
}

impl CloudEvent {
    /// From the JSON format of structured and batched mode.
    pub fn structured(body: &Value) -> Result<Self, ApiError> {
        let members = body.as_object().ok_or_else(|| {
            ApiError::invalid(format!("a CloudEvent is a JSON object, not {}", json::kind(body)))
        })?;
        let given = members.iter().filter(|(_, value)| !value.is_null());
        let mut attributes: Object = given.map(|(name, it)| (name.clone(), it.clone())).collect();
        match (attributes.remove("data"), attributes.remove("data_base64")) {
            (data, None) => Self::new(attributes, data.map(|data| || Ok(data))),
            (None, Some(encoded)) => Self::new(attributes, Some(|| decode_data(&encoded))),
            (Some(_), Some(_)) => Err(invalid("data_base64", "cannot go with `data`")),
        }
    }

    /// From binary mode. `data` parses the body, if there is one.
    pub fn binary(
        headers: &BinaryHeaders,
        data: Option<impl FnOnce() -> Result<Value, ApiError>>,
    ) -> Result<Self, ApiError> {
        Self::new(headers.0.clone(), data)
    }

    fn new(
        attributes: Object,
        data: Option<impl FnOnce() -> Result<Value, ApiError>>,
    ) -> Result<Self, ApiError> {
        check_attributes(&attributes)?;
        let media_type = attributes.get("datacontenttype").and_then(Value::as_str);
        if let Some(other) = media_type.filter(|it| data.is_some() && !is_json(it)) {
            let message = format!("an event's data is a JSON object, not `{}`", excerpt(other));
            return Err(ApiError::new(ErrorCode::UnsupportedMediaType, message));
        }
        let data = match data.map(|read| read()).transpose()? {
            None | Some(Value::Null) => None,
            Some(Value::Object(data)) => Some(data),
            Some(other) => {
                let problem = format!("must be a JSON object, not {}", json::kind(&other));
                return Err(invalid("data", &problem));
            }
        };
        Ok(Self { attributes, data })
    }

    pub fn source(&self) -> &str {
        self.attributes.get("source").and_then(Value::as_str).unwrap_or_default()
    }

    /// The event of `entity` that this stands for.
    pub fn into_event(self, entity: String, random: &Random) -> Result<NewEvent, ApiError> {
        // CloudEvents makes an id unique only within its own source.
        let key_scope = (self.source() != entity).then(|| self.source().to_owned());
        let Self { mut attributes, data } = self;
        let text = |value: Option<&Value>| value.and_then(Value::as_str).map(str::to_owned);
        attributes.remove("specversion");
        let publication = Publication {
            source: entity,
            kind: text(attributes.remove("type").as_ref()).unwrap_or_default(),
            data,
            subject: text(attributes.remove("subject").as_ref()),
            idempotency_key: text(attributes.get("id")),
        };
        let mut event = publication.check_in_scope(key_scope.as_deref(), random)?;
        event.records.push_attributes(&json::to_text(&attributes));
        Ok(event)
    }
}

/// The attributes that a request in binary mode has in its headers, not yet checked.
#[derive(serde::Serialize)]
pub struct BinaryHeaders(Object);

impl BinaryHeaders {
    /// Takes the `ce-` headers among `headers`, whose names are in lower case.
    pub fn read<'a>(
        headers: impl Iterator<Item = (&'a str, &'a [u8])>,
        content_type: Option<&str>,
    ) -> Result<Self, ApiError> {
        let mut attributes = Object::new();
        if let Some(content_type) = content_type {
            attributes.insert("datacontenttype", content_type.into());
        }
        for (header, bytes) in headers {
            let Some(name) = header.strip_prefix("ce-") else { continue };
            // Some SDKs encode nothing, and their HTTP clients then send Latin-1.
            let latin1 = |_| Cow::Owned(bytes.iter().copied().map(char::from).collect());
            let text = str::from_utf8(bytes).map_or_else(latin1, Cow::Borrowed);
            let text = percent_decode_str(&text).decode_utf8();
            let text = text.map_err(|_| invalid(header, "is not percent-encoded UTF-8"))?;
            if attributes.insert(name, Value::from(&*text)).is_some() {
                return Err(invalid(name, "is given twice"));
            }
        }
        Ok(Self(attributes))
    }
}

fn invalid(name: &str, problem: &str) -> ApiError {
    let name = excerpt(name);
    ApiError::invalid_field(&name, format!("`{name}` {problem}"))
}

fn check_attributes(attributes: &Object) -> Result<(), ApiError> {
    for name in ["specversion", "id", "source", "type"] {
        attributes.get(name).ok_or_else(|| invalid(name, "is required in a CloudEvent"))?;
    }
    let size = json::storable_object_size(attributes).unwrap_or(usize::MAX);
    if size > MAX_ATTRIBUTE_BYTES {
        let message = format!("attributes may have at most {} KiB", MAX_ATTRIBUTE_BYTES >> 10);
        return Err(ApiError::new(ErrorCode::PayloadTooLarge, message));
    }
    attributes.iter().try_for_each(|(name, value)| {
        check_attribute(name, value).map_err(|problem| invalid(name, &problem))
    })
}

fn check_attribute(name: &str, value: &Value) -> Result<(), String> {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let problem = match (name, value.as_str()) {
        _ if name.is_empty() || !name.bytes().all(is_plain) => {
            "cannot name a CloudEvent's attribute, which has only lower-case letters and digits"
        }
        ("data", _) => "goes in the body",
        _ if ORIGIN_ATTRIBUTES.iter().any(|(_, origin)| *origin == name) => "is set by the host",
        (_, None | Some("")) if TEXT_ATTRIBUTES.contains(&name) => "must be text, and not empty",
        ("specversion", Some(version)) if version != "1.0" => "must be `1.0`",
        ("id", Some(id)) if id.chars().count() > MAX_TEXT_CHARS => {
            return Err(format!("has 1 to {MAX_TEXT_CHARS} characters"));
        }
        ("time", Some(time)) if !is_rfc3339(time) => "must be a time such as 2030-01-31T09:00:00Z",
        ("dataschema", Some(uri)) if Url::parse(uri).is_err() => "must be an absolute URI",
        _ => return Ok(()),
    };
    Err(problem.to_owned())
}

/// The parser takes more of ISO 8601 than receivers do, so the separators are checked too.
fn is_rfc3339(text: &str) -> bool {
    let has_separators = matches!(
        text.as_bytes(),
        [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b't', _, _, b':', _, _, b':', ..]
    );
    let has_offset =
        matches!(text.as_bytes(), [.., b'Z' | b'z'] | [.., b'+' | b'-', _, _, b':', _, _]);
    has_separators && has_offset && text.parse::<Timestamp>().is_ok()
}

fn is_json(media_type: &str) -> bool {
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    essence.ends_with("/json") || essence.ends_with("+json")
}

/// An SDK that is given JSON as bytes sends it in `data_base64`.
fn decode_data(encoded: &Value) -> Result<Value, ApiError> {
    let bytes = encoded.as_str().and_then(|text| BASE64.decode(text.as_bytes()).ok());
    let data = bytes.and_then(|bytes| json::parse(bytes).ok());
    data.ok_or_else(|| invalid("data_base64", "must be the base64 of a JSON object"))
}
