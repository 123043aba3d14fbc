//! Forgetting. Every node sweeps, and each skips the rows that another has taken.

use async_trait::async_trait;
use throughline_protocol::Timestamp;

use super::PostgresStore;
use super::database::args;
use super::schema::FORMAT;
use crate::{Expiring, Result, RetentionStore};

#[async_trait]
impl RetentionStore for PostgresStore {
    async fn prune(&self, what: Expiring, cutoff: Timestamp, limit: usize) -> Result<usize> {
        let routine = match what {
            Expiring::Receipts => "prune_receipts",
            Expiring::Attempts => "prune_attempts",
            Expiring::Gaps => "prune_gaps",
            Expiring::EndedSubscriptions => "prune_subscriptions",
            Expiring::EndedRuns => "prune_runs",
        };
        let sql =
            format!("SELECT throughline.{routine}($1, $2) FROM throughline.require_format($3)");
        self.database().one(&sql, args![cutoff.millis(), limit, FORMAT], |row| row.count()).await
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
