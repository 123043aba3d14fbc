//! The `secrets` and `vars` tables.

use async_trait::async_trait;

use super::PostgresStore;
use super::database::args;
use super::statement::{Context, Statement};
use crate::{Conflict, Result, SealedSecret, Secret, SettingsStore, TenantKey, Var};

#[async_trait]
impl SettingsStore for PostgresStore {
    async fn secret(&self, tenant: TenantKey, name: &str) -> Result<Option<SealedSecret>> {
        let sql = "SELECT sealed, hosts FROM throughline.secrets WHERE tenant = $1 AND name = $2";

        self.db.first(sql, args![tenant, name]).await
    }

    async fn secrets(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Secret>> {
        let sql = "SELECT name, hosts, updated_at FROM throughline.secrets
                   WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";

        self.db.all(sql, args![tenant, after, limit]).await
    }

    async fn vars_named(&self, tenant: TenantKey, names: &[String]) -> Result<Vec<Var>> {
        let sql = "SELECT name, value, updated_at FROM throughline.vars
                   WHERE tenant = $1 AND name = ANY(string_to_array($2, ',')) ORDER BY name";
        self.db.all(sql, args![tenant, names.join(",").as_str()]).await
    }

    async fn vars(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Var>> {
        let sql = "SELECT name, value, updated_at FROM throughline.vars
                   WHERE tenant = $1 AND name > $2 ORDER BY name LIMIT $3";
        self.db.all(sql, args![tenant, after, limit]).await
    }
}

pub(super) fn put_secret(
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

pub(super) fn delete_secret(context: Context, name: &str) -> Statement {
    let sql = "DELETE FROM secrets WHERE tenant = $1 AND name = $2";
    Statement::new(sql, args![context.tenant, name]).or_conflict(Conflict::Stale)
}

pub(super) fn put_var(Context { tenant, time, .. }: Context, name: &str, value: &str) -> Statement {
    let sql = "INSERT INTO vars VALUES ($1, $2, $3, $4)
               ON CONFLICT (tenant, name) DO UPDATE SET updated_at = $3, value = $4";
    Statement::new(sql, args![tenant, name, time, value.as_bytes()])
}

pub(super) fn delete_var(context: Context, name: &str) -> Statement {
    Statement::new("DELETE FROM vars WHERE tenant = $1 AND name = $2", args![context.tenant, name])
        .or_conflict(Conflict::Stale)
}
