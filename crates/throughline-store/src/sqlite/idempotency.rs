//! Implements [`ChangeStore`]. Idempotency records are in the table `receipts`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, params};

use super::SqliteStore;
use super::apply::Context;
use crate::{
    Change, ChangeStore, CommitError, Committed, Digest, IdempotencyRecord, LogListener, Result,
    Tenant, TenantKey,
};

#[async_trait]
impl ChangeStore for SqliteStore {
    async fn commit(&self, change: Change) -> Result<Committed, CommitError> {
        self.connections.commit(change).await
    }

    fn listen(&self, listener: Arc<dyn LogListener>) {
        let _ = self.shared.listener.set(listener);
    }

    /// After a failed batch this tries a write of its own, since a host that is not ready may get
    /// no request that would.
    async fn check_writable(&self) -> Result<()> {
        if self.shared.last_batch_failed.load(Ordering::Relaxed) {
            let rewrite = "UPDATE host SET epoch = epoch + 1; UPDATE host SET epoch = epoch - 1";
            return self.connections.write(move |db| db.execute_batch(rewrite)).await;
        }
        self.connections.read(|db| db.prepare("SELECT 1 FROM host")?.exists([]).map(drop)).await
    }

    async fn idempotency_record(
        &self,
        tenant: &Tenant,
        slot: Digest,
    ) -> Result<Option<IdempotencyRecord>> {
        let tenant = tenant.key;
        self.connections.read(move |connection| find(connection, tenant, slot)).await
    }
}

pub(super) fn find(
    connection: &Connection,
    tenant: TenantKey,
    slot: Digest,
) -> rusqlite::Result<Option<IdempotencyRecord>> {
    connection
        .prepare_cached("SELECT request, reply FROM receipts WHERE tenant = ? AND slot = ?")?
        .query_row(params![tenant.0, slot], |row| {
            Ok(IdempotencyRecord { slot, request: row.get(0)?, reply: row.get(1)? })
        })
        .optional()
}

pub(super) fn insert(
    connection: &Connection,
    context: Context,
    record: &IdempotencyRecord,
) -> rusqlite::Result<()> {
    let IdempotencyRecord { slot, request, reply } = record;
    connection
        .prepare_cached(
            "INSERT INTO receipts (tenant, slot, request, created_at, reply) VALUES (?, ?, ?, ?, ?)",
        )?
        .execute(params![context.tenant.key.0, slot, request, context.time.millis(), reply])
        .map(drop)
}
