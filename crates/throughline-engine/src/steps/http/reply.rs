//! Turns a server's reply into an `http` step's outcome.

use http::{HeaderMap, StatusCode};
use throughline_json::{self as json, Object, SharedBytes, Value, excerpt};
use throughline_protocol::{ErrorCode, Failure, File, retry_after, wire_enum};
use url::Url;

use super::links::links;
use crate::limits::MAX_OUTPUT_BYTES;
use crate::mask::credentials;
use crate::media::{self, Kind, MediaType, header_text};
use crate::steps::api::{Disposition, Outcome, ReplyContext};

#[derive(Clone, Debug)]
pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: ReplyBody,
    /// Where the reply came from, after any redirects.
    pub url: Url,
    /// The OAuth tokens that were sent, which a reply may repeat.
    pub tokens: Vec<String>,
    /// Whether the server took the request before it redirected, so that no refusal here undoes
    /// that.
    pub was_taken: bool,
}

#[derive(Clone, Debug)]
pub enum ReplyBody {
    /// Without its content coding.
    Bytes(SharedBytes),
    File(Box<File>),
    /// It was longer than [`MAX_OUTPUT_BYTES`].
    TooLarge,
}

impl ReplyBody {
    pub(super) fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }
}

wire_enum! {
    /// What a step takes a reply's body for.
    pub enum ResponseMode {
        Auto = "auto",
        Json = "json",
        Text = "text",
        File = "file",
    }
}

/// Which replies complete a step, and how their bodies are read.
#[derive(Clone, Debug, PartialEq)]
pub struct ReplyRules {
    /// Statuses outside 2xx that complete the step.
    pub accept_status: Vec<u16>,
    pub mode: ResponseMode,
    /// Replaces the one that the reply declares.
    pub charset: Option<String>,
    /// Whether the URL reads a secret, which a file's stored name must then not repeat.
    pub url_has_secret: bool,
}

impl ReplyRules {
    pub fn accepts(&self, status: StatusCode) -> bool {
        status.is_success() || self.accept_status.contains(&status.as_u16())
    }

    /// What the step's settings make of a body that is declared as `media_type`.
    pub fn kind_of(&self, media_type: &MediaType) -> Kind {
        match (self.mode, media_type.kind()) {
            (ResponseMode::Json, _) => Kind::Json,
            (ResponseMode::Text, _) => Kind::Text,
            (ResponseMode::File, _) => Kind::Binary,
            (ResponseMode::Auto, Kind::Binary | Kind::Undeclared) if self.charset.is_some() => {
                Kind::Text
            }
            (ResponseMode::Auto, declared) => declared,
        }
    }

    fn media_type(&self, headers: &HeaderMap) -> MediaType {
        MediaType::of(headers).with_charset(self.charset.clone())
    }
}

/// Stripe and the IETF's draft on `Idempotency-Key` answer `409` while an earlier request with the
/// same key is under way. A request that undoes such a one can get a `404` too.
pub(super) fn outcome(rules: &ReplyRules, reply: &HttpReply, context: &ReplyContext) -> Outcome {
    let (status, headers) = (reply.status, &reply.headers);
    let retry_after = retry_after(headers, context.now).filter(|_| !status.is_success());
    let refusal = || refusal(rules, reply, retry_after.is_some());
    let disposition = match status {
        StatusCode::CONFLICT if context.key_may_be_in_use => Disposition::KeyInUse(refusal()),
        StatusCode::CONFLICT | StatusCode::NOT_FOUND if context.undoes_pending_request => {
            Disposition::NothingToUndoYet(refusal())
        }
        _ if rules.accepts(status) => match outputs(rules, reply) {
            Ok(outputs) => Disposition::Completed(outputs),
            Err(failure) => Disposition::Failed(with_status(failure, reply)),
        },
        _ => Disposition::Failed(refusal()),
    };
    let mut found = reply.tokens.clone();
    found.extend(credentials::cookies(headers).chain(credentials::granted(headers)));
    // Tokens are otherwise found by their keys in the outputs, which `collect` may leave out.
    if context.is_collected {
        found.extend(credentials::oauth_tokens(reply.body.bytes()));
    }
    Outcome { retry_after, credentials: found, ..disposition.into() }
}

/// The outputs of a call that a person has declared to have succeeded. A body that was typed into a
/// form comes as text, and is read as a reply's would be.
pub fn declared_outputs(body: Option<&Value>) -> Object {
    let body = match body {
        None => Value::Null,
        Some(Value::String(text)) if text.is_empty() => Value::Null,
        Some(Value::String(text)) => json::parse(text.as_bytes()).unwrap_or(text.as_str().into()),
        Some(other) => other.clone(),
    };
    outputs_of(Value::Null, Object::new(), body, Object::new())
}

