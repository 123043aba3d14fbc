//! Renders an `http` step's body.

use bytes::Bytes;
use data_encoding::HEXLOWER;
use http::header::{CONTENT_TYPE, Entry};
use http::{HeaderMap, HeaderValue};
use sha2::{Digest, Sha256};
use throughline_expr::{ExprError, Template};
use throughline_json::{Value, excerpt};
use throughline_protocol::{Failure, FileId};

use super::fields::Fields;
use crate::media::{header_text, parameter};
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

/// A part that is given its own name or type, as `{content, filename, type}`.
fn is_described_part(value: &Value) -> bool {
    let is_known = |key: &str| ["content", "filename", "type"].contains(&key);
    value.as_object().is_some_and(|part| {
        part.len() > 1 && part.get("content").is_some() && part.keys().all(|key| is_known(key))
    })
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
                Ok(json(&value, headers))
            }
            Self::Form(fields) => {
                let text = context.resolve("form", fields)?.encode("form")?;
                Ok(typed("application/x-www-form-urlencoded", text.into(), headers))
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
                text => Ok(typed("text/plain; charset=utf-8", text_of(text).into(), headers)),
            },
        }
    }
}

pub(super) fn json(value: &Value, headers: &mut HeaderMap) -> Content {
    typed("application/json", Bytes::from_owner(value.to_shared_text().into_bytes()), headers)
}

fn typed(media_type: &'static str, bytes: Bytes, headers: &mut HeaderMap) -> Content {
    headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
    Content { bytes, files: Vec::new() }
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

    let (mut bytes, mut files) = (String::new(), Vec::new());
    for (text, file) in parts {
        bytes.extend(["--", &boundary, "\r\n", &text]);
        files.extend(file.map(|id| (bytes.len(), id)));
        bytes.push_str("\r\n");
    }
    bytes.extend(["--", &boundary, "--\r\n"]);
    Ok(Content { bytes: bytes.into(), files })
}

/// One part's head and text, and the id of the file that follows those.
fn part(name: &str, value: &Value) -> Result<(String, Option<String>), Failure> {
    let content = if is_described_part(value) { &value["content"] } else { value };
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
    if value.is_object() {
        let media_type = media_type("multipart", value, own_type)?;
        text.extend(["\r\nContent-Type: ", &header_text(&media_type)]);
    }
    text.push_str("\r\n\r\n");
    text.extend(file.is_none().then(|| text_of(content.clone())));
    Ok((text, file))
}

/// Escapes as browsers do, and a backslash too, which some servers would read as an escape.
fn escaped(name: &str) -> String {
    name.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A")
}
