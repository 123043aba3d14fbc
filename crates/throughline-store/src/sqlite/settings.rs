//! The `secrets` and `vars` tables.

use std::collections::BTreeSet;

use async_trait::async_trait;

use super::apply::{Applied, Context};
use super::{Database, SqliteStore, sql_limit};
use crate::{Result, SealedSecret, Secret, SettingsStore, TenantKey, Var};

#[async_trait]
impl SettingsStore for SqliteStore {
    async fn secret(&self, tenant: TenantKey, name: &str) -> Result<Option<SealedSecret>> {
        let sql = "SELECT sealed, hosts FROM secrets WHERE tenant = ? AND name = ?";
        self.connections.first(sql, (tenant.0, name.to_owned())).await
    }

    async fn secrets(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Secret>> {
        let sql = "SELECT name, hosts, updated_at FROM secrets
                   WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?";
        self.connections.all(sql, (tenant.0, after.to_owned(), sql_limit(limit))).await
    }

    async fn vars_named(&self, tenant: TenantKey, names: &[String]) -> Result<Vec<Var>> {
        let names = BTreeSet::from_iter(names.iter().cloned());
        let sql = "SELECT name, value, updated_at FROM vars WHERE tenant = ? AND name = ?";
        let find = move |db: &Database| {
            names.iter().filter_map(|name| db.first(sql, (tenant.0, name)).transpose()).collect()
        };
        self.connections.read(find).await
    }

    async fn vars(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Var>> {
        let sql = "SELECT name, value, updated_at FROM vars
                   WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?";
        self.connections.all(sql, (tenant.0, after.to_owned(), sql_limit(limit))).await
    }
}

pub(super) fn put_secret(
    Context { db, tenant, time }: Context,
    name: &str,
    sealed: &[u8],
    hosts: Option<Vec<String>>,
) -> Applied {
    let sql = "INSERT INTO secrets VALUES (?1, ?2, ?3, ?4, ifnull(?5, ''))
               ON CONFLICT DO UPDATE SET updated_at = ?3, sealed = ?4, hosts = ifnull(?5, hosts)";
    let hosts = hosts.map(|hosts| hosts.join(","));
    db.execute_or_stale(sql, (tenant.key.0, name, time.millis(), sealed, hosts))
}

pub(super) fn delete_secret(Context { db, tenant, .. }: Context, name: &str) -> Applied {
    db.execute_or_stale("DELETE FROM secrets WHERE tenant = ? AND name = ?", (tenant.key.0, name))
}

pub(super) fn put_var(Context { db, tenant, time }: Context, name: &str, value: &str) -> Applied {
    let sql = "REPLACE INTO vars VALUES (?, ?, ?, ?)";
    db.execute_or_stale(sql, (tenant.key.0, name, time.millis(), value))
}

pub(super) fn delete_var(Context { db, tenant, .. }: Context, name: &str) -> Applied {
    db.execute_or_stale("DELETE FROM vars WHERE tenant = ? AND name = ?", (tenant.key.0, name))
}
