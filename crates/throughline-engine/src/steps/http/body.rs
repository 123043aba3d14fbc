//! Renders an `http` step's body.

use std::borrow::Cow;

use bytes::Bytes;
use data_encoding::HEXLOWER;
use http::header::{CONTENT_TYPE, Entry};
use http::{HeaderMap, HeaderValue};
use sha2::{Digest, Sha256};
use throughline_expr::{ExprError, Template};
use throughline_json::{Str, Value, excerpt};
use throughline_protocol::{Failure, FileId};

use super::fields::Fields;
use crate::media::{MediaType, header_text, parameter};
use crate::param::{Param, text_of};
use crate::steps::api::{StepContext, check_request_size, expression_failure};

const OCTET_STREAM: &str = "application/octet-stream";

/// A body as a step declares it.
#[derive(Debug)]
pub enum Body {
    Json(Template),
    Form(Param<Fields>),
    Multipart(Param<Fields>),
    /// Text, or a file.
    Raw(Template),
}

/// A body as it is sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    /// All but the files.
    pub bytes: Bytes,
    /// Each file's id, with the offset in `bytes` at which its own bytes go.
    pub files: Vec<(usize, String)>,
}

/// Whether a value is meant as a file. One whose id is wrong then fails its call, and is not sent as
/// JSON.
pub(super) fn is_file(value: &Value) -> bool {
    let Some(id) = value.get("file").and_then(Value::as_str) else { return false };
    FileId::parse(id).is_some() || ["size", "sha256"].iter().all(|key| value.get(*key).is_some())
}

const PART_KEYS: [&str; 3] = ["content", "filename", "type"];

/// Whether a map is meant as a part with its own name or type, as `{content, filename, type}`, even
/// if it spells those as other libraries do.
fn is_described_part(value: &Value) -> bool {
    let describes = |key: &str| {
        let key = key.replace(['_', '-'], "").to_ascii_lowercase();
        ["filename", "type", "contenttype", "mimetype", "mediatype"].contains(&key.as_str())
    };
    let part = value.as_object().filter(|part| part.get("content").is_some());
    part.is_some_and(|part| part.keys().any(|key| describes(key)))
}

impl Body {
    /// Also sets `Content-Type`, unless `headers` has it.
    pub(super) fn render(
        &self,
        headers: &mut HeaderMap,
        context: &mut StepContext,
    ) -> Result<Content, Failure> {
        match self {
            Self::Json(template) => {
                let value = template
                    .render_shared(context.run, context.budget)
                    .map_err(expression_failure("json"))?;
                check_request_size(value.size())?;
                context.budget.spend_bytes(value.size()).map_err(expression_failure("json"))?;
                json(&value, headers)
            }
            Self::Form(fields) => {
                let text =
                    context.resolve("form", fields)?.encode("form", &MediaType::of(headers))?;
                typed("form", "application/x-www-form-urlencoded", text.into(), headers)
            }
            Self::Multipart(fields) => {
                let fields = context.resolve("multipart", fields)?;
                multipart(&fields, headers, &context.run.idempotency_key())
            }
            Self::Raw(template) => match context.render("body", template)? {
                file if is_file(&file) => {
                    if let Entry::Vacant(header) = headers.entry(CONTENT_TYPE) {
                        header.insert(media_type("body", &file, OCTET_STREAM)?);
                    }
                    Ok(Content { bytes: Bytes::new(), files: vec![(0, id_of(&file))] })
                }
                text => typed("body", "text/plain; charset=utf-8", text_of(text).into(), headers),
            },
        }
    }
}

pub(super) fn json(value: &Value, headers: &mut HeaderMap) -> Result<Content, Failure> {
    typed("json", "application/json", value.to_shared_text(), headers)
}

/// Text under the step's own `Content-Type`, or else under `default`.
fn typed(
    key: &str,
    default: &'static str,
    text: Str,
    headers: &mut HeaderMap,
) -> Result<Content, Failure> {
    let converted = match headers.entry(CONTENT_TYPE) {
        Entry::Occupied(own) => {
            match encode(key, &MediaType::parse(&header_text(own.get())), &text)? {
                Cow::Owned(bytes) => Some(bytes.into()),
                Cow::Borrowed(_) => None,
            }
        }
        Entry::Vacant(header) => {
            header.insert(HeaderValue::from_static(default));
            None
        }
    };
    let bytes = converted.unwrap_or_else(|| Bytes::from_owner(text.into_bytes()));
    Ok(Content { bytes, files: Vec::new() })
}

