//! Reading runs.

use async_trait::async_trait;
use throughline_protocol::{Position, RunId, RunStatus, Spending, Timestamp};

use super::PostgresStore;
use super::columns::Columns;
use super::database::{Arg, args};
use crate::queue::unpack_keys;
use crate::{
    CallOwners, Deferral, Digest, EntityKey, Entry, InheritedPart, LogStart, NodeId, PAGE_BYTES,
    Progress, QueueEntry, Records, Result, RunFilter, RunOffset, RunPage, RunRow, RunStore, Stage,
    Tenant,
};

/// The columns that [`PostgresStore::run_from`] reads, of a row named `r`.
macro_rules! run_columns {
    () => {
        "r.tenant, (SELECT name FROM throughline.tenants WHERE key = r.tenant), r.key, r.salt, r.workflow,
         (SELECT name FROM throughline.entities WHERE tenant = r.tenant AND key = r.workflow),
         r.revision, r.version, r.status, r.next_sequence, r.wake_at, r.calling,
         r.deferred_queue, r.deferred_since, r.deferred_bytes, r.log_bytes, r.ended_at,
         ARRAY(SELECT id FROM throughline.live_nodes), r.node, coalesce(r.call_numbers, '{}'), coalesce(r.call_nodes, '{}')"
    };
}

macro_rules! select_runs {
    ($rest:literal) => {
        concat!("SELECT ", run_columns!(), " FROM throughline.runs r WHERE ", $rest)
    };
    ($routine:literal, $rest:literal) => {
        concat!("SELECT ", run_columns!(), " FROM throughline.", $routine, " r ", $rest)
    };
}

#[async_trait]
impl RunStore for PostgresStore {
    async fn run(&self, tenant: &Tenant, id: &RunId) -> Result<Option<RunRow>> {
        let sql = select_runs!("tenant = $1 AND key = $2 AND salt = $3");
        self.db.first(sql, args![tenant.key, id.key, id.salt], |row| self.run_from(row)).await
    }

    async fn run_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from: LogStart,
    ) -> Result<Option<RunPage>> {
        // `OFFSET 0` makes the planner compute the run's columns once, and not for each entry.
        let sql = concat!(
            "SELECT l.position, l.time, l.source_seq, l.sequence, l.events, l.lines, run.* FROM (",
            select_runs!("tenant = $1 AND key = $2 AND salt = $3 OFFSET 0"),
            ") run LEFT JOIN throughline.read_run_log($1, $2, $4, $5, $6) l ON true"
        );
        let (after, events) = from.bounds();
        let args = args![tenant.key, id.key, id.salt, after.0, events, PAGE_BYTES];
        let rows = self.db.rows(sql, args).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let row = self.run_from(&mut Columns::of(first).skipping(6))?;
        let mut page = RunPage { row, entries: Vec::new(), more: false };
        for mut columns in rows.iter().map(Columns::of) {
            match columns.has_number() {
                true => add_entries(&mut page, &mut columns, from)?,
                // A row of nulls marks a page that was cut short, unless it is the only row: then
                // the page is empty.
                false => page.more = rows.len() > 1,
            }
        }
        page.entries.sort_by_key(|entry| entry.position);
        Ok(Some(page))
    }

    async fn run_summary(&self, tenant: &Tenant, id: &RunId) -> Result<Option<String>> {
        let sql = "SELECT summary FROM throughline.run_summaries WHERE tenant = $1 AND run = $2
                   AND $3 = (SELECT salt FROM throughline.runs WHERE tenant = $1 AND key = $2)";
        self.db.first(sql, args![tenant.key, id.key, id.salt], |row| row.utf8()).await
    }

    async fn forks_mentioning(&self, run: &RunRow) -> Result<Vec<RunId>> {
        // `OFFSET 0` keeps each search to the texts of one fork.
        let sql = "SELECT r.key, r.salt FROM throughline.runs r
                   WHERE r.tenant = $1 AND r.workflow = $2
                     AND r.key = ANY (ARRAY(SELECT DISTINCT run FROM throughline.inherited_parts WHERE tenant = $1))
                     AND (EXISTS (SELECT FROM throughline.log l WHERE l.tenant = $1 AND l.run = r.key
                                  AND position($3::bytea IN l.lines) > 0 OFFSET 0)
                       OR EXISTS (SELECT FROM throughline.inherited_parts i WHERE i.tenant = $1 AND i.run = r.key
                                  AND position($3::bytea IN i.lines) > 0 OFFSET 0))
                   ORDER BY r.key";
        let name = run.id.to_string();
        let id = |row: &mut Columns| {
            Ok(RunId { tenant: run.id.tenant.clone(), key: row.next()?, salt: row.next()? })
        };
        self.db.all(sql, args![run.tenant.key, run.workflow.key.0, name.as_bytes()], id).await
    }

    async fn runs(&self, tenant: &Tenant, filter: RunFilter, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "tenant = $1 AND ($2 IS NULL OR workflow = $2) AND ($3 IS NULL OR status = $3) AND key < $4 ORDER BY key DESC LIMIT $5"
        );
        let (workflow, status) =
            (filter.workflow.map(|workflow| workflow.0), filter.status.map(RunStatus::as_str));
        let before = filter.before.unwrap_or(i64::MAX);
        self.list_runs(sql, args![tenant.key, workflow, status, before, limit]).await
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
        self.list_runs(sql, args![tenant.key, &tag[..], before, limit]).await
    }

    async fn spent(&self, tenant: &Tenant, account: i64) -> Result<Spending> {
        let sql = "SELECT tokens, retries, steps FROM throughline.accounts WHERE tenant = $1 AND key = $2";
        let read = |row: &mut Columns| {
            Ok(Spending { tokens: row.count()?, retries: row.count()?, steps: row.count()? })
        };
        Ok(self.db.first(sql, args![tenant.key, account], read).await?.unwrap_or_default())
    }

    async fn contended_queue_entries(&self) -> Result<Vec<QueueEntry>> {
        let sql =
            "SELECT q.tenant, (SELECT name FROM throughline.tenants WHERE key = q.tenant), run,
                          (SELECT salt FROM throughline.runs WHERE tenant = q.tenant AND key = run),
                          workflow, lane, total IS NOT NULL, stage, awaited_by
                   FROM throughline.contended_queue_entries() q ORDER BY q.tenant, q.key";
        let read = |row: &mut Columns| {
            let tenant = row.tenant()?;
            Ok(QueueEntry {
                run: RunId { tenant: tenant.name.clone(), key: row.next()?, salt: row.next()? },
                tenant,
                workflow: EntityKey(row.next()?),
                key_digest: row.digest()?.unwrap_or_default(),
                has_total: row.next()?,
                stage: Stage::numbered(row.next()?),
                awaited_by: unpack_keys(row.next()?),
            })
        };
        self.db.all(sql, &[], read).await
    }

    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!("timers($1, $2, $3)", "ORDER BY wake_at, key");
        self.list_runs(sql, args![after.0, after.1, limit]).await
    }

    async fn deferred_runs(
        &self,
        tenant: &Tenant,
        queue: i64,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        let sql =
            select_runs!("deferred_runs($1, $2, $3, $4, $5, $6)", "ORDER BY deferred_since, key");
        let args = args![self.db.id, tenant.key, queue, after.0, after.1, limit];
        self.list_runs(sql, args).await
    }

    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!("abandoned_runs($1, $2, $3)", "ORDER BY key LIMIT $3");
        self.list_runs(sql, args![self.db.id, after, limit]).await
    }
}

