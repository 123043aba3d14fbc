//! The table `shared_state`.

use async_trait::async_trait;

use super::PostgresStore;
use super::database::args;
use super::statement::{Context, Statement};
use crate::{Conflict, Digest, Result, SharedState, SharedStateStore, TenantKey};

#[async_trait]
impl SharedStateStore for PostgresStore {
    async fn shared_state(&self, tenant: TenantKey, key: Digest) -> Result<Option<SharedState>> {
        let sql = "SELECT version, keep_until, value FROM throughline.shared_state
                   WHERE tenant = $1 AND key = $2";
        self.db.first(sql, args![tenant, &key[..]]).await
    }
}

pub(super) fn put(context: Context, key: Digest, state: &SharedState) -> Statement {
    let sql = match state.version {
        1 => "INSERT INTO shared_state VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
        _ => {
            "UPDATE shared_state SET version = $3, keep_until = $4, value = $5
             WHERE tenant = $1 AND key = $2 AND version = $3 - 1"
        }
    };
    let version = state.version.cast_signed();
    let args = args![context.tenant, &key[..], version, state.keep_until, &state.value[..]];
    Statement::new(sql, args).or_conflict(Conflict::Stale)
}
