//! Small values that all of a tenant's runs and nodes share, such as an OAuth token or the count
//! for a rate limit. Each is replaced by compare-and-swap.

use async_trait::async_trait;
use throughline_protocol::Timestamp;

use crate::{Digest, Result, TenantKey};

#[async_trait]
pub trait SharedStateStore: Send + Sync {
    async fn shared_state(&self, tenant: TenantKey, key: Digest) -> Result<Option<SharedState>>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedState {
    /// From 1. A write is stale unless its version is one above the stored one.
    pub version: u64,
    /// When the value may be pruned.
    pub keep_until: Timestamp,
    pub value: Vec<u8>,
}