/// Decodes a row of `read_run_log`, which is an entry or a part of an inheritance.
fn add_entries(page: &mut RunPage, columns: &mut Columns, from: LogStart) -> Result<()> {
    let (position, time) = (Position(columns.next()?), columns.optional_time()?);
    let (source_seq, sequence) = (columns.next::<Option<i64>>()?, columns.count()?);
    let (events, text) = (columns.optional_count()?, columns.utf8()?.into());
    let RunPage { row, entries, .. } = page;
    match (time, source_seq, events) {
        (Some(time), Some(source_seq), Some(events)) => entries.push(Entry {
            position,
            salt: row.id.salt,
            time,
            source: row.workflow.clone(),
            source_seq,
            run: Some(RunOffset { key: row.id.key, sequence }),
            audience: None,
            records: Records { text, events },
        }),
        _ => entries
            .extend(InheritedPart { position, next_sequence: sequence, text }.entries(row, from)),
    }
    Ok(())
}

impl PostgresStore {
    async fn list_runs(&self, sql: &str, args: &[Arg]) -> Result<Vec<RunRow>> {
        self.db.all(sql, args, |row| self.run_from(row)).await
    }

    fn run_from(&self, row: &mut Columns) -> Result<RunRow> {
        let tenant = row.tenant()?;
        let id = RunId { tenant: tenant.name.clone(), key: row.next()?, salt: row.next()? };
        let (workflow, revision, version) = (row.entity()?, row.count()?, row.count()?);
        let progress = Progress {
            status: row.variant(RunStatus::parse)?,
            next_sequence: row.count()?,
            wake_at: row.optional_time()?,
            calling: row.next()?,
            deferred: match (row.next()?, row.optional_time()?, row.optional_count()?) {
                (Some(queue), Some(since), Some(bytes)) => Some(Deferral { queue, since, bytes }),
                _ => None,
            },
        };
        let (log_bytes, ended_at) = (row.count()?, row.optional_time()?);
        let (live, writer, me): (Vec<i64>, i64, _) = (row.next()?, row.next()?, self.db.id.0);
        let peer = |node| (node != me && live.contains(&node)).then_some(NodeId(node));
        let calls = row.next::<Vec<i64>>()?.into_iter().zip(row.next::<Vec<i64>>()?);
        let calls: Vec<_> = calls.map(|(call, node)| (call.cast_unsigned(), node)).collect();
        let is_gone = |node| node != me && !live.contains(&node);
        let orphaned = is_gone(writer) || calls.iter().any(|(_, node)| is_gone(*node));
        let call_owners = CallOwners {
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
            log_bytes,
            ended_at,
            orphaned,
            call_owners,
        })
    }
}
