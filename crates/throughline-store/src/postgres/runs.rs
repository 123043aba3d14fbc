//! Reading runs.

use async_trait::async_trait;
use throughline_protocol::{RunId, RunStatus, Timestamp};

use super::PostgresStore;
use super::columns::Columns;
use super::database::args;
use super::log::{entry_columns, entry_from};
use crate::{
    Digest, Entry, Holders, Inheritance, NodeId, Progress, Result, RunFilter, RunRow, RunStore,
    Tenant,
};

/// The columns that [`PostgresStore::run_from`] reads, of a row named `r`.
macro_rules! run_columns {
    () => {
        "r.tenant, (SELECT name FROM throughline.tenants WHERE key = r.tenant), r.key, r.salt, r.workflow,
         (SELECT name FROM throughline.entities WHERE tenant = r.tenant AND key = r.workflow),
         r.revision, r.version, r.status, r.next_sequence, r.wake_at, r.calling, r.ended_at,
         ARRAY(SELECT id FROM throughline.live_nodes), r.node, coalesce(r.call_numbers, '{}'), coalesce(r.call_nodes, '{}')"
    };
}

macro_rules! select_runs {
    ($rest:literal) => {
        concat!("SELECT ", run_columns!(), " FROM throughline.runs r WHERE ", $rest)
    };
}

#[async_trait]
impl RunStore for PostgresStore {
    async fn run(&self, tenant: &Tenant, id: &RunId) -> Result<Option<RunRow>> {
        let sql = select_runs!("tenant = $1 AND key = $2 AND salt = $3");
        self.database()
            .first(sql, args![tenant.key.0, id.key, id.salt], |row| self.run_from(row))
            .await
    }

