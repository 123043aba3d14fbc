//! The table `shared_state`.

use async_trait::async_trait;

use super::SqliteStore;
use super::apply::{Applied, Context};
use crate::{Digest, Result, SharedState, SharedStateStore, TenantKey};

#[async_trait]
impl SharedStateStore for SqliteStore {
    async fn shared_state(&self, tenant: TenantKey, key: Digest) -> Result<Option<SharedState>> {
        let sql =
            "SELECT version, keep_until, value FROM shared_state WHERE tenant = ? AND key = ?";
        self.connections.first(sql, (tenant.0, key)).await
    }
}

pub(super) fn put(
    Context { db, tenant, .. }: Context,
    key: Digest,
    state: &SharedState,
) -> Applied {
    let sql = match state.version {
        1 => "INSERT INTO shared_state VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        _ => {
            "UPDATE shared_state SET version = ?3, keep_until = ?4, value = ?5
             WHERE tenant = ?1 AND key = ?2 AND version = ?3 - 1"
        }
    };
    let (version, keep_until) = (state.version.cast_signed(), state.keep_until.millis());
    db.execute_or_stale(sql, (tenant.key.0, key, version, keep_until, &state.value))
}
