//! The `secrets` table.

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Row, params};
use throughline_protocol::Timestamp;

use super::apply::{Applied, Context, unless_stale};
use super::{SqliteStore, sql_limit};
use crate::{Result, Secret, SecretStore, TenantKey};

#[async_trait]
impl SecretStore for SqliteStore {
    async fn secret(&self, tenant: TenantKey, name: &str) -> Result<Option<Vec<u8>>> {
        let values = (tenant.0, name.to_owned());
        let sql = "SELECT sealed FROM secrets WHERE tenant = ? AND name = ?";
        let find = move |db: &Connection| {
            db.prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()
        };
        self.connections.read(find).await
    }

    async fn secrets(&self, tenant: TenantKey, after: &str, limit: usize) -> Result<Vec<Secret>> {
        let values = (tenant.0, after.to_owned(), sql_limit(limit));
        let sql = "SELECT name, updated_at FROM secrets
                   WHERE tenant = ? AND name > ? ORDER BY name LIMIT ?";
        let list = move |db: &Connection| {
            db.prepare_cached(sql)?.query_map(values, secret_from)?.collect()
        };
        self.connections.read(list).await
    }
}

fn secret_from(row: &Row) -> rusqlite::Result<Secret> {
    Ok(Secret { name: row.get(0)?, updated_at: Timestamp::from_millis(row.get(1)?) })
}

pub(super) fn put(db: &Connection, context: Context, name: &str, sealed: &[u8]) -> Applied {
    db.prepare_cached("REPLACE INTO secrets VALUES (?, ?, ?, ?)")?
        .execute(params![context.tenant.key.0, name, context.time.millis(), sealed])
        .map(unless_stale)
}

pub(super) fn delete(db: &Connection, context: Context, name: &str) -> Applied {
    db.prepare_cached("DELETE FROM secrets WHERE tenant = ? AND name = ?")?
        .execute(params![context.tenant.key.0, name])
        .map(unless_stale)
}
