//! Turns a server's reply into an `http` step's outcome.

use std::borrow::Cow;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use throughline_json::{self as json, Object, SharedBytes, Value, excerpt};
use throughline_protocol::{ErrorCode, Failure};

use super::Http;
use crate::limits::MAX_OUTPUT_BYTES;
use crate::mask::credentials;
use crate::steps::api::{Disposition, Outcome, ReplyContext, retry_after};

#[derive(Clone, Debug)]
pub struct HttpReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Nothing if it was longer than [`MAX_OUTPUT_BYTES`].
    pub body: Option<SharedBytes>,
}

/// Stripe and the IETF's draft on `Idempotency-Key` answer `409` while an earlier request with the
/// same key is under way. A request that undoes such a one can get a `404` too.
pub(super) fn outcome(step: &Http, reply: &HttpReply, context: &ReplyContext) -> Outcome {
    let disposition = match reply.status {
        StatusCode::CONFLICT if context.key_may_be_in_use => Disposition::KeyInUse(refusal(reply)),
        StatusCode::CONFLICT | StatusCode::NOT_FOUND if context.undoes_pending_request => {
            Disposition::NothingToUndoYet(refusal(reply))
        }
        status if status.is_success() || step.accept_status.contains(&status.as_u16()) => {
            outputs(reply).map_or_else(Disposition::Failed, Disposition::Completed)
        }
        _ => Disposition::Failed(refusal(reply)),
    };
    let headers = &reply.headers;
    let mut found =
        Vec::from_iter(credentials::cookies(headers).chain(credentials::granted(headers)));
    // Tokens are otherwise found by their keys in the outputs, which `collect` may leave out.
    if let Some(body) = reply.body.as_ref().filter(|_| context.is_collected) {
        found.extend(credentials::oauth_tokens(body));
    }
    Outcome {
        retry_after: retry_after(headers, context.now),
        credentials: found,
        ..disposition.into()
    }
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
    Object::from_iter([("status", Value::Null), ("headers", Object::new().into()), ("body", body)])
}

fn outputs(reply: &HttpReply) -> Result<Object, Failure> {
    let Some(body) = &reply.body else {
        let (status, limit) = (reply.status, MAX_OUTPUT_BYTES >> 20);
        let message = format!("the server answered {status}, with a body larger than {limit} MiB");
        let failure = Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message);
        return Err(failure.with("status", status.as_u16()));
    };
    let headers = reply.headers.keys().map(|name| {
        let values = reply.headers.get_all(name).iter();
        let values: Vec<_> =
            values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        let value =
            if let [value] = &*values { Value::from(&**value) } else { values.join(", ").into() };
        (name.as_str(), value)
    });
    Ok(Object::from_iter([
        ("status", reply.status.as_u16().into()),
        ("headers", Value::Object(headers.collect())),
        ("body", parse_body(&reply.headers, body)?),
    ]))
}

/// JSON if the reply is that and claims to be nothing else, null if it is empty, or else text.
fn parse_body(headers: &HeaderMap, body: &SharedBytes) -> Result<Value, Failure> {
    if body.is_empty() {
        return Ok(Value::Null);
    }
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let parse = |text: SharedBytes| match json::parse_shared(text) {
        Ok(value) => Some(Ok(value)),
        Err(json::Error::TooManyValues) => {
            let message = format!("the reply's body holds more than {} values", json::MAX_VALUES);
            Some(Err(Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message)))
        }
        Err(_) => None,
    };
    let may_be_json =
        media_type.is_none_or(|media_type| media_type.to_ascii_lowercase().contains("json"));
    if let Some(parsed) = may_be_json.then(|| parse(body.clone())).flatten() {
        return parsed;
    }
    match String::from_utf8_lossy(body) {
        Cow::Owned(repaired) if may_be_json => {
            parse(repaired.as_bytes().into()).unwrap_or(Ok(repaired.into()))
        }
        text => Ok(text.into()),
    }
}

fn refusal(reply: &HttpReply) -> Failure {
    let status = reply.status;
    let transient = status.is_server_error()
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    let make = if transient { Failure::transient } else { Failure::permanent };
    let advice = if status.is_redirection() { "; redirects are not followed" } else { "" };
    let message = format!("the server answered {status}{advice}");
    let failure = make(ErrorCode::UpstreamUnavailable, "http-status", message);
    let body = String::from_utf8_lossy(reply.body.as_deref().unwrap_or_default());
    failure.with("status", status.as_u16()).with("body", excerpt(&body))
}
