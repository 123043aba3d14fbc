//! Applies a [`MultiWrite`], checking all its parts before it writes any.

use rusqlite::{Connection, OptionalExtension, params};
use throughline_protocol::EventId;

use super::apply::{Applied, Batch, Context};
use super::{accounts, publish, run_writes};
use crate::{Conflict, Expected, MultiWrite, RunWrite};

pub(super) fn write(
    batch: &mut Batch,
    context: Context,
    write: MultiWrite,
) -> Applied<Vec<EventId>> {
    let db = batch.connection;
    if !are_as_expected(db, context, &write.runs)? {
        return Ok(Err(Conflict::Stale));
    }
    for run in &write.runs {
        if let Expected::New { scope, .. } = run.expected
            && let Some(active) = run_writes::active_in_scope(db, context.tenant, scope)?
        {
            return Ok(Err(Conflict::ScopeBusy(active)));
        }
    }
    let source = write.source.map(|id| [id.key, id.salt, context.tenant.key.0]);
    let sql = "SELECT 1 FROM runs WHERE key = ? AND salt = ? AND tenant = ?";
    if let Some(source) = source
        && !db.prepare_cached(sql)?.exists(source)?
    {
        return Ok(Err(Conflict::Stale));
    }
    let ids = match publish::write(batch, context, write.events)? {
        Ok(ids) => ids,
        refused => return Ok(refused),
    };
    for run in write.runs {
        // Earlier parts are already written, so a conflict here must fail the whole batch.
        run_writes::write(batch, context, run)?
            .map_err(|_| rusqlite::Error::StatementChangedRows(0))?;
    }
    for (run, inheritance) in write.inheritances {
        db.prepare_cached("UPDATE runs SET log_bytes = log_bytes + ? WHERE key = ?")?
            .execute([inheritance.bytes() as i64, run])?;
        for part in inheritance.parts {
            db.prepare_cached("INSERT INTO inherited_parts VALUES (?, ?, ?, ?)")?
                .execute(params![run, part.position.0, part.next_sequence, part.text.as_str()])?;
        }
    }
    if let Some([key, ..]) = source {
        let sql = "UPDATE runs SET version = version + 1 WHERE key = ? AND ended_at IS NOT NULL";
        db.prepare_cached(sql)?.execute([key])?;
    }
    Ok(Ok(ids))
}

pub(super) fn are_as_expected(
    db: &Connection,
    context: Context,
    runs: &[RunWrite],
) -> rusqlite::Result<bool> {
    let mut select = db.prepare_cached("SELECT tenant, version FROM runs WHERE key = ?")?;
    for run in runs {
        let stored: Option<(i64, u32)> =
            select.query_row([run.id.key], |row| row.try_into()).optional()?;
        let expected = match run.expected {
            Expected::New { .. } => None,
            Expected::Version(version) => Some((context.tenant.key.0, version)),
        };
        if stored != expected || !accounts::has_room(db, context.tenant.key, run.charge)? {
            return Ok(false);
        }
    }
    Ok(true)
}
