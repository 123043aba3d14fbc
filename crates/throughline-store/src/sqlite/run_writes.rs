//! Writing a run: its row, its entry, and what is kept beside them.

use rusqlite::params;
use throughline_protocol::Timestamp;

use super::apply::{Applied, Batch, Context};
use super::erasure::with_secure_delete;
use super::log::{self, NewEntry};
use super::{accounts, descendants, files, triggers, watches};
use crate::{Conflict, Expected, Firing, Progress, RunScope, RunWrite};

pub(super) fn write(batch: &mut Batch, context: Context, write: RunWrite) -> Applied {
    let (run, charge) = (write.offset(), write.charge);
    if !accounts::has_room(context, charge)? {
        return Err(Conflict::Stale.into());
    }
    let RunWrite {
        id,
        workflow,
        expected,
        progress,
        records,
        firing,
        tags,
        files,
        watches,
        summary,
        parent,
        ..
    } = write;
    let Progress { status, next_sequence, wake_at, calling, deferred } = progress;
    let (db, tenant, epoch) = (context.db, context.tenant.key.0, batch.epoch);
    let wake_at = wake_at.map(Timestamp::millis);
    let ended_at = status.is_terminal().then_some(context.time.millis());
    let status = status.as_str();
    let queue = deferred.map(|deferral| deferral.queue);
    let since = deferred.map(|deferral| deferral.since.millis());
    let bytes = deferred.map(|deferral| deferral.bytes);
    let added_bytes = records.bytes() as i64;
    match expected {
        Expected::New { revision, scope } => {
            check_scope(context, scope)?;
            firing.map_or(Ok(()), |firing| triggers::check(context, firing))?;
            let root =
                parent.map(|parent| descendants::root_for(context, parent.key)).transpose()?;
            let scope = scope.map(|scope| scope.digest);
            let delivery = match firing {
                Some(Firing::Delivery(delivery)) => Some(delivery),
                _ => None,
            };
            db.execute_or_stale(
                "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)
                 ON CONFLICT DO NOTHING",
                params![
                    id.key, id.salt, tenant, workflow.key.0, revision, scope, status, next_sequence,
                    wake_at, calling, epoch, ended_at, delivery, added_bytes, queue, since, bytes, root,
                ],
            )?;
            for tag in tags {
                let sql = "INSERT INTO run_tags VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
                db.execute(sql, (tenant, tag, id.key))?;
            }
        }
        Expected::Version(version) => db.execute_or_stale(
            "UPDATE runs SET version = version + 1, status = ?, next_sequence = ?, wake_at = ?,
                             calling = ?, epoch = ?, ended_at = ?, log_bytes = log_bytes + ?,
                             deferred_queue = ?, deferred_since = ?, deferred_bytes = ?
             WHERE key = ? AND version = ? AND tenant = ?",
            params![
                status,
                next_sequence,
                wake_at,
                calling,
                epoch,
                ended_at,
                added_bytes,
                queue,
                since,
                bytes,
                id.key,
                version,
                tenant,
            ],
        )?,
    }
    if let Some(charge) = charge {
        accounts::charge(context, id.key, charge)?;
    }
    files::attach(context, id.key, &files)?;
    watches::write(context, id.key, watches)?;
    if let Some(summary) = summary {
        let sql =
            "INSERT INTO run_summaries VALUES (?1, ?2) ON CONFLICT DO UPDATE SET summary = ?2";
        // The old summary is overwritten, since a later erasure could not find it.
        with_secure_delete(db, || db.execute(sql, (id.key, summary)))?;
    }
    if let Some(Firing::Advance(advance)) = firing {
        triggers::move_cursor(context, advance)?;
    }
    if !records.is_empty() {
        let (salt, source, run) = (id.salt, workflow, Some(run));
        let entry = NewEntry { salt, source, run, audience: None, chat: false, records };
        log::append(batch, context, entry)?;
    }
    Ok(())
}

pub(super) const SELECT_LIVE_IN_SCOPE: &str = "SELECT key, salt FROM runs INDEXED BY runs_by_scope
    WHERE tenant = ? AND scope = ? AND ended_at IS NULL ORDER BY key";

/// A new run that needs its scope to itself conflicts with any live run in it.
pub(super) fn check_scope(Context { db, tenant, .. }: Context, scope: Option<RunScope>) -> Applied {
    let Some(scope) = scope.filter(|scope| scope.exclusive) else { return Ok(()) };
    match db.first(SELECT_LIVE_IN_SCOPE, (tenant.key.0, scope.digest))? {
        Some((key, salt)) => Err(Conflict::ScopeBusy(tenant.run_id(key, salt)).into()),
        None => Ok(()),
    }
}
