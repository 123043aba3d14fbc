//! EEP's errors, which are RFC 9457 problem documents.

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use throughline_feed::history::HistoryError;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::StoreError;

use crate::reply::{Reply, invites_retry, status_of};

#[derive(Debug)]
pub(crate) struct Problem {
    status: StatusCode,
    document: Value,
    retry_after_seconds: Option<u64>,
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
        Self { status, document, retry_after_seconds: None }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.document[key] = value.into();
        self
    }
}

impl From<ApiError> for Problem {
    fn from(ApiError { code, message, .. }: ApiError) -> Self {
        let error = match code {
            ErrorCode::ValidationError => "invalid_request",
            ErrorCode::Unauthenticated | ErrorCode::CredentialRevoked => "unauthorized",
            ErrorCode::Forbidden => "insufficient_scope",
            other => other.as_str(),
        };
        let retry_after_seconds = invites_retry(code).then_some(1);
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
        let retry_after = self.retry_after_seconds.map(|seconds| [(RETRY_AFTER, seconds)]);
        let media_type = [(CONTENT_TYPE, "application/problem+json")];
        (retry_after, media_type, Reply::json(self.status, &self.document)).into_response()
    }
}
