//! Forgetting. Every node sweeps, and each skips the rows that another has taken.

use async_trait::async_trait;
use throughline_protocol::{Position, Timestamp};

use super::PostgresStore;
use super::columns::Columns;
use super::database::args;
use super::schema::FORMAT;
use crate::{
    EntityKey, ExpiredEntries, Expiring, Pruned, ROW_WEIGHT, Result, RetentionStore, Tenant,
    batch_weight,
};

#[async_trait]
impl RetentionStore for PostgresStore {
    async fn prune(&self, what: Expiring, cutoff: Timestamp, limit: usize) -> Result<Pruned> {
        let routine = match what {
            Expiring::Receipts => "prune_receipts",
            Expiring::Attempts => "prune_attempts",
            Expiring::Gaps => "prune_gaps",
            Expiring::EndedSubscriptions => "prune_subscriptions",
            Expiring::ErasedFirings => "prune_erased_firings",
            Expiring::EndedRuns => {
                let sql = "SELECT * FROM throughline.prune_runs($1, $2, $3, $4, $5)";
                let args = args![cutoff.millis(), limit, batch_weight(limit), ROW_WEIGHT, FORMAT];
                return self.database().one(sql, args, batch_from).await;
            }
        };
        let sql =
            format!("SELECT throughline.{routine}($1, $2) FROM throughline.require_format($3)");
        let count = self
            .database()
            .one(&sql, args![cutoff.millis(), limit, FORMAT], |row| row.count())
            .await?;
        Ok(Pruned { count, more: count == limit })
    }

    async fn expired_entries(
        &self,
        tenant: &Tenant,
        cutoff: Timestamp,
        limit: usize,
    ) -> Result<ExpiredEntries> {
        let sql = "SELECT * FROM throughline.expired_entries($1, $2, $3, $4, $5)";
        let read = |row: &mut Columns| {
            let (batch, through) = (batch_from(row)?, Position(row.next()?));
            let awaited = row.next::<Vec<Option<i64>>>()?.into_iter().map(|key| key.map(EntityKey));
            Ok(ExpiredEntries { batch, through, awaited: awaited.collect() })
        };
        let args = args![tenant.key.0, cutoff.millis(), limit, batch_weight(limit), ROW_WEIGHT];
        self.database().one(sql, args, read).await
    }

    /// Autovacuum does this.
    async fn reclaim_space(&self) -> Result<bool> {
        Ok(false)
    }

    /// And this.
    async fn scrub(&self) -> Result<()> {
        Ok(())
    }
}

fn batch_from(row: &mut Columns) -> Result<Pruned> {
    Ok(Pruned { count: row.count()?, more: row.next()? })
}
