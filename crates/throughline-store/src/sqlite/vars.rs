//! The `vars` table.

use std::collections::BTreeSet;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Row, params};
use throughline_protocol::Timestamp;

use super::apply::{Applied, Context, unless_stale};
use super::{SqliteStore, sql_limit};
use crate::{Result, TenantKey, Var, VarStore};

#[async_trait]
impl VarStore for SqliteStore {
    async fn vars_named(&self, tenant: TenantKey, names: &[String]) -> Result<Vec<Var>> {
        let names = BTreeSet::from_iter(names.iter().cloned());
        let sql = "SELECT name, value, updated_at FROM vars WHERE tenant = ? AND name = ?";
        let find = move |db: &Connection| {
            let mut statement = db.prepare_cached(sql)?;
            let found = names
                .iter()
                .map(|name| statement.query_row(params![tenant.0, name], var_from).optional());
            found.filter_map(rusqlite::Result::transpose).collect()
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
    Ok(Var {
        name: row.get(0)?,
        value: row.get(1)?,
        updated_at: Timestamp::from_millis(row.get(2)?),
    })
}

pub(super) fn put(db: &Connection, context: Context, name: &str, value: &str) -> Applied {
    db.prepare_cached("REPLACE INTO vars VALUES (?, ?, ?, ?)")?
        .execute(params![context.tenant.key.0, name, context.time.millis(), value])
        .map(unless_stale)
}

pub(super) fn delete(db: &Connection, context: Context, name: &str) -> Applied {
    db.prepare_cached("DELETE FROM vars WHERE tenant = ? AND name = ?")?
        .execute(params![context.tenant.key.0, name])
        .map(unless_stale)
}
