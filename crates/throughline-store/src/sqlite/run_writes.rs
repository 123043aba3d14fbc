//! Writing a run: its row, its entry, and what is kept beside them.

use rusqlite::{Connection, OptionalExtension, params};
use throughline_protocol::{RunId, Timestamp};

use super::apply::{Applied, Batch, Context};
use super::erasure::with_secure_delete;
use super::log::{self, NewEntry};
use super::{accounts, descendants, triggers};
use crate::{Conflict, Expected, Firing, Progress, RunScope, RunWrite, Tenant};

pub(super) fn write(batch: &mut Batch, context: Context, write: RunWrite) -> Applied {
    let (run, charge) = (write.offset(), write.charge);
    if !accounts::has_room(batch.connection, context.tenant.key, charge)? {
        return Ok(Err(Conflict::Stale));
    }
    let RunWrite {
        id, workflow, expected, progress, records, firing, tags, summary, parent, ..
    } = write;
    let Progress { status, next_sequence, wake_at, calling, deferred } = progress;
    let (db, tenant) = (batch.connection, context.tenant);
    let wake_at = wake_at.map(Timestamp::millis);
    let ended_at = status.is_terminal().then_some(context.time.millis());
    let status = status.as_str();
    let queue = deferred.map(|deferral| deferral.queue);
    let since = deferred.map(|deferral| deferral.since.millis());
    let bytes = deferred.map(|deferral| deferral.bytes);
    let added_bytes = records.bytes() as i64;
    let rows = match expected {
        Expected::New { revision, scope } => {
            if let Some(active) = active_in_scope(db, tenant, scope)? {
                return Ok(Err(Conflict::ScopeBusy(active)));
            }
            if let Some(firing) = firing
                && let Err(conflict) = triggers::check(db, tenant, firing)?
            {
                return Ok(Err(conflict));
            }
            let root = parent.map(|parent| descendants::root_for(db, context, parent.key));
            db.prepare_cached(
                "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)
                 ON CONFLICT DO NOTHING",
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
                added_bytes, queue, since, bytes, root.transpose()?,
            ])?
        }
        Expected::Version(version) => db
            .prepare_cached(
                "UPDATE runs SET version = version + 1, status = ?, next_sequence = ?, wake_at = ?,
                                 calling = ?, epoch = ?, ended_at = ?, log_bytes = log_bytes + ?,
                                 deferred_queue = ?, deferred_since = ?, deferred_bytes = ?
                 WHERE key = ? AND version = ? AND tenant = ?",
            )?
            .execute(params![
                status,
                next_sequence,
                wake_at,
                calling,
                batch.epoch,
                ended_at,
                added_bytes,
                queue,
                since,
                bytes,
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
    if let Some(charge) = charge {
        accounts::charge(db, tenant.key, id.key, charge)?;
    }
    if let Some(summary) = summary {
        let sql =
            "INSERT INTO run_summaries VALUES (?1, ?2) ON CONFLICT DO UPDATE SET summary = ?2";
        // The old summary is overwritten, since a later erasure could not find it.
        with_secure_delete(db, || db.prepare_cached(sql)?.execute(params![id.key, summary]))?;
    }
    if let Some(advance) = firing.and_then(Firing::advance) {
        triggers::move_cursor(db, context, advance)?;
    }
    if !records.is_empty() {
        let (salt, source, run) = (id.salt, workflow, Some(run));
        let entry = NewEntry { salt, source, run, audience: None, chat: false, records };
        log::append(batch, context, entry)?;
    }
    Ok(Ok(()))
}

/// Finds a live run in the scope, if the new run needs the scope to itself.
pub(super) fn active_in_scope(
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
