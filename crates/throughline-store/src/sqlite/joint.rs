//! A change with several parts, and the `inheritances` table.

use rusqlite::{Connection, OptionalExtension, params};
use throughline_protocol::EventId;

use super::apply::{Applied, Batch, Context};
use super::{publish, runs};
use crate::{Conflict, Entry, Expected, Inheritance, JointWrite, RunRow, RunWrite};

pub(super) fn write(
    batch: &mut Batch,
    context: Context,
    write: JointWrite,
) -> Applied<Vec<EventId>> {
    let db = batch.connection;
    for run in &write.runs {
        if !is_as_expected(db, context, run)? {
            return Ok(Err(Conflict::Stale));
        }
    }
    let ids = match publish::write(batch, context, write.events)? {
        Ok(ids) => ids,
        refused => return Ok(refused),
    };
    for mut run in write.runs {
        run.lines.fill_in(&ids);
        // It is too late for a conflict, so one fails the batch.
        runs::write(batch, context, run)?.map_err(|_| rusqlite::Error::StatementChangedRows(0))?;
    }
    for (run, inheritance) in write.inheritances {
        db.prepare_cached("INSERT INTO inheritances VALUES (?, ?)")?
            .execute(params![run, inheritance.lines.text])?;
    }
    Ok(Ok(ids))
}

fn is_as_expected(db: &Connection, context: Context, run: &RunWrite) -> rusqlite::Result<bool> {
    let stored: Option<(i64, u32)> = db
        .prepare_cached("SELECT tenant, version FROM runs WHERE key = ?")?
        .query_row([run.id.key], |row| row.try_into())
        .optional()?;
    Ok(match run.expected {
        Expected::New { .. } => stored.is_none(),
        Expected::Version(version) => stored == Some((context.tenant.key.0, version)),
    })
}

pub(super) fn with_inheritance(
    db: &Connection,
    row: &RunRow,
    own: Vec<Entry>,
    from_sequence: u32,
) -> rusqlite::Result<Vec<Entry>> {
    if !Inheritance::is_needed(row, &own, from_sequence) {
        return Ok(own);
    }
    let text: Option<String> = db
        .prepare_cached("SELECT lines FROM inheritances WHERE run = ?")?
        .query_row([row.id.key], |row| row.get(0))
        .optional()?;
    Ok(Inheritance::before(&text.unwrap_or_default(), row, own, from_sequence))
}
