//! Implements [`ChangeStore`]. Idempotency records are in the table `receipts`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;

use super::apply::Context;
use super::{Database, SqliteStore};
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
            return self.connections.write(move |db| Ok(db.execute_batch(rewrite)?)).await;
        }
        self.connections.read(|db| db.exists("SELECT 1 FROM host", []).map(drop)).await
    }

    async fn idempotency_record(
        &self,
        tenant: &Tenant,
        slot: Digest,
    ) -> Result<Option<IdempotencyRecord>> {
        let tenant = tenant.key;
        self.connections.read(move |db| find(db, tenant, slot)).await
    }
}

pub(super) fn find(
    db: &Database,
    tenant: TenantKey,
    slot: Digest,
) -> Result<Option<IdempotencyRecord>> {
    let sql = "SELECT request, reply FROM receipts WHERE tenant = ? AND slot = ?";
    let found = db.first(sql, (tenant.0, slot))?;
    Ok(found.map(|(request, reply)| IdempotencyRecord { slot, request, reply }))
}

pub(super) fn insert(
    Context { db, tenant, time }: Context,
    record: IdempotencyRecord,
) -> Result<()> {
    let sql =
        "INSERT INTO receipts (tenant, slot, request, created_at, reply) VALUES (?, ?, ?, ?, ?)";
    db.execute(sql, (tenant.key.0, record.slot, record.request, time.millis(), record.reply))
        .map(drop)
}
