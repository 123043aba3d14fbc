//! Deletes expired data. Every node does so, and each skips the rows that another has locked.

use async_trait::async_trait;
use throughline_protocol::Timestamp;

use super::database::args;
use super::statement::Statement;
use super::{PostgresStore, schema};
use crate::{
    ExpiredEntries, Expiring, Pruned, ROW_WEIGHT, Result, RetentionStore, Tenant, batch_weight,
    chunks_to_prune,
};

#[async_trait]
impl RetentionStore for PostgresStore {
    async fn prune(&self, what: Expiring, cutoff: Timestamp, limit: usize) -> Result<Pruned> {
        let delete_oldest = |table: &str, time: &str, condition: &str| {
            let sql = format!(
                "DELETE FROM {table} WHERE ctid = ANY (ARRAY(
                     SELECT ctid FROM {table} WHERE {time} < $1 AND {condition}
                     ORDER BY {time} LIMIT $2 FOR UPDATE SKIP LOCKED))"
            );
            self.db.execute(Statement::new(&sql, args![cutoff, limit]))
        };
        let count = match what {
            Expiring::IdempotencyRecords => delete_oldest("receipts", "created_at", "true").await?,
            Expiring::Attempts => delete_oldest("attempts", "time", "true").await?,
            Expiring::ErasedFirings => delete_oldest("erased_firings", "ended_at", "true").await?,
            Expiring::SharedState => delete_oldest("shared_state", "keep_until", "true").await?,
            Expiring::Files => {
                let sql = "SELECT * FROM throughline.prune_files($1, $2, $3)";
                return self.db.one(sql, args![cutoff, chunks_to_prune(limit), schema::id()]).await;
            }
            Expiring::Gaps => {
                let is_passed = "list IS NULL AND NOT EXISTS (SELECT FROM lanes l WHERE l.cursor < gaps.last_position
                                 AND (l.tenant, l.subscription) = (gaps.tenant, gaps.subscription))";
                delete_oldest("gaps", "time", is_passed).await?
            }
            Expiring::EndedSubscriptions => {
                let sql = "SELECT throughline.prune_subscriptions($1, $2) FROM throughline.require_schema($3)";
                self.db.one(sql, args![cutoff, limit, schema::id()]).await?
            }
            Expiring::EndedRuns => {
                let sql = "SELECT * FROM throughline.prune_runs($1, $2, $3, $4, $5)";
                let args = args![cutoff, limit, batch_weight(limit), ROW_WEIGHT, schema::id()];
                return self.db.one(sql, args).await;
            }
        };
        Ok(Pruned { count, more: count == limit })
    }

    async fn expired_entries(
        &self,
        tenant: &Tenant,
        cutoff: Timestamp,
        limit: usize,
    ) -> Result<ExpiredEntries> {
        let sql = "SELECT * FROM throughline.expired_entries($1, $2, $3, $4, $5)";
        let args = args![tenant.key, cutoff, limit, batch_weight(limit), ROW_WEIGHT];
        self.db.one(sql, args).await
    }

    /// Autovacuum does this.
    async fn reclaim_space(&self) -> Result<bool> {
        Ok(false)
    }

    /// Autovacuum does this too.
    async fn scrub(&self) -> Result<()> {
        Ok(())
    }
}
