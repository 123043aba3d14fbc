//! JSON replies, and OpenWOP's error envelope.

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use throughline_json as json;
use throughline_protocol::{ApiError, ErrorCode};

use crate::request::ApiRequest;

/// What an OpenWOP or `/api/` handler returns.
pub(crate) type HttpResult<T = Reply> = Result<T, Refusal>;

#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub status: StatusCode,
    /// JSON, or nothing.
    pub body: String,
    /// Whether this is the stored reply to an earlier request with the same idempotency key.
    pub is_replay: bool,
    /// A reply that holds a secret is stored only sealed, and no cache may keep it.
    pub holds_secret: bool,
}

impl Reply {
    pub fn raw(status: StatusCode, body: String) -> Self {
        Self { status, body, is_replay: false, holds_secret: false }
    }

    pub fn json(status: StatusCode, body: &impl Serialize) -> Self {
        Self::raw(status, json::to_text(body))
    }

    pub fn ok(body: &impl Serialize) -> Self {
        Self::json(StatusCode::OK, body)
    }

    pub fn no_content() -> Self {
        Self::raw(StatusCode::NO_CONTENT, String::new())
    }

    pub fn error(error: &ApiError) -> Self {
        Self::json(status_of(error.code), error)
    }

    pub fn with_secret(self) -> Self {
        Self { holds_secret: true, ..self }
    }
}

pub(crate) fn status_of(code: ErrorCode) -> StatusCode {
    StatusCode::from_u16(code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

/// Whether the refusal invites the same request again, and so carries `Retry-After`.
pub(crate) fn invites_retry(code: ErrorCode) -> bool {
    use ErrorCode::*;
    matches!(code, IdempotencyInFlight | RunAlreadyActive | RateLimited | ServiceUnavailable)
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let has_body = !self.body.is_empty();
        let mut response = Response::new(Body::from(self.body));
        *response.status_mut() = self.status;
        let headers = response.headers_mut();
        if has_body {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if self.is_replay {
            headers.insert("openwop-idempotent-replay", HeaderValue::from_static("true"));
        }
        if self.holds_secret {
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        }
        response
    }
}

impl ApiRequest {
    /// `reply` under its entity tag, or `304` if the client has that version.
    pub fn unless_unchanged(
        &self,
        etag: &str,
        cache_control: &'static str,
        reply: impl FnOnce() -> Reply,
    ) -> Response {
        let unchanged = || Reply::raw(StatusCode::NOT_MODIFIED, String::new());
        let reply = if self.already_has(etag) { unchanged() } else { reply() };
        ([(ETAG, etag), (CACHE_CONTROL, cache_control)], reply).into_response()
    }
}

pub(crate) struct Refusal(pub ApiError);

impl<E: Into<ApiError>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let retry_after = invites_retry(self.0.code).then_some([(RETRY_AFTER, "1")]);
        (retry_after, Reply::error(&self.0)).into_response()
    }
}
