//! Finds a request's API key, and authenticates it.

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};
use throughline_protocol::{ApiError, ErrorCode};
use throughline_service::{Caller, KeyHash, keys};

use crate::request::ApiRequest;

/// The key in `Authorization`.
pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    secret_in(headers.get(AUTHORIZATION)?)
}

/// The hash of the key in `Authorization`.
pub(crate) fn bearer_key(headers: &HeaderMap) -> Option<KeyHash> {
    bearer(headers).map(keys::hash)
}

pub(crate) fn key_in(authorization: &HeaderValue) -> Option<KeyHash> {
    secret_in(authorization).map(keys::hash)
}

fn secret_in(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, secret) = authorization.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

impl ApiRequest {
    pub fn has_credential(&self) -> bool {
        self.header(AUTHORIZATION).is_some()
    }

    pub async fn authenticate(&self) -> Result<Caller, ApiError> {
        let missing =
            || ApiError::new(ErrorCode::Unauthenticated, "send `Authorization: Bearer <API key>`");
        self.admit(bearer(&self.headers).ok_or_else(missing)?).await
    }

    pub async fn admit(&self, secret: &str) -> Result<Caller, ApiError> {
        let caller = self.app.service.check_key(self.peer, secret).await?;
        self.count_as_load(caller.tenant().key).map(|()| caller)
    }
}
