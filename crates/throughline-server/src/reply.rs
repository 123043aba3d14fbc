//! JSON replies, and OpenWOP's error envelope.

use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, ETAG, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use throughline_protocol::ApiError;
pub(crate) use throughline_service::{Reply, status_of};

use crate::request::ApiRequest;

/// What an OpenWOP or `/api/` handler returns.
pub(crate) type HttpResult<T = Reply> = Result<T, Refusal>;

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
        let retry_after = self.0.code.invites_retry().then_some([(RETRY_AFTER, "1")]);
        (retry_after, Reply::error(&self.0)).into_response()
    }
}
