//! Who is calling, and what they may reach.

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};

use throughline_protocol::{ApiError, BoundId, ErrorCode, RunId, Scope};
pub(crate) use throughline_service::{Caller, no_such_run};
use throughline_store::{KeyHash, RunRow};

use crate::keys;
use crate::request::ApiRequest;

pub(crate) use throughline_service::sse::KEY_CHECK;

/// The key in `Authorization`.
pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    secret_in(headers.get(AUTHORIZATION)?)
}

/// The hash of that key.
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
        let caller = match self.is_key_ours {
            true => self.app.authenticate(keys::hash(secret)).await?,
            false => self.app.check_key(self.peer, secret).await?,
        };
        self.count_as_load(caller.tenant().key).map(|()| caller)
    }

    /// For streams, which a browser opens with no way to set a header.
    pub async fn authorize_also_by_query(&self, scope: Scope) -> Result<Caller, ApiError> {
        let Some(secret) = self.query("api_key").filter(|_| !self.has_credential()) else {
            return self.authorize(scope).await;
        };
        let caller = self.admit(&secret).await?;
        caller.require(scope).map(|()| caller)
    }

    pub async fn authorize(&self, scope: Scope) -> Result<Caller, ApiError> {
        let caller = self.authenticate().await?;
        caller.require(scope).map(|()| caller)
    }

    /// Credential, scope, the id's grammar and the id's tenant, for a route under `/runs/{run}`.
    pub async fn authorize_run_id(&self, scope: Scope) -> Result<(Caller, RunId), ApiError> {
        let caller = self.authorize(scope).await?;
        let id = caller.run_id(&BoundId::parse_segment(self.run_segment().0)?)?;
        Ok((caller, id))
    }

    /// [`ApiRequest::authorize_run_id`], and then the lookup. Nothing else about the request may be
    /// read before this, or it could change the answer for a run that the caller may not see.
    pub async fn authorize_run(&self, scope: Scope) -> Result<(Caller, RunRow), ApiError> {
        let (caller, id) = self.authorize_run_id(scope).await?;
        let row = self.app.world.store.run(caller.tenant(), &id).await?.ok_or_else(no_such_run)?;
        Ok((caller, row))
    }

    /// The run's id as it was sent, and the action that follows it after a colon, if any.
    pub fn run_segment(&self) -> (&str, Option<&str>) {
        let segment = self.raw_segment(1);
        // An action ends the path. Anywhere else a colon is part of the id.
        match segment.rsplit_once(':').filter(|_| self.raw_segment(2).is_empty()) {
            Some((id, action)) if action.bytes().all(|byte| byte.is_ascii_lowercase()) => {
                (id, Some(action))
            }
            _ => (segment, None),
        }
    }
}