    async fn run_with_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from_sequence: u32,
    ) -> Result<Option<(RunRow, Vec<Entry>)>> {
        // The start is sought from the end, so that a reader who keeps up does not pay for the whole
        // log. The range on `run` keeps that search off the index of the whole feed.
        let sql = concat!(
            "SELECT ", run_columns!(), ", ", entry_columns!(),
            " FROM throughline.runs r LEFT JOIN throughline.log l
              ON l.tenant = $1 AND l.run = $2 AND l.sequence + l.events > $4 AND l.position > CASE WHEN $4 = 0 THEN 0 ELSE coalesce((
                  SELECT position FROM throughline.log
                  WHERE tenant = $1 AND run BETWEEN $2 AND $2 AND sequence + events <= $4
                  ORDER BY run DESC, position DESC LIMIT 1), 0) END
              WHERE r.tenant = $1 AND r.key = $2 AND r.salt = $3"
        );
        let read = |row: &mut Columns| {
            Ok((self.run_from(row)?, row.has_number().then(|| entry_from(row)).transpose()?))
        };
        let rows = self
            .database()
            .all(sql, args![tenant.key.0, id.key, id.salt, from_sequence], read)
            .await?;
        let (runs, entries): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let mut log: Vec<_> = entries.into_iter().flatten().collect();
        log.sort_by_key(|entry| entry.position);
        let Some(run) = runs.into_iter().next() else { return Ok(None) };
        if !Inheritance::is_needed(&run, &log, from_sequence) {
            return Ok(Some((run, log)));
        }
        // It never changes, but the run may have been deleted since the first read.
        let sql = "SELECT coalesce(i.lines, '') FROM throughline.runs r
                   LEFT JOIN throughline.inheritances i ON i.tenant = $1 AND i.run = $2
                   WHERE r.tenant = $1 AND r.key = $2";
        let text =
            self.database().first(sql, args![tenant.key.0, id.key], |row| row.utf8()).await?;
        let log = text.map(|text| Inheritance::before(&text, &run, log, from_sequence));
        Ok(log.map(|log| (run, log)))
    }

    async fn forks_naming(&self, run: &RunRow) -> Result<Vec<RunId>> {
        let sql = "SELECT r.key, r.salt FROM throughline.inheritances i
                   JOIN throughline.runs r ON r.tenant = $1 AND r.key = i.run
                   WHERE i.tenant = $1 AND r.workflow = $2 AND (position($3::bytea IN i.lines) > 0 OR EXISTS (
                       SELECT FROM throughline.log l
                       WHERE l.tenant = $1 AND l.run = r.key AND position($3::bytea IN l.lines) > 0))
                   ORDER BY r.key";
        let name = run.id.to_string();
        let id = |row: &mut Columns| {
            Ok(RunId { tenant: run.id.tenant.clone(), key: row.next()?, salt: row.next()? })
        };
        self.database()
            .all(sql, args![run.tenant.key.0, run.workflow.key.0, name.as_bytes()], id)
            .await
    }

    async fn runs(&self, tenant: &Tenant, filter: RunFilter, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "tenant = $1 AND ($2 IS NULL OR workflow = $2) AND ($3 IS NULL OR status = $3) AND key < $4 ORDER BY key DESC LIMIT $5"
        );
        let (workflow, status) =
            (filter.workflow.map(|workflow| workflow.0), filter.status.map(RunStatus::as_str));
        let before = filter.before.unwrap_or(i64::MAX);
        self.database()
            .all(sql, args![tenant.key.0, workflow, status, before, limit], |row| {
                self.run_from(row)
            })
            .await
    }

    async fn runs_tagged(
        &self,
        tenant: &Tenant,
        tag: Digest,
        before: i64,
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "tenant = $1 AND key = ANY (ARRAY(SELECT run FROM throughline.run_tags
                                              WHERE tenant = $1 AND (tag, run) < ($2, $3) AND tag >= $2
                                              ORDER BY tag DESC, run DESC LIMIT $4))
             ORDER BY key + 0 DESC"
        );
        self.database()
            .all(sql, args![tenant.key.0, &tag[..], before, limit], |row| self.run_from(row))
            .await
    }

    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "wake_at IS NOT NULL AND (wake_at, key) > ($1, $2) ORDER BY wake_at, key LIMIT $3"
        );
        self.database()
            .all(sql, args![after.0.millis(), after.1, limit], |row| self.run_from(row))
            .await
    }

    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "calling AND key > $1 AND NOT (node || call_nodes) <@ ($3 || ARRAY(SELECT id FROM throughline.live_nodes))
             ORDER BY key LIMIT $2"
        );
        self.database()
            .all(sql, args![after, limit, self.database().id.0], |row| self.run_from(row))
            .await
    }
}

impl PostgresStore {
    fn run_from(&self, row: &mut Columns) -> Result<RunRow> {
        let tenant = row.tenant()?;
        let id = RunId { tenant: tenant.name.clone(), key: row.next()?, salt: row.next()? };
        let (workflow, revision, version) = (row.entity()?, row.count()?, row.count()?);
        let progress = Progress {
            status: row.word(RunStatus::parse)?,
            next_sequence: row.count()?,
            wake_at: row.optional_time()?,
            calling: row.next()?,
        };
        let ended_at = row.optional_time()?;
        let (live, writer, me): (Vec<i64>, i64, _) =
            (row.next()?, row.next()?, self.database().id.0);
        let peer = |node| (node != me && live.contains(&node)).then_some(NodeId(node));
        let calls = row.next::<Vec<i64>>()?.into_iter().zip(row.next::<Vec<i64>>()?);
        let calls: Vec<_> = calls.map(|(call, node)| (call.cast_unsigned(), node)).collect();
        let orphaned = calls
            .iter()
            .map(|(_, node)| *node)
            .chain([writer])
            .any(|node| node != me && !live.contains(&node));
        let holders = Holders {
            writer: peer(writer),
            calls: calls.into_iter().map(|(call, node)| (call, peer(node))).collect(),
        };
        Ok(RunRow {
            id,
            tenant,
            workflow,
            revision,
            version,
            progress,
            ended_at,
            orphaned,
            holders,
        })
    }
}
