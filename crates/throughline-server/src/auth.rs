//! Who is calling, and what they may reach.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};
use throughline_feed::budget::Share;
use throughline_protocol::{ApiError, BoundId, ErrorCode, RunId, Scope, Subject};
use throughline_store::{ApiKey, KeyHash, RunRow, Tenant};

use crate::call::Call;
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
        let message = match self.key.scopes.contains(scope) {
            true => "a key confined to entities can only read events and manage subscriptions"
                .to_owned(),
            false => format!("this key lacks the scope `{scope}`"),
        };
        Err(ApiError::new(ErrorCode::Forbidden, message).with("requiredScope", scope.as_str()))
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

/// The hash of the key in `Authorization`.
pub(crate) fn bearer_key(headers: &HeaderMap) -> Option<KeyHash> {
    key_in(headers.get(AUTHORIZATION)?)
}

pub(crate) fn key_in(authorization: &HeaderValue) -> Option<KeyHash> {
    let (scheme, secret) = authorization.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| keys::hash(secret.trim()))
}

impl App {
    pub(crate) async fn authenticate(&self, hash: KeyHash) -> Result<Caller, ApiError> {
        let refusal = |code, message| Err(ApiError::new(code, message));
        match self.world.store.key_by_hash(hash).await? {
            None => refusal(ErrorCode::Unauthenticated, "the API key is not known"),
            Some(key) if key.revoked_at.is_some() => {
                refusal(ErrorCode::CredentialRevoked, "the API key has been revoked")
            }
            Some(key) if !key.is_live(self.world.clock.now()) => {
                refusal(ErrorCode::Unauthenticated, "the API key has expired")
            }
            Some(key) => Ok(Caller { key, hash }),
        }
    }
}

impl Call {
    pub fn has_credential(&self) -> bool {
        self.header(AUTHORIZATION).is_some()
    }

    pub async fn authenticate(&self) -> Result<Caller, ApiError> {
        let missing =
            || ApiError::new(ErrorCode::Unauthenticated, "send `Authorization: Bearer <API key>`");
        self.admit(bearer_key(&self.headers).ok_or_else(missing)?).await
    }

    async fn admit(&self, hash: KeyHash) -> Result<Caller, ApiError> {
        let caller = self.app.authenticate(hash).await?;
        self.take_place(caller.tenant().key).map(|()| caller)
    }

    /// For streams, which a browser opens with no way to set a header.
    pub async fn authorize_also_by_query(&self, scope: Scope) -> Result<Caller, ApiError> {
        let Some(secret) = self.query("api_key").filter(|_| !self.has_credential()) else {
            return self.authorize(scope).await;
        };
        let caller = self.admit(keys::hash(&secret)).await?;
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

    /// [`Call::authorize_run_id`], and then the lookup. Nothing else about the request may be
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
