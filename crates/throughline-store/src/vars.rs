//! Vars, which are a tenant's settings that are not secret.

use async_trait::async_trait;
use throughline_protocol::Timestamp;

use crate::{Result, TenantKey};

/// Nothing here is cached, so a change on any node is in force at the next read.
#[async_trait]
pub trait VarStore: Send + Sync {
    /// Reads, as of one moment and ordered by name, those of the vars that exist. A name has only
    /// letters, digits and `_`.
    async fn vars_named(&self, tenant: TenantKey, names: &[String]) -> Result<Vec<Var>>;

    /// Lists vars by name, starting above `after`.
    async fn vars(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Var>>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Var {
    pub name: String,
    /// Compact JSON.
    pub value: String,
    pub updated_at: Timestamp,
}
