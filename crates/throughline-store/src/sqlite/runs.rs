//! The `runs` table.

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use throughline_protocol::{RunId, RunStatus, Timestamp};

use super::apply::{Applied, Batch, Context};
use super::catalog::{entity_at, tenant_at, time_at};
use super::log::{self, NewEntry};
use super::{SqliteStore, joint, sql_limit, triggers, word_at};
use crate::{
    Conflict, Digest, Entry, Expected, Firing, Holders, Progress, Result, RunFilter, RunRow,
    RunScope, RunStore, RunWrite, Tenant, TenantKey,
};

/// `CROSS JOIN` keeps `runs` as the outer loop, so each query walks the index that it names.
macro_rules! select_runs {
    ($index:literal, $rest:literal) => {
        concat!(
            "SELECT r.key, salt, t.key, t.name, e.key, e.name, revision, version, status,
                    next_sequence, wake_at, calling, epoch, ended_at
             FROM runs r ",
            $index,
            " CROSS JOIN tenants t ON t.key = r.tenant CROSS JOIN entities e ON e.key = workflow ",
            $rest
        )
    };
}

#[async_trait]
impl RunStore for SqliteStore {
    async fn run(&self, tenant: &Tenant, id: &RunId) -> Result<Option<RunRow>> {
        let (epoch, tenant, id) = (self.shared.epoch, tenant.key, id.clone());
        self.connections.read(move |db| find(db, epoch, tenant, &id)).await
    }

    async fn run_with_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from_sequence: u32,
    ) -> Result<Option<(RunRow, Vec<Entry>)>> {
        let (epoch, tenant, id) = (self.shared.epoch, tenant.key, id.clone());
        let load = move |db: &Connection| {
            let Some(row) = find(db, epoch, tenant, &id)? else { return Ok(None) };
            let own = log::of_run(db, id.key, from_sequence)?;
            joint::with_inheritance(db, &row, own, from_sequence).map(|log| Some((row, log)))
        };
        self.connections.read(load).await
    }

    async fn forks_naming(&self, run: &RunRow) -> Result<Vec<RunId>> {
        let sql = "SELECT r.key, r.salt FROM inheritances i CROSS JOIN runs r ON r.key = i.run
                   WHERE r.workflow = ?1 AND (instr(i.lines, ?2)
                       OR EXISTS (SELECT 1 FROM log l WHERE l.run = r.key AND instr(l.lines, ?2)))
                   ORDER BY i.run";
        let (values, tenant) = ((run.workflow.key.0, run.id.to_string()), run.id.tenant.clone());
        let id = move |row: &Row| {
            Ok(RunId { tenant: tenant.clone(), key: row.get(0)?, salt: row.get(1)? })
        };
        self.connections.read(move |db| db.prepare(sql)?.query_map(values, id)?.collect()).await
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
        let values = (
            tenant.key.0,
            filter.workflow.map(|workflow| workflow.0),
            filter.status.map(RunStatus::as_str),
            filter.before.unwrap_or(i64::MAX),
            sql_limit(limit),
        );
        self.list_runs(sql, values).await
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

    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "INDEXED BY runs_by_timer",
            "WHERE wake_at IS NOT NULL AND (wake_at, r.key) > (?, ?) ORDER BY wake_at, r.key LIMIT ?"
        );
        self.list_runs(sql, (after.0.millis(), after.1, sql_limit(limit))).await
    }

    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "INDEXED BY runs_calling",
            "WHERE calling AND epoch < ? AND r.key > ? ORDER BY r.key LIMIT ?"
        );
        self.list_runs(sql, (self.shared.epoch, after, sql_limit(limit))).await
    }
}

impl SqliteStore {
    async fn list_runs(
        &self,
        sql: &'static str,
        values: impl Params + Send + 'static,
    ) -> Result<Vec<RunRow>> {
        let epoch = self.shared.epoch;
        let list = move |db: &Connection| {
            db.prepare_cached(sql)?.query_map(values, |row| run_from(row, epoch))?.collect()
        };
        self.connections.read(list).await
    }
}