pub(super) fn encode<'a>(
    key: &str,
    media_type: &MediaType,
    text: &'a str,
) -> Result<Cow<'a, [u8]>, Failure> {
    let refusal = |error| expression_failure(key)(ExprError::new(format!("the body {error}")));
    media_type.encode(text).map_err(refusal)
}

fn id_of(file: &Value) -> String {
    text_of(file["file"].clone())
}

fn media_type(key: &str, part: &Value, default: &str) -> Result<HeaderValue, Failure> {
    let text = part["type"].as_str().unwrap_or(default);
    HeaderValue::try_from(text).map_err(|_| {
        expression_failure(key)(ExprError::new(format!("{:?} is no media type", excerpt(text))))
    })
}

/// The boundary is a hash of the parts, so that no part can hold it and each attempt has the same.
fn multipart(fields: &Fields, headers: &mut HeaderMap, key: &str) -> Result<Content, Failure> {
    let (mut parts, mut hash, mut size) = (Vec::new(), Sha256::new_with_prefix(key), 0);
    fields.visit(|value| is_file(value) || is_described_part(value), &mut |name, value| {
        let (text, file) = part(name, value)?;
        size += text.len();
        hash.update(&text);
        parts.push((text, file));
        check_request_size(size)
    })?;
    let boundary = HEXLOWER.encode(&hash.finalize()[..16]);

    let own_type = headers.get(CONTENT_TYPE).map(header_text);
    let media_type = own_type.as_deref().unwrap_or("multipart/form-data");
    let value = HeaderValue::try_from(format!("{media_type}; boundary={boundary}")).ok();
    let value = value.filter(|_| parameter(media_type, "boundary").is_none()).ok_or_else(|| {
        let error = ExprError::new("`Content-Type` cannot set the boundary of a `multipart` body");
        expression_failure("headers")(error)
    })?;
    headers.insert(CONTENT_TYPE, value);

    let (mut bytes, mut files) = (Vec::new(), Vec::new());
    for (text, file) in parts {
        bytes.extend(format!("--{boundary}\r\n").bytes().chain(text));
        files.extend(file.map(|id| (bytes.len(), id)));
        bytes.extend(b"\r\n");
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok(Content { bytes: bytes.into(), files })
}

/// One part's head and text, and the id of the file that follows those.
fn part(name: &str, value: &Value) -> Result<(Vec<u8>, Option<String>), Failure> {
    let described = value.as_object().filter(|_| is_described_part(value));
    let mut keys = described.iter().flat_map(|part| part.keys());
    if keys.any(|key| !PART_KEYS.contains(&key.as_str())) {
        return Err(expression_failure("multipart")(ExprError::new(
            "a part takes only `content`, `filename` and `type`; if nested fields are meant, name \
             each in full, as in `note[content]`",
        )));
    }
    let content = if described.is_some() { &value["content"] } else { value };
    let file = is_file(content).then(|| id_of(content));
    let (own_name, own_type) = match file {
        Some(_) => (
            content["name"].as_str().or(Some("file")),
            content["type"].as_str().unwrap_or(OCTET_STREAM),
        ),
        None => (None, "text/plain; charset=utf-8"),
    };
    let file_name = value["filename"].as_str().or(own_name);
    let mut text = format!("Content-Disposition: form-data; name=\"{}\"", escaped(name));
    text.extend(file_name.map(|name| format!("; filename=\"{}\"", escaped(name))));
    let mut declared = MediaType::default();
    if value.is_object() {
        let media_type = media_type("multipart", value, own_type)?;
        text.extend(["\r\nContent-Type: ", &header_text(&media_type)]);
        declared = MediaType::parse(&header_text(&media_type));
    }
    let mut bytes = Vec::from(text + "\r\n\r\n");
    if file.is_none() {
        bytes.extend_from_slice(&encode("multipart", &declared, &text_of(content.clone()))?);
    }
    Ok((bytes, file))
}

/// Escapes as browsers do, and a backslash too, which some servers would read as an escape.
fn escaped(name: &str) -> String {
    name.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A")
}
