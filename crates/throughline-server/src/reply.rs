//! Turns what a handler returns, a reply or an error, into an HTTP response.

use std::marker::PhantomData;

use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use throughline_protocol::ApiError;
use throughline_protocol::api::workflows::HookReceipt;
use throughline_protocol::api::{ErrorFormat, Raw};
use throughline_service::Reply;
use throughline_service::triggers::HookReply;

use crate::eep::Problem;

/// A finished response whose body, if it has one, is a `T`. It is for a handler that sets headers
/// or streams its body.
pub(crate) struct ResponseOf<T>(Response, PhantomData<fn() -> T>);

impl<T> ResponseOf<T> {
    pub fn new(response: impl IntoResponse) -> Self {
        Self(response.into_response(), PhantomData)
    }
}

/// What a handler may return on a route whose declared reply is `T`.
pub(crate) trait IntoHttp<T> {
    fn into_http(self) -> Response;
}

/// A bare value is sent as `200`.
impl<T: Serialize> IntoHttp<T> for T {
    fn into_http(self) -> Response {
        Reply::ok(&self).into_http()
    }
}

impl<T> IntoHttp<T> for Reply<T> {
    fn into_http(self) -> Response {
        let has_body = !self.body.is_empty();
        let mut response = Response::new(self.body.into());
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

impl<T> IntoHttp<T> for ResponseOf<T> {
    fn into_http(self) -> Response {
        self.0
    }
}

impl IntoHttp<HookReceipt> for HookReply {
    fn into_http(self) -> Response {
        match self {
            Self::Receipt(reply) => reply.into_http(),
            Self::Response(own) => (own.status, own.headers, Body::from(own.body)).into_response(),
        }
    }
}

impl IntoHttp<Raw> for Response {
    fn into_http(self) -> Response {
        self
    }
}

/// An error that a handler may return. `format` is the one that its route declares.
pub(crate) trait IntoRefusal {
    fn into_refusal(self, format: ErrorFormat) -> Response;
}

impl IntoRefusal for ApiError {
    fn into_refusal(self, format: ErrorFormat) -> Response {
        match format {
            ErrorFormat::OpenWop => refusal(&self),
            ErrorFormat::Eep => Problem::from(self).into_response(),
        }
    }
}

impl IntoRefusal for Problem {
    fn into_refusal(self, _: ErrorFormat) -> Response {
        self.into_response()
    }
}

/// An error in OpenWOP's envelope.
pub(crate) fn refusal(error: &ApiError) -> Response {
    let retry_after = error.code.invites_retry().then_some([(RETRY_AFTER, "1")]);
    (retry_after, Reply::error(error).into_http()).into_response()
}
