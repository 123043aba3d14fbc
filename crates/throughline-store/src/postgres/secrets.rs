//! The `secrets` table.

use async_trait::async_trait;

use super::PostgresStore;
use super::columns::Columns;
use super::database::args;
use super::statement::{Context, Statement};
use crate::{Conflict, Result, SealedSecret, Secret, SecretStore, TenantKey, hosts_from};

#[async_trait]
impl SecretStore for PostgresStore {
    async fn secret(&self, tenant: TenantKey, name: &str) -> Result<Option<SealedSecret>> {
        let sql = "SELECT sealed, hosts FROM throughline.secrets WHERE tenant = $1 AND name = $2";
        let sealed = |row: &mut Columns| {
            Ok(SealedSecret { sealed: row.next()?, hosts: hosts_from(row.next()?) })
        };
        self.db.first(sql, args![tenant, name], sealed).await
    }

    async fn secrets(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Secret>> {
        let sql = "SELECT name, hosts, updated_at FROM throughline.secrets
                   WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        let secret = |row: &mut Columns| {
            Ok(Secret {
                name: row.next()?,
                hosts: hosts_from(row.next()?),
                updated_at: row.time()?,
            })
        };
        self.db.all(sql, args![tenant, after, limit], secret).await
    }
}

pub(super) fn put(
    Context { tenant, time, .. }: Context,
    name: &str,
    sealed: &[u8],
    hosts: Option<&[String]>,
) -> Statement {
    let sql = "INSERT INTO secrets VALUES ($1, $2, $3, $4, coalesce($5, ''))
               ON CONFLICT (tenant, name)
               DO UPDATE SET updated_at = $3, sealed = $4, hosts = coalesce($5, secrets.hosts)";
    let hosts = hosts.map(|hosts| hosts.join(","));
    Statement::new(sql, args![tenant, name, time, sealed, hosts.as_deref()])
}

pub(super) fn delete(context: Context, name: &str) -> Statement {
    let sql = "DELETE FROM secrets WHERE tenant = $1 AND name = $2";
    Statement::new(sql, args![context.tenant, name]).or_conflict(Conflict::Stale)
}