fn find(
    db: &Connection,
    epoch: i64,
    tenant: TenantKey,
    id: &RunId,
) -> rusqlite::Result<Option<RunRow>> {
    db.prepare_cached(select_runs!("", "WHERE r.key = ? AND salt = ? AND r.tenant = ?"))?
        .query_row([id.key, id.salt, tenant.0], |row| run_from(row, epoch))
        .optional()
}

fn run_from(row: &Row, epoch: i64) -> rusqlite::Result<RunRow> {
    let tenant = tenant_at(row, 2)?;
    Ok(RunRow {
        id: RunId { tenant: tenant.name.clone(), key: row.get(0)?, salt: row.get(1)? },
        tenant,
        workflow: entity_at(row, 4)?,
        revision: row.get(6)?,
        version: row.get(7)?,
        progress: Progress {
            status: word_at(row, 8, RunStatus::parse)?,
            next_sequence: row.get(9)?,
            wake_at: time_at(row, 10)?,
            calling: row.get(11)?,
        },
        ended_at: time_at(row, 13)?,
        orphaned: row.get::<_, i64>(12)? != epoch,
        holders: Holders::default(),
    })
}

pub(super) fn write(batch: &mut Batch, context: Context, write: RunWrite) -> Applied {
    let run = write.mark();
    let RunWrite { id, workflow, expected, progress, lines, firing, tags, .. } = write;
    let Progress { status, next_sequence, wake_at, calling } = progress;
    let (db, tenant) = (batch.connection, context.tenant);
    let wake_at = wake_at.map(Timestamp::millis);
    let ended_at = status.is_terminal().then_some(context.time.millis());
    let status = status.as_str();
    let rows = match expected {
        Expected::New { revision, scope } => {
            if let Some(active) = rival_in_scope(db, tenant, scope)? {
                return Ok(Err(Conflict::ScopeBusy(active)));
            }
            if let Some(firing) = firing
                && let Err(conflict) = triggers::check(db, tenant, firing)?
            {
                return Ok(Err(conflict));
            }
            db.prepare_cached(
                "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            )?
            .execute(params![
                id.key,
                id.salt,
                tenant.key.0,
                workflow.key.0,
                revision,
                scope.map(|scope| scope.digest),
                status,
                next_sequence,
                wake_at,
                calling,
                batch.epoch,
                ended_at,
                firing.and_then(Firing::delivery),
            ])?
        }
        Expected::Version(version) => db
            .prepare_cached(
                "UPDATE runs SET version = version + 1, status = ?, next_sequence = ?, wake_at = ?,
                                 calling = ?, epoch = ?, ended_at = ?
                 WHERE key = ? AND version = ? AND tenant = ?",
            )?
            .execute(params![
                status,
                next_sequence,
                wake_at,
                calling,
                batch.epoch,
                ended_at,
                id.key,
                version,
                tenant.key.0,
            ])?,
    };
    if rows == 0 {
        return Ok(Err(Conflict::Stale));
    }
    for tag in tags.iter().filter(|_| matches!(expected, Expected::New { .. })) {
        db.prepare_cached("INSERT INTO run_tags VALUES (?, ?, ?) ON CONFLICT DO NOTHING")?
            .execute(params![tenant.key.0, tag, id.key])?;
    }
    if let Some(step) = firing.and_then(Firing::step) {
        triggers::move_mark(db, context, step)?;
    }
    if !lines.is_empty() {
        let entry = NewEntry {
            salt: id.salt,
            source: workflow,
            run: Some(run),
            audience: None,
            chat: false,
            lines,
        };
        log::append(batch, context, entry)?;
    }
    Ok(Ok(()))
}

/// A live run in the scope, if the new run must have the scope to itself.
fn rival_in_scope(
    db: &Connection,
    tenant: &Tenant,
    scope: Option<RunScope>,
) -> rusqlite::Result<Option<RunId>> {
    let Some(scope) = scope.filter(|scope| scope.exclusive) else { return Ok(None) };
    db.prepare_cached(
        "SELECT key, salt FROM runs INDEXED BY runs_by_scope
         WHERE tenant = ? AND scope = ? AND ended_at IS NULL ORDER BY key",
    )?
    .query_row(params![tenant.key.0, scope.digest], |row| {
        Ok(RunId { tenant: tenant.name.clone(), key: row.get(0)?, salt: row.get(1)? })
    })
    .optional()
}
