//! The rules for making an API key. Its text is shown once, and only its hash is stored.

use std::time::Duration;

use data_encoding::{BASE32_DNSSEC, HEXLOWER};
use sha2::{Digest, Sha256};
use throughline_events::check_entity_name;
use throughline_platform::world::Random;
use throughline_protocol::api::keys::NewKey;
use throughline_protocol::{ApiError, Role, Scope, Scopes, Timestamp};
use throughline_store::{ApiKey, KeyFilter, KeyHash, Store, Tenant, Write};
use unicode_normalization::UnicodeNormalization;

use crate::params::duration_member;

const MAX_SOURCES: usize = 100;

/// What a new key is to be called and may do.
#[derive(Clone, Debug, Default)]
pub struct KeyRequest {
    /// Without one, the key's id serves as its name.
    pub name: Option<String>,
    pub role: Option<Role>,
    pub scopes: Option<Scopes>,
    pub sources: Vec<String>,
    pub expires_in: Option<Duration>,
}

impl TryFrom<NewKey> for KeyRequest {
    type Error = ApiError;

    fn try_from(body: NewKey) -> Result<Self, ApiError> {
        let role = body.role.map(|name| name.parse::<Role>());
        let scopes = body.scopes.map(|names| Scopes::parse(names.iter().map(String::as_str)));
        Ok(Self {
            name: body.name,
            role: role.transpose().map_err(|fault| ApiError::invalid_field("role", fault))?,
            scopes: scopes.transpose().map_err(|fault| ApiError::invalid_field("scopes", fault))?,
            sources: body.sources.unwrap_or_default(),
            expires_in: body
                .expires_in
                .map(|span| duration_member("expires_in", &span))
                .transpose()?,
        })
    }
}

impl KeyRequest {
    /// A key that may do anything in its tenant.
    pub fn admin() -> Self {
        Self { name: Some("admin".to_owned()), role: Some(Role::Admin), ..Self::default() }
    }

    /// As a tenant's first key, which is an admin's unless it says otherwise.
    pub fn as_first(&self) -> Self {
        let has_no_scopes = self.scopes.is_none() && self.sources.is_empty();
        Self { role: self.role.or(has_no_scopes.then_some(Role::Admin)), ..self.clone() }
    }

    pub fn check(&self) -> Result<(), ApiError> {
        let is_plain = |c: char| !c.is_whitespace() && !c.is_control() && c != '/';
        let is_key_name =
            |name: &str| (1..=256).contains(&name.chars().count()) && name.chars().all(is_plain);
        if !self.name.as_deref().is_none_or(is_key_name) {
            let message = "a key's name has 1 to 256 characters, and no space or slash";
            return Err(ApiError::invalid_field("name", message));
        }
        if self.sources.len() > MAX_SOURCES {
            let message = format!("a key can be confined to at most {MAX_SOURCES} entities");
            return Err(ApiError::invalid_field("sources", message));
        }
        self.sources.iter().try_for_each(|source| check_entity_name(source))?;
        self.granted_scopes().map(drop)
    }

    fn granted_scopes(&self) -> Result<Scopes, ApiError> {
        let is_confined = !self.sources.is_empty();
        let is_useless = |role: Role| !role.scopes().iter().any(Scope::is_open_to_confined_keys);
        let refuse = |field, message: &str| Err(ApiError::invalid_field(field, message));
        match (self.role, self.scopes) {
            (Some(_), Some(_)) => refuse("scopes", "a key has a role or scopes, not both"),
            (Some(role), None) if is_confined && is_useless(role) => refuse(
                "sources",
                &format!(
                    "a key confined to entities can only read events and manage subscriptions, \
                     and the role `{role}` does neither"
                ),
            ),
            (Some(role), None) => Ok(role.scopes()),
            (None, Some(scopes)) if scopes == Scopes::default() => {
                refuse("scopes", "a key needs at least one scope")
            }
            (None, Some(scopes)) => Ok(scopes),
            (None, None) if is_confined => Ok(Scopes::of_confined_keys()),
            (None, None) => refuse(
                "role",
                &format!("a key needs a role, scopes or sources; the roles are {}", Role::listed()),
            ),
        }
    }

    /// Checks the request, and makes the record of a key whose text is `secret`.
    pub fn grant(
        self,
        tenant: &Tenant,
        secret: &str,
        now: Timestamp,
    ) -> Result<GrantedKey, ApiError> {
        self.check()?;
        let (hash, scopes) = (hash(secret), self.granted_scopes()?);
        let id = format!("key_{}", HEXLOWER.encode(&Sha256::digest(hash)[..10]));
        let key = ApiKey {
            name: self.name.unwrap_or_else(|| id.clone()),
            id,
            tenant: tenant.clone(),
            role: self.role,
            scopes,
            sources: self.sources,
            created_at: now,
            expires_at: self.expires_in.map(|span| now + span),
            revoked_at: None,
        };
        Ok(GrantedKey { key, hash })
    }
}

/// A key that is ready to be stored.
#[derive(Clone, Debug)]
pub struct GrantedKey {
    pub key: ApiKey,
    hash: KeyHash,
}

impl GrantedKey {
    /// Votes count by name, so two names that read alike would let one person pass for another, or
    /// vote twice. A name that already votes can always have another key.
    pub async fn check_name_is_distinct(&self, store: &dyn Store) -> Result<(), ApiError> {
        const PAGE: usize = 1000;
        let ApiKey { name, tenant, created_at, .. } = &self.key;
        let votes = |key: &&ApiKey| key.may(Scope::ApprovalsRespond) && key.is_live(*created_at);
        if !self.key.may(Scope::ApprovalsRespond)
            || store.keys_named(tenant, name).await?.iter().any(|key| votes(&key))
        {
            return Ok(());
        }
        let (own_skeleton, mut after) = (skeleton(name), None);
        loop {
            let mut page = store.keys(tenant, KeyFilter { name: None, after }, PAGE).await?;
            let is_confusable =
                |key: &&ApiKey| key.name != *name && skeleton(&key.name) == own_skeleton;
            if let Some(ApiKey { name: other, .. }) = page.iter().filter(votes).find(is_confusable)
            {
                let message = format!(
                    "`{other}` can answer approvals, and this name reads the same; \
                     use exactly `{other}` for that person, or a name that differs more"
                );
                return Err(ApiError::invalid_field("name", message));
            }
            if page.len() < PAGE {
                return Ok(());
            }
            after = page.pop().map(|key| key.id);
        }
    }

    pub fn into_write(self, from_environment: bool) -> Write {
        Write::AddKey { key: self.key, hash: self.hash, from_environment }
    }
}

/// A name without its case, accents and invisible characters, and with letters that look alike made
/// the same, as in Unicode's UTS 39.
fn skeleton(name: &str) -> String {
    let plain = name.nfkc().collect::<String>().to_lowercase();
    let shows = |c: &char| c.is_alphanumeric() || c.is_ascii_graphic();
    unicode_security::skeleton(&plain).filter(shows).flat_map(char::to_lowercase).collect()
}

/// 200 random bits, so a fast hash is enough to keep them safe.
pub fn new_secret(random: &Random) -> String {
    format!("tl_{}", BASE32_DNSSEC.encode(&random.bytes::<25>()))
}

pub fn hash(secret: &str) -> KeyHash {
    Sha256::digest(secret).into()
}
