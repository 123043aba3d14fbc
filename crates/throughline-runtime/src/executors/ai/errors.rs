//! Says what went wrong with a model call, and whether asking again can help.

use std::time::Duration;

use http::StatusCode;
use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_json::{self as json, Value, excerpt};
use throughline_platform::egress::{EgressError, ExchangeError, ResponseReader};
use throughline_protocol::ErrorCode::{PayloadTooLarge, RateLimited, UpstreamUnavailable};
use throughline_protocol::Failure;

use super::MAX_STREAM_BYTES;

/// How much of a body that is no answer is read, to find out what it is.
pub(super) const QUOTED_BYTES: usize = 16 << 10;

/// The names of errors that a retry cannot help, even if they come with a 429.
const OUT_OF_CREDIT: [&str; 2] = ["insufficient_quota", "billing_error"];

pub(super) fn of_exchange(error: ExchangeError, timeout: Duration) -> Failure {
    match error {
        ExchangeError::Failed(error) => error.into(),
        ExchangeError::RequestBody(failure) => failure,
        ExchangeError::BadCoding(error) => {
            Failure::permanent(UpstreamUnavailable, "coding", error.to_string())
        }
        ExchangeError::BodyTooLarge => {
            let message =
                format!("the model's stream is longer than {} MiB", MAX_STREAM_BYTES >> 20);
            Failure::permanent(PayloadTooLarge, "output-too-large", message)
        }
        ExchangeError::TimedOut => {
            let limit = humantime::format_duration(timeout);
            let message = format!("the model did not finish within {limit}");
            Failure::transient(UpstreamUnavailable, "timeout", message)
        }
    }
}

pub(super) async fn of_status(reply: &mut ResponseReader) -> Failure {
    let mut body = Vec::new();
    while body.len() < QUOTED_BYTES
        && let Ok(Some(piece)) = reply.next().await
    {
        body.extend(piece.iter().take(QUOTED_BYTES - body.len()));
    }
    let (status, provider_error) = (reply.status(), ProviderError::read(&body));
    let advice = if status.is_redirection() { "; redirects are not followed" } else { "" };
    let mut failure = provider_error
        .failure(status, &format!("the provider answered {}{advice}", status.as_u16()));
    // Both providers may say outright whether to try again.
    let told = reply.headers().get("x-should-retry").and_then(|v| v.to_str().ok()?.parse().ok());
    failure.retryable = told.or(failure.retryable);
    failure.with("status", status.as_u16())
}

/// An error in the middle of a stream. It is classed by the status that it would have had.
pub(super) fn of_event(data: &str) -> Failure {
    let provider_error = ProviderError::read(data.as_bytes());
    let status = provider_error.names.iter().find_map(|name| match name.as_str() {
        "rate_limit_error" | "rate_limit_exceeded" => Some(StatusCode::TOO_MANY_REQUESTS),
        "invalid_request_error"
        | "authentication_error"
        | "permission_error"
        | "not_found_error"
        | "request_too_large" => Some(StatusCode::BAD_REQUEST),
        number => number.parse().ok(),
    });
    provider_error.failure(status.unwrap_or(StatusCode::BAD_GATEWAY), "the provider broke off")
}

pub(super) fn no_stream(start: &[u8]) -> Failure {
    let said = ProviderError::read(start).text;
    let message = with_quote("the reply is not an event stream; check the base URL", &said);
    Failure::permanent(UpstreamUnavailable, "not-a-stream", message)
}

pub(super) fn invalid_event(data: &str) -> Failure {
    let message = with_quote("an event of the stream is not JSON", &quote(data));
    Failure::transient(UpstreamUnavailable, "stream-garbled", message)
}

pub(super) fn broken_stream(cause: Option<&EgressError>) -> Failure {
    let cause = cause.map_or("", |error| &error.message);
    let message = with_quote("the stream ended before the model had finished", cause);
    Failure::transient(UpstreamUnavailable, "stream-cut", message)
}

pub(super) fn unfinished(reason: &str) -> Failure {
    let message = with_quote("the model stopped without a whole answer", &quote(reason));
    Failure::transient(UpstreamUnavailable, "unfinished", message)
}

pub(super) fn refused(explanation: &str) -> Failure {
    let message = with_quote("the model refused", &quote(explanation));
    Failure::permanent(UpstreamUnavailable, "refusal", message)
}

pub(super) fn too_large() -> Failure {
    let message = format!("the model's answer is larger than {} MiB", MAX_OUTPUT_BYTES >> 20);
    Failure::permanent(PayloadTooLarge, "output-too-large", message)
}

/// What a provider said about an error.
struct ProviderError {
    text: String,
    /// Its `code` and its `type`, as far as it gave them.
    names: Vec<String>,
}

impl ProviderError {
    fn read(body: &[u8]) -> Self {
        let Ok(value) = json::parse(body) else {
            return Self { text: quote(&String::from_utf8_lossy(body)), names: Vec::new() };
        };
        let error = value.get("error").unwrap_or(&value);
        let plain = |value: &Value| match value {
            Value::String(text) => quote(text),
            other => quote(&json::to_text(other)),
        };
        let names = [&error["code"], &error["type"]].into_iter().filter(|name| !name.is_null());
        let text = plain(error.get("message").unwrap_or(error));
        Self { text, names: names.map(plain).collect() }
    }

    fn failure(self, status: StatusCode, what: &str) -> Failure {
        let message = with_quote(what, &self.text);
        let failure = match status.as_u16() {
            _ if self.names.iter().any(|name| OUT_OF_CREDIT.contains(&name.as_str())) => {
                Failure::permanent(UpstreamUnavailable, "out-of-credit", message)
            }
            429 => Failure::transient(RateLimited, "rate-limited", message),
            408 | 409 | 500.. => Failure::transient(UpstreamUnavailable, "provider-error", message),
            _ => Failure::permanent(UpstreamUnavailable, "provider-error", message),
        };
        self.names.into_iter().take(1).fold(failure, |it, name| it.with("providerCode", name))
    }
}

fn quote(text: &str) -> String {
    excerpt(text.trim())
}

fn with_quote(what: &str, said: &str) -> String {
    if said.is_empty() { what.to_owned() } else { format!("{what}: {said}") }
}
