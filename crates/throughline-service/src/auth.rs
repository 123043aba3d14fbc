//! Who is calling, and what they may reach.

use std::sync::Arc;

use throughline_platform::budget::Share;
use throughline_protocol::api::Route;
use throughline_protocol::{ApiError, BoundId, ErrorCode, Role, Scope, Subject, Timestamp};
use throughline_store::{ApiKey, KeyHash, Tenant};

use crate::throttle::{Peer, Target};
use crate::{Service, keys};

/// The holder of a live API key, or a portal's visitor, who has [`ApiKey::of_entity`].
#[derive(Clone)]
pub struct Caller {
    pub key: Arc<ApiKey>,
    pub hash: KeyHash,
}

impl Caller {
    /// An admin that has no stored key, for the program that the host runs in.
    pub fn local(tenant: Tenant, name: &str) -> Self {
        let key = ApiKey {
            id: String::new(),
            tenant,
            name: name.to_owned(),
            role: Some(Role::Admin),
            scopes: Role::Admin.scopes(),
            sources: Vec::new(),
            created_at: Timestamp::default(),
            expires_at: None,
            revoked_at: None,
        };
        Self { key: Arc::new(key), hash: keys::hash("") }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.key.id.is_empty() && !self.is_customer()
    }

    /// Whether this is a confined key, or the visitor of a portal link.
    pub fn is_customer(&self) -> bool {
        !self.key.sources.is_empty()
    }

    /// The entity whose portal the caller is visiting.
    pub fn portal(&self) -> Option<&str> {
        ApiKey::entity_named_by(&self.key.name)
    }

    pub fn tenant(&self) -> &Tenant {
        &self.key.tenant
    }

    /// The share of the memory budget that this key's responses count against.
    pub fn share(&self) -> Share {
        Share::named(self.tenant().key, &self.key.name)
    }

    pub fn subject(&self) -> Subject {
        Subject::api_key(&self.key.tenant.name, &self.key.name)
    }

    /// Checks that the key has the scopes that the route `R` declares.
    pub fn authorize<R: Route>(&self) -> Result<(), ApiError> {
        let mut verdicts = (R::INFO.scopes.iter())
            .map(|scopes| scopes.iter().try_for_each(|scope| self.require(*scope)));
        // A refusal names what the first set of scopes lacks.
        let first = verdicts.next().unwrap_or(Ok(()));
        first.or_else(|refusal| verdicts.find(Result::is_ok).unwrap_or(Err(refusal)))
    }

    pub fn require(&self, scope: Scope) -> Result<(), ApiError> {
        if self.key.may(scope) {
            return Ok(());
        }
        let message = match self.is_customer() && !scope.is_open_to_confined_keys() {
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

    /// Checks that the key is still live. Streams and polls outlast the check that opened them.
    pub async fn check_again(&self, service: &Service) -> Result<(), ApiError> {
        service.authenticate(self.hash).await.map(drop)
    }
}

fn unknown_key() -> ApiError {
    ApiError::new(ErrorCode::Unauthenticated, "the API key is not known")
}

impl Service {
    /// Checks a key that a client presents. An unknown key counts toward throttling its sender; a
    /// revoked or expired one does not.
    pub async fn check_key(&self, peer: Peer, secret: &str) -> Result<Caller, ApiError> {
        let (mut attempt, hash) = (self.attempt(peer, Target::Key), keys::hash(secret));
        attempt.before_checking(secret.len()).await;
        match self.world.store.key_by_hash(hash).await? {
            Some(key) => self.holder_of(key, hash),
            None => Err(attempt.failed(unknown_key()).await),
        }
    }

    /// Checks a key without throttling. It is for one that has passed [`Service::check_key`] before,
    /// and for a check whose result the client does not learn.
    pub async fn authenticate(&self, hash: KeyHash) -> Result<Caller, ApiError> {
        self.holder_of(self.world.store.key_by_hash(hash).await?.ok_or_else(unknown_key)?, hash)
    }

    pub(crate) async fn holder_if_live(&self, hash: KeyHash) -> Result<Option<Caller>, ApiError> {
        let key = self.world.store.key_by_hash(hash).await?;
        Ok(key.and_then(|key| self.holder_of(key, hash).ok()))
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
