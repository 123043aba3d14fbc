//! EEP's errors, which are RFC 9457 problem documents.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use throughline_events::history::HistoryError;
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::StoreError;

use super::quota::Reading;
use crate::reply::{Reply, status_of};

#[derive(Debug)]
pub(crate) struct Problem {
    status: StatusCode,
    document: Box<Value>,
    retry_after_seconds: Option<u64>,
    reading: Option<Box<Reading>>,
}

impl Problem {
    /// `error` is the problem's name in snake case, from which its type and title follow.
    pub fn new(status: StatusCode, error: &str, message: impl Into<String>) -> Self {
        let mut title = error.replace('_', " ");
        if let Some(initial) = title.get_mut(..1) {
            initial.make_ascii_uppercase();
        }
        let message = message.into();
        let document = json!({
            "type": format!("urn:eep:problem:{error}"),
            "title": title,
            "status": status.as_u16(),
            "detail": message,
            "error": error,
            "message": message,
        });
        Self { status, document: Box::new(document), retry_after_seconds: None, reading: None }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.document[key] = value.into();
        self
    }

    pub(super) fn document(&self) -> &Value {
        &self.document
    }

    /// For a refusal by a quota.
    pub(super) fn with_reading(self, reading: Reading) -> Self {
        Self {
            retry_after_seconds: Some(reading.seconds_left()),
            reading: Some(Box::new(reading)),
            ..self
        }
    }

    /// A quota's refusal, in OpenWOP's envelope and with the same headers.
    pub fn into_rate_limited(self) -> Response {
        let message = self.document["message"].as_str().unwrap_or_default();
        let reply = Reply::error(&ApiError::new(ErrorCode::RateLimited, message));
        self.with_headers(reply)
    }

    fn with_headers(&self, reply: impl IntoResponse) -> Response {
        let retry_after = self.retry_after_seconds.map(|seconds| [(RETRY_AFTER, seconds)]);
        let mut response = (retry_after, reply).into_response();
        self.reading.as_ref().inspect(|reading| reading.write(response.headers_mut()));
        response
    }

    /// A gate's refusal, whose shape EEP closes.
    pub fn of_gate(document: Value) -> Self {
        Self {
            status: StatusCode::FORBIDDEN,
            document: Box::new(document),
            retry_after_seconds: None,
            reading: None,
        }
    }
}

impl From<ApiError> for Problem {
    fn from(ApiError { code, message, details }: ApiError) -> Self {
        if let Some(document) = details.and_then(|mut details| details.swap_remove("gate")) {
            return Self::of_gate(document);
        }
        let error = match code {
            ErrorCode::ValidationError
            | ErrorCode::WebhookUrlRejected
            | ErrorCode::WebhookEndpointUnverified => "invalid_request",
            ErrorCode::RunStateConflict => "conflict",
            ErrorCode::Unauthenticated | ErrorCode::CredentialRevoked => "unauthorized",
            ErrorCode::Forbidden => "insufficient_scope",
            other => other.as_str(),
        };
        let retry_after_seconds = code.invites_retry().then_some(1);
        Self { retry_after_seconds, ..Self::new(status_of(code), error, message) }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        ApiError::from(error).into()
    }
}

impl From<HistoryError> for Problem {
    fn from(error: HistoryError) -> Self {
        match error {
            HistoryError::Store(error) => error.into(),
            HistoryError::Gone { oldest, .. } => {
                Self::new(StatusCode::GONE, "retention_window_exceeded", error.to_string())
                    .with("oldest_retained_event_id", oldest.map(|id| id.to_string()))
            }
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let media_type = [(CONTENT_TYPE, "application/problem+json")];
        self.with_headers((media_type, Reply::json(self.status, &self.document)))
    }
}
