//! Who is calling, and what they may reach.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};
use throughline_platform::budget::Share;
use throughline_protocol::{ApiError, BoundId, ErrorCode, RunId, Scope, Subject};
use throughline_store::{ApiKey, KeyHash, RunRow, Tenant};

use crate::guesses::{Peer, Target};
use crate::request::ApiRequest;
use crate::{App, keys};

/// How soon a quiet stream or socket ends once its key is revoked. Nothing is ever sent after that.
pub(crate) const KEY_CHECK: Duration = Duration::from_secs(1);

/// The holder of a live API key.
#[derive(Clone)]
pub(crate) struct Caller {
    pub key: Arc<ApiKey>,
    pub hash: KeyHash,
}

impl Caller {
    pub fn tenant(&self) -> &Tenant {
        &self.key.tenant
    }

    /// Whom its responses count against.
    pub fn share(&self) -> Share {
        Share::named(self.tenant().key, &self.key.name)
    }

    pub fn subject(&self) -> Subject {
        Subject::api_key(&self.key.tenant.name, &self.key.name)
    }

    pub fn require(&self, scope: Scope) -> Result<(), ApiError> {
        if self.key.may(scope) {
            return Ok(());
        }
        let message = match !self.key.sources.is_empty() && !scope.is_open_to_confined_keys() {
            true => "a key confined to entities can only read events and manage subscriptions"
                .to_owned(),
            false => format!("this key lacks the scope `{scope}`"),
        };
        Err(ApiError::new(ErrorCode::Forbidden, message).with("requiredScope", scope.as_str()))
    }

    /// Those who answer approvals see them, and so do those who could read them in their runs.
    pub fn require_sight_of_approvals(&self) -> Result<(), ApiError> {
        self.require(Scope::RunsRead).or_else(|_| self.require(Scope::ApprovalsRespond))
    }

    /// Another tenant's id is refused unread, so the answer cannot show whether it exists.
    pub fn check_tenant(&self, id: &BoundId) -> Result<(), ApiError> {
        match id.tenant == *self.tenant().name {
            true => Ok(()),
            false => {
                Err(ApiError::new(ErrorCode::IdTenantMismatch, "the id belongs to another tenant"))
            }
        }
    }

    pub fn run_id(&self, id: &BoundId) -> Result<RunId, ApiError> {
        self.check_tenant(id)?;
        id.to_run_id().ok_or_else(no_such_run)
    }

    /// For streams and polls, which outlast the check that opened them.
    pub async fn check_again(&self, app: &App) -> Result<(), ApiError> {
        app.authenticate(self.hash).await.map(drop)
    }
}

pub(crate) fn no_such_run() -> ApiError {
    ApiError::not_found("there is no such run")
}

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

fn unknown_key() -> ApiError {
    ApiError::new(ErrorCode::Unauthenticated, "the API key is not known")
}

impl App {
    /// For a key that a client presents. One that is revoked or expired is no guess.
    pub(crate) async fn check_key(&self, peer: Peer, secret: &str) -> Result<Caller, ApiError> {
        let (mut attempt, hash) = (self.attempt(peer, Target::Key), keys::hash(secret));
        attempt.before_checking(secret.len()).await;
        match self.world.store.key_by_hash(hash).await? {
            Some(key) => self.holder_of(key, hash),
            None => Err(attempt.failed(unknown_key()).await),
        }
    }

    /// For a key that has been through [`App::check_key`], or whose verdict the client does not learn.
    pub(crate) async fn authenticate(&self, hash: KeyHash) -> Result<Caller, ApiError> {
        self.holder_of(self.world.store.key_by_hash(hash).await?.ok_or_else(unknown_key)?, hash)
    }

    fn holder_of(&self, key: Arc<ApiKey>, hash: KeyHash) -> Result<Caller, ApiError> {
        let refusal = |code, message| Err(ApiError::new(code, message));
        if key.revoked_at.is_some() {
            return refusal(ErrorCode::CredentialRevoked, "the API key has been revoked");
        }
        match key.is_live(self.world.clock.now()) {
            true => Ok(Caller { key, hash }),
            false => refusal(ErrorCode::Unauthenticated, "the API key has expired"),
        }
    }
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

    async fn admit(&self, secret: &str) -> Result<Caller, ApiError> {
        let caller = match self.is_key_ours {
            true => self.app.authenticate(keys::hash(secret)).await?,
            false => self.app.check_key(self.peer, secret).await?,
        };
        self.take_place(caller.tenant().key).map(|()| caller)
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
