//! Reading the `runs` table.

use async_trait::async_trait;
use rusqlite::Params;
use throughline_protocol::{RunId, RunStatus, Spending, Timestamp};

use super::{Database, SqliteStore, accounts, queue, run_log, run_writes, sql_limit};
use crate::{Digest, LogStart, QueueEntry, Result, RunFilter, RunPage, RunRow, RunStore, Tenant};

/// `CROSS JOIN` keeps `runs` as the outer loop, so each query walks the index that it names.
macro_rules! select_runs {
    ($index:literal, $rest:literal) => {
        concat!(
            "SELECT r.key, salt, t.key, t.name, e.key, e.name, revision, version, status,
                    next_sequence, wake_at, calling, deferred_queue, deferred_since, deferred_bytes,
                    log_bytes, ended_at, epoch
             FROM runs r ",
            $index,
            " CROSS JOIN tenants t ON t.key = r.tenant CROSS JOIN entities e ON e.key = workflow ",
            $rest
        )
    };
}

pub(super) use select_runs;

const BY_ID: &str = select_runs!("", "WHERE r.key = ? AND salt = ? AND r.tenant = ?");

// SQLite would seek a `(time, key)` pair by its time alone, and scan every run with that time. So
// each of these two queries merges the rest of one time with the later times.
const TIMERS: &str = concat!(
    select_runs!("INDEXED BY runs_by_timer", "WHERE wake_at = ?1 AND r.key > ?2 UNION ALL "),
    select_runs!("INDEXED BY runs_by_timer", "WHERE wake_at > ?1 ORDER BY wake_at, 1 LIMIT ?3"),
);
const DEFERRED: &str = concat!(
    select_runs!(
        "INDEXED BY runs_deferred",
        "WHERE r.tenant = ?4 AND deferred_queue = ?5 AND deferred_since = ?1 AND r.key > ?2 UNION ALL "
    ),
    select_runs!(
        "INDEXED BY runs_deferred",
        "WHERE r.tenant = ?4 AND deferred_queue = ?5 AND deferred_since > ?1
         ORDER BY deferred_since, 1 LIMIT ?3"
    ),
);

/// Takes a page of runs from each status. A plain `IN` would sort every waiting run.
const WAITING: &str = select_runs!(
    "",
    "WHERE r.key IN (
         WITH waiting (name) AS (VALUES ('waiting-approval'), ('waiting-input'), ('waiting-external'))
         SELECT page.key FROM waiting CROSS JOIN runs page WHERE page.key IN (
             SELECT key FROM runs INDEXED BY runs_by_status
             WHERE tenant = ?1 AND status = waiting.name AND status <> 'completed' AND key < ?2
             ORDER BY key DESC LIMIT ?3))
     ORDER BY r.key DESC LIMIT ?3"
);

/// Takes a page of runs from each earlier epoch that has calls in flight, and never scans the
/// current one.
const ABANDONED: &str = select_runs!(
    "",
    "WHERE r.key IN (
         WITH RECURSIVE gone (number) AS (
             SELECT min(epoch) FROM runs INDEXED BY runs_calling WHERE calling
             UNION ALL
             SELECT (SELECT min(epoch) FROM runs INDEXED BY runs_calling WHERE calling AND epoch > number)
             FROM gone WHERE number < ?1)
         SELECT page.key FROM gone CROSS JOIN runs page WHERE number < ?1 AND page.key IN (
             SELECT key FROM runs INDEXED BY runs_calling
             WHERE calling AND epoch = number AND key > ?2 ORDER BY key LIMIT ?3))
     ORDER BY r.key LIMIT ?3"
);

#[async_trait]
impl RunStore for SqliteStore {
    async fn run(&self, tenant: &Tenant, id: &RunId) -> Result<Option<RunRow>> {
        Ok(self.list_runs(BY_ID, [id.key, id.salt, tenant.key.0]).await?.pop())
    }