fn outputs_of(status: Value, headers: Object, body: Value, links: Object) -> Object {
    let (headers, links) = (headers.into(), links.into());
    Object::from_iter([("status", status), ("headers", headers), ("body", body), ("links", links)])
}

fn outputs(rules: &ReplyRules, reply: &HttpReply) -> Result<Object, Failure> {
    let body = match &reply.body {
        ReplyBody::Bytes(bytes) if bytes.is_empty() && rules.mode != ResponseMode::Text => {
            Value::Null
        }
        ReplyBody::Bytes(bytes) => parse_body(rules, &reply.headers, bytes)?,
        ReplyBody::File(file) => File::clone(file).into(),
        ReplyBody::TooLarge => {
            let (status, limit) = (reply.status, MAX_OUTPUT_BYTES >> 20);
            return Err(too_large(format!(
                "the server answered {status}, with a body larger than {limit} MiB; \
                 `response: file` takes a larger one"
            )));
        }
    };
    let headers = reply.headers.keys().map(|name| {
        let values = Vec::from_iter(reply.headers.get_all(name).iter().map(header_text));
        let value =
            if let [value] = &*values { Value::from(&**value) } else { values.join(", ").into() };
        (name.as_str(), value)
    });
    let links = links(&reply.headers, &reply.url);
    Ok(outputs_of(reply.status.as_u16().into(), headers.collect(), body, links))
}

/// A body with no `Content-Type` is JSON if it is valid as that, and otherwise text.
fn parse_body(
    rules: &ReplyRules,
    headers: &HeaderMap,
    body: &SharedBytes,
) -> Result<Value, Failure> {
    let media_type = rules.media_type(headers).or_declared_in(body);
    let unreadable = |reason, message| {
        Failure::permanent(ErrorCode::UpstreamUnavailable, reason, message)
            .with("body", quote(&media_type, body))
    };
    let text = media_type.decode(body).map_err(|error| {
        let advice = "set `charset` to its true one, or `response: file` to keep its bytes";
        unreadable("charset", format!("the reply's body {error}; {advice}"))
    })?;
    let kind = rules.kind_of(&media_type);
    let parsed = match kind {
        Kind::Json => media::parse_json(text.clone()),
        Kind::Undeclared => json::parse_shared(body.clone()),
        Kind::Text | Kind::Binary => return Ok(Value::String(text)),
    };
    match parsed {
        Ok(value) => Ok(value),
        Err(json::Error::TooManyValues) => {
            Err(too_large(format!("the reply's body holds more than {} values", json::MAX_VALUES)))
        }
        Err(_) if kind == Kind::Undeclared => Ok(Value::String(text)),
        Err(_) if text.trim_ascii().is_empty() => Ok(Value::Null),
        Err(error) => {
            let advice = "`response: text` takes it as it is";
            Err(unreadable(
                "invalid-json",
                format!("the reply's body is not JSON: {error}; {advice}"),
            ))
        }
    }
}

fn too_large(message: String) -> Failure {
    Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message)
}

/// GitHub and Google answer `403` to a caller that must slow down.
fn refusal(rules: &ReplyRules, reply: &HttpReply, asks_to_wait: bool) -> Failure {
    let status = reply.status;
    let transient = status.is_server_error()
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
        || (status == StatusCode::FORBIDDEN && asks_to_wait);
    let make = if transient { Failure::transient } else { Failure::permanent };
    let is_redirect = status.is_redirection() && reply.headers.contains_key(http::header::LOCATION);
    let advice = if is_redirect { "; set `follow_redirects` to follow it" } else { "" };
    let message = format!("the server answered {status}{advice}");
    let failure = with_status(make(ErrorCode::UpstreamUnavailable, "http-status", message), reply);
    failure.with("body", quote(&rules.media_type(&reply.headers), reply.body.bytes()))
}

fn with_status(failure: Failure, reply: &HttpReply) -> Failure {
    let failure = failure.with("status", reply.status.as_u16());
    if reply.was_taken { failure.with("redirected", true) } else { failure }
}

/// The start of a body for a person to read, whatever is wrong with it.
fn quote(media_type: &MediaType, body: &[u8]) -> String {
    let start = &body[..body.len().min(2 << 10)];
    excerpt(&media_type.encoding().unwrap_or(encoding_rs::UTF_8).decode(start).0)
}
