//! A tenant's settings: secrets, which a store is given already sealed, and vars, which are not
//! secret. Neither is cached, so a change on any node is in force at the next read.

use async_trait::async_trait;
use throughline_protocol::Timestamp;

use crate::{Result, TenantKey};

#[async_trait]
pub trait SettingsStore: Send + Sync {
    async fn secret(&self, tenant: TenantKey, name: &str) -> Result<Option<SealedSecret>>;

    /// Lists secrets by name, starting above `after`.
    async fn secrets(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Secret>>;

    /// Reads, as of one moment and ordered by name, those of the vars that exist. A name has only
    /// letters, digits and `_`.
    async fn vars_named(&self, tenant: TenantKey, names: &[String]) -> Result<Vec<Var>>;

    /// Lists vars by name, starting above `after`.
    async fn vars(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Var>>;
}

/// What may be shown of a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub hosts: Vec<String>,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealedSecret {
    pub sealed: Vec<u8>,
    pub hosts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Var {
    pub name: String,
    /// Compact JSON.
    pub value: String,
    pub updated_at: Timestamp,
}
