//! A use case's reply, serialised once. The same text is stored under an idempotency key and sent.

use std::marker::PhantomData;

use http::StatusCode;
use serde::Serialize;
use serde::de::DeserializeOwned;
use throughline_json as json;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::StoreError;

/// A status and the JSON text of a `T`. A replay can instead hold a stored refusal.
#[derive(Debug)]
pub struct Reply<T> {
    pub status: StatusCode,
    /// JSON, or nothing.
    pub body: String,
    /// Whether this is the stored reply to an earlier request with the same idempotency key.
    pub is_replay: bool,
    /// A reply that holds a secret is stored only encrypted, and no cache may keep it.
    pub holds_secret: bool,
    of: PhantomData<fn() -> T>,
}

impl<T> Reply<T> {
    /// For text that is already the JSON of a `T`.
    pub fn raw(status: StatusCode, body: String) -> Self {
        Self { status, body, is_replay: false, holds_secret: false, of: PhantomData }
    }

    pub fn with_secret(self) -> Self {
        Self { holds_secret: true, ..self }
    }

    /// The same reply under another type, such as a replayed refusal, which fits any.
    pub fn cast<U>(self) -> Reply<U> {
        let Self { status, body, is_replay, holds_secret, .. } = self;
        Reply { status, body, is_replay, holds_secret, of: PhantomData }
    }
}

impl<T: Serialize> Reply<T> {
    pub fn json(status: StatusCode, body: &T) -> Self {
        Self::raw(status, json::to_text(body))
    }

    pub fn ok(body: &T) -> Self {
        Self::json(StatusCode::OK, body)
    }
}

impl Reply<()> {
    pub fn no_content() -> Self {
        Self::raw(StatusCode::NO_CONTENT, String::new())
    }
}

impl Reply<ApiError> {
    pub fn error(error: &ApiError) -> Self {
        Self::json(status_of(error.code), error)
    }
}

impl<T: DeserializeOwned> Reply<T> {
    /// The value, for a caller in this process. A stored refusal becomes an error again.
    pub fn decode(&self) -> Result<T, ApiError> {
        let damaged = |error: json::Error| StoreError::Damaged(format!("a reply: {error}"));
        let text = if self.body.is_empty() { "null" } else { &self.body };
        match self.status.is_success() {
            true => Ok(json::from_str(text).map_err(damaged)?),
            false => Err(json::from_str(text).map_err(damaged)?),
        }
    }
}

impl<T> Clone for Reply<T> {
    fn clone(&self) -> Self {
        Self { body: self.body.clone(), ..*self }
    }
}

pub fn status_of(code: ErrorCode) -> StatusCode {
    StatusCode::from_u16(code.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}
