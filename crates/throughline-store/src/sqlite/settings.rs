//! The `secrets` and `vars` tables.

use std::collections::BTreeSet;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Row, params};
use throughline_protocol::Timestamp;

use super::apply::{Applied, Context, unless_stale};
use super::{SqliteStore, sql_limit};
use crate::{Result, SealedSecret, Secret, SecretStore, TenantKey, Var, VarStore, hosts_from};

#[async_trait]
impl SecretStore for SqliteStore {
    async fn secret(&self, tenant: TenantKey, name: &str) -> Result<Option<SealedSecret>> {
        let values = (tenant.0, name.to_owned());
        let sql = "SELECT sealed, hosts FROM secrets WHERE tenant = ? AND name = ?";
        self.connections.first(sql, values, sealed_from).await
    }

    async fn secrets(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Secret>> {
        let values = (tenant.0, after.to_owned(), sql_limit(limit));
        let sql = "SELECT name, updated_at, hosts FROM secrets
                   WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?";
        self.connections.all(sql, values, secret_from).await
    }
}

fn sealed_from(row: &Row) -> rusqlite::Result<SealedSecret> {
    Ok(SealedSecret { sealed: row.get(0)?, hosts: hosts_from(row.get_ref(1)?.as_str()?) })
}

fn secret_from(row: &Row) -> rusqlite::Result<Secret> {
    let hosts = hosts_from(row.get_ref(2)?.as_str()?);
    Ok(Secret { name: row.get(0)?, hosts, updated_at: Timestamp::from_millis(row.get(1)?) })
}

pub(super) fn put_secret(
    db: &Connection,
    context: Context,
    name: &str,
    sealed: &[u8],
    hosts: Option<Vec<String>>,
) -> Applied {
    let hosts = hosts.map(|hosts| hosts.join(","));
    db.prepare_cached(
        "INSERT INTO secrets VALUES (?1, ?2, ?3, ?4, ifnull(?5, ''))
         ON CONFLICT DO UPDATE SET updated_at = ?3, sealed = ?4, hosts = ifnull(?5, hosts)",
    )?
    .execute(params![context.tenant.key.0, name, context.time.millis(), sealed, hosts])
    .map(unless_stale)
}

pub(super) fn delete_secret(db: &Connection, context: Context, name: &str) -> Applied {
    db.prepare_cached("DELETE FROM secrets WHERE tenant = ? AND name = ?")?
        .execute(params![context.tenant.key.0, name])
        .map(unless_stale)
}

#[async_trait]
impl VarStore for SqliteStore {
    async fn vars_named(&self, tenant: TenantKey, names: &[String]) -> Result<Vec<Var>> {
        let names = BTreeSet::from_iter(names.iter().cloned());
        let sql = "SELECT name, value, updated_at FROM vars WHERE tenant = ? AND name = ?";
        let find = move |db: &Connection| {
            let mut select = db.prepare_cached(sql)?;
            let read = |name| select.query_row(params![tenant.0, name], var_from).optional();
            names.iter().map(read).filter_map(rusqlite::Result::transpose).collect()
        };
        self.connections.read(find).await
    }

    async fn vars(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Var>> {
        let values = (tenant.0, after.to_owned(), sql_limit(limit));
        let sql = "SELECT name, value, updated_at FROM vars
                   WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?";
        self.connections.all(sql, values, var_from).await
    }
}

fn var_from(row: &Row) -> rusqlite::Result<Var> {
    let updated_at = Timestamp::from_millis(row.get(2)?);
    Ok(Var { name: row.get(0)?, value: row.get(1)?, updated_at })
}

pub(super) fn put_var(db: &Connection, context: Context, name: &str, value: &str) -> Applied {
    db.prepare_cached("REPLACE INTO vars VALUES (?, ?, ?, ?)")?
        .execute(params![context.tenant.key.0, name, context.time.millis(), value])
        .map(unless_stale)
}

pub(super) fn delete_var(db: &Connection, context: Context, name: &str) -> Applied {
    db.prepare_cached("DELETE FROM vars WHERE tenant = ? AND name = ?")?
        .execute(params![context.tenant.key.0, name])
        .map(unless_stale)
}
