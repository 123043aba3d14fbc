//! Forgetting. Every node sweeps, and each skips the rows that another has taken.

use async_trait::async_trait;
use throughline_protocol::Timestamp;

use super::PostgresStore;
use super::database::args;
use crate::{Expiring, Result, RetentionStore};

macro_rules! delete_oldest {
    ($table:literal, $time:literal $(, $unless:literal)?) => {
        concat!(
            "WITH deleted AS (DELETE FROM throughline.",
            $table,
            " WHERE ctid = ANY (ARRAY(SELECT ctid FROM throughline.",
            $table,
            " WHERE ",
            $time,
            " < $1",
            $(" AND NOT ", $unless,)?
            " ORDER BY ",
            $time,
            " LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING 1) SELECT count(*) FROM deleted"
        )
    };
}

#[async_trait]
impl RetentionStore for PostgresStore {
    async fn prune(&self, what: Expiring, cutoff: Timestamp, limit: usize) -> Result<usize> {
        let sql = match what {
            Expiring::Receipts => delete_oldest!("receipts", "created_at"),
            Expiring::Attempts => delete_oldest!("attempts", "time"),
            Expiring::Gaps => delete_oldest!(
                "gaps",
                "time",
                "EXISTS (SELECT FROM throughline.lanes l WHERE l.tenant = gaps.tenant
                         AND l.subscription = gaps.subscription AND l.cursor < gaps.last_position)"
            ),
            Expiring::EndedSubscriptions => "SELECT throughline.prune_subscriptions($1, $2)",
            Expiring::EndedRuns => "SELECT throughline.prune_runs($1, $2)",
        };
        self.database().one(sql, args![cutoff.millis(), limit], |row| row.count()).await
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
