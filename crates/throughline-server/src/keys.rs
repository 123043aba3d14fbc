//! Making API keys. A key's text is shown once, and only its hash is stored.

use std::time::Duration;

use data_encoding::{BASE32_DNSSEC, HEXLOWER};
use sha2::{Digest, Sha256};
use throughline_feed::check_entity_name;
use throughline_feed::world::Random;
use throughline_protocol::{ApiError, Scopes, Timestamp};
use throughline_store::{ApiKey, KeyHash, Tenant, Write};

const MAX_SOURCES: usize = 100;

#[derive(Clone, Debug)]
pub struct KeyRequest {
    /// Without one, the key's id serves as its name.
    pub name: Option<String>,
    pub scopes: Scopes,
    pub sources: Vec<String>,
    pub expires_in: Option<Duration>,
}

impl KeyRequest {
    /// A key that may do anything in its tenant.
    pub fn admin() -> Self {
        Self {
            name: Some("admin".to_owned()),
            scopes: Scopes::all(),
            sources: Vec::new(),
            expires_in: None,
        }
    }

    pub fn check(&self) -> Result<(), ApiError> {
        let is_plain = |c: char| !c.is_whitespace() && !c.is_control() && c != '/';
        let is_key_name =
            |name: &str| (1..=256).contains(&name.chars().count()) && name.chars().all(is_plain);
        if !self.name.as_deref().is_none_or(is_key_name) {
            let message = "a key's name has 1 to 256 characters, and no space or slash";
            return Err(ApiError::invalid_field("name", message));
        }
        if self.scopes == Scopes::default() {
            return Err(ApiError::invalid_field("scopes", "a key needs at least one scope"));
        }
        if self.sources.len() > MAX_SOURCES {
            let message = format!("a key can be confined to at most {MAX_SOURCES} entities");
            return Err(ApiError::invalid_field("sources", message));
        }
        self.sources.iter().try_for_each(|source| check_entity_name(source))
    }

    /// The record of a key whose text is `secret`, and the write that stores it.
    pub fn grant(self, tenant: &Tenant, secret: &str, now: Timestamp) -> Result<NewKey, ApiError> {
        self.check()?;
        let hash = hash(secret);
        let id = format!("key_{}", HEXLOWER.encode(&Sha256::digest(hash)[..10]));
        let key = ApiKey {
            name: self.name.unwrap_or_else(|| id.clone()),
            id,
            tenant: tenant.clone(),
            scopes: self.scopes,
            sources: self.sources,
            created_at: now,
            expires_at: self.expires_in.map(|span| now + span),
            revoked_at: None,
        };
        Ok(NewKey { key, hash })
    }
}

#[derive(Clone, Debug)]
pub struct NewKey {
    pub key: ApiKey,
    hash: KeyHash,
}

impl NewKey {
    pub fn into_write(self, from_environment: bool) -> Write {
        Write::AddKey { key: self.key, hash: self.hash, from_environment }
    }
}

/// 200 random bits, so a fast hash is enough to keep them safe.
pub fn new_secret(random: &Random) -> String {
    format!("tl_{}", BASE32_DNSSEC.encode(&random.bytes::<25>()))
}

pub fn hash(secret: &str) -> KeyHash {
    Sha256::digest(secret).into()
}
