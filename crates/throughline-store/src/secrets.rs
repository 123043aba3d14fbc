//! Secrets by name. A store is given only what is already sealed.

use async_trait::async_trait;
use throughline_protocol::Timestamp;

use crate::{Result, TenantKey};

/// Nothing here is cached, so a change on any node is in force at the next read.
#[async_trait]
pub trait SecretStore: Send + Sync {
    async fn secret(&self, tenant: TenantKey, name: &str) -> Result<Option<SealedSecret>>;

    /// Lists secrets by name, starting above `after`.
    async fn secrets(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Secret>>;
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

/// Parses the column `hosts`, a list with commas between.
pub(crate) fn hosts_from(column: &str) -> Vec<String> {
    column.split_terminator(',').map(str::to_owned).collect()
}