    async fn run_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from: LogStart,
    ) -> Result<Option<RunPage>> {
        let (epoch, values) = (self.shared.epoch, [id.key, id.salt, tenant.key.0]);
        let load = move |db: &Database| {
            let found = db.first(BY_ID, values)?;
            found.map(|run| run_log::page(db, seen_from(epoch, run), from)).transpose()
        };
        self.connections.read(load).await
    }

    async fn run_summary(&self, tenant: &Tenant, id: &RunId) -> Result<Option<String>> {
        let sql = "SELECT summary FROM runs CROSS JOIN run_summaries ON run = key
                   WHERE key = ? AND salt = ? AND tenant = ?";
        self.connections.first(sql, [id.key, id.salt, tenant.key.0]).await
    }

    async fn forks_mentioning(&self, run: &RunRow) -> Result<Vec<RunId>> {
        let sql = "SELECT r.key, r.salt
                   FROM (SELECT DISTINCT run FROM inherited_parts) forks CROSS JOIN runs r ON r.key = forks.run
                   WHERE r.workflow = ?1
                     AND (EXISTS (SELECT 1 FROM log l
                                  WHERE l.run = r.key AND instr(text_of(lines, text_bytes, compressed), ?2))
                       OR EXISTS (SELECT 1 FROM inherited_parts i WHERE i.run = r.key AND instr(i.lines, ?2)))
                   ORDER BY r.key";
        let ids = self.connections.all(sql, (run.workflow.key.0, run.id.to_string())).await?;
        Ok(ids.into_iter().map(|(key, salt)| run.tenant.run_id(key, salt)).collect())
    }

    async fn runs(&self, tenant: &Tenant, filter: RunFilter, limit: usize) -> Result<Vec<RunRow>> {
        let sql = match filter {
            RunFilter { status: Some(status), .. } if status != RunStatus::Completed => {
                select_runs!(
                    "INDEXED BY runs_by_status",
                    "WHERE r.tenant = ?1 AND status = ?3 AND status <> 'completed' AND r.key < ?4
                 AND (?2 IS NULL OR workflow = ?2) ORDER BY r.key DESC LIMIT ?5"
                )
            }
            RunFilter { workflow: Some(_), .. } => select_runs!(
                "INDEXED BY runs_by_workflow",
                "WHERE workflow = ?2 AND r.key < ?4 AND r.tenant = ?1
                 AND (?3 IS NULL OR status = ?3) ORDER BY r.key DESC LIMIT ?5"
            ),
            _ => select_runs!(
                "INDEXED BY runs_by_tenant",
                "WHERE r.tenant = ?1 AND r.key < ?4
                 AND (?3 IS NULL OR status = ?3) ORDER BY r.key DESC LIMIT ?5"
            ),
        };
        let (workflow, status) =
            (filter.workflow.map(|workflow| workflow.0), filter.status.map(RunStatus::as_str));
        let before = filter.before.unwrap_or(i64::MAX);
        self.list_runs(sql, (tenant.key.0, workflow, status, before, sql_limit(limit))).await
    }

    async fn waiting_runs(
        &self,
        tenant: &Tenant,
        before: i64,
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        self.list_runs(WAITING, (tenant.key.0, before, sql_limit(limit))).await
    }

    async fn is_scope_busy(&self, tenant: &Tenant, scope: Digest) -> Result<bool> {
        let sql = run_writes::SELECT_LIVE_IN_SCOPE;
        Ok(self.connections.first::<(i64, i64)>(sql, (tenant.key.0, scope)).await?.is_some())
    }

    async fn runs_tagged(
        &self,
        tenant: &Tenant,
        tag: Digest,
        before: i64,
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "",
            "WHERE r.key IN (SELECT run FROM run_tags WHERE tenant = ? AND tag = ? AND run < ?
                             ORDER BY run DESC LIMIT ?)
             ORDER BY r.key DESC"
        );
        self.list_runs(sql, (tenant.key.0, tag, before, sql_limit(limit))).await
    }

    async fn spent(&self, tenant: &Tenant, account: i64) -> Result<Spending> {
        let spent = self.connections.first(accounts::SELECT_SPENT, [tenant.key.0, account]).await?;
        Ok(spent.unwrap_or_default())
    }

    async fn contended_queue_entries(&self) -> Result<Vec<QueueEntry>> {
        self.connections.read(queue::contended_queue_entries).await
    }

    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>> {
        self.list_runs(TIMERS, (after.0.millis(), after.1, sql_limit(limit))).await
    }

    async fn deferred_runs(
        &self,
        tenant: &Tenant,
        queue: i64,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        let values = (after.0.millis(), after.1, sql_limit(limit), tenant.key.0, queue);
        self.list_runs(DEFERRED, values).await
    }

    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        self.list_runs(ABANDONED, (self.shared.epoch, after, sql_limit(limit))).await
    }
}

impl SqliteStore {
    pub(super) async fn list_runs(
        &self,
        sql: &'static str,
        values: impl Params + Send + 'static,
    ) -> Result<Vec<RunRow>> {
        let runs = self.connections.all(sql, values).await?;
        Ok(runs.into_iter().map(|run| seen_from(self.shared.epoch, run)).collect())
    }
}

/// A run is orphaned if it was last written in another epoch, by a process that is gone.
fn seen_from(epoch: i64, (row, written_in): (RunRow, i64)) -> RunRow {
    RunRow { orphaned: written_in != epoch, ..row }
}

#[cfg(test)]
mod tests {
    use rusqlite::{Connection, StatementStatus, params_from_iter};

    use super::*;
    use crate::sqlite::schema::{MIGRATIONS, migrate};

    /// The keys of a page, and the steps that it took, among runs that all wait for the same.
    fn page_among(runs: i64, sql: &str, values: &[i64]) -> (Vec<i64>, i32) {
        let mut db = Connection::open_in_memory().unwrap();
        db.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).unwrap();
        migrate(&mut db, MIGRATIONS).unwrap();
        db.execute_batch(&format!(
            "INSERT INTO tenants (key, name) VALUES (1, 'acme');
             INSERT INTO entities (key, tenant, name) VALUES (1, 1, 'pay');
             WITH RECURSIVE keys (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM keys WHERE n < {runs})
             INSERT INTO runs (key, salt, tenant, workflow, revision, version, status, next_sequence,
                               wake_at, calling, epoch, deferred_queue, deferred_since, deferred_bytes)
             SELECT n, 0, 1, 1, 1, 1, 'running', 0, 7 + (n > {runs} * 3 / 4), 1, n % 3, 5, 7 + (n > {runs} * 3 / 4), 0 FROM keys"
        ))
        .unwrap();
        let mut select = db.prepare(sql).unwrap();
        let keys = select.query_map(params_from_iter(values), |row| row.get(0)).unwrap();
        (keys.map(Result::unwrap).collect(), select.get_status(StatementStatus::VmStep))
    }

    #[test]
    fn a_page_of_waiting_runs_costs_the_same_however_many_wait() {
        let steps = [60, 6000].map(|runs| {
            let half = runs / 2;
            let pages = [
                (TIMERS, vec![7, half, 3], [1, 2, 3]),
                (DEFERRED, vec![7, half, 3, 1, 5], [1, 2, 3]),
                (ABANDONED, vec![2, half, 3], [1, 3, 4]),
            ];
            pages.map(|(sql, values, expected)| {
                let (keys, steps) = page_among(runs, sql, &values);
                assert_eq!(keys, expected.map(|offset| half + offset));
                steps
            })
        });
        assert_eq!(steps[0], steps[1]);
    }
}
