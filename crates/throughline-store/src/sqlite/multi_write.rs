//! Applies a [`MultiWrite`], checking all its parts before it writes any.

use throughline_protocol::EventId;

use super::apply::{Applied, Batch, Context};
use super::{accounts, publish, run_writes};
use crate::rows::damaged;
use crate::{CommitError, Conflict, Expected, MultiWrite, RunWrite};

pub(super) fn write(
    batch: &mut Batch,
    context: Context,
    write: MultiWrite,
) -> Applied<Vec<EventId>> {
    let db = context.db;
    check_versions(context, &write.runs)?;
    for run in &write.runs {
        if let Expected::New { scope, .. } = run.expected {
            run_writes::check_scope(context, scope)?;
        }
    }
    let source = write.source.map(|id| [id.key, id.salt, context.tenant.key.0]);
    let sql = "SELECT 1 FROM runs WHERE key = ? AND salt = ? AND tenant = ?";
    if let Some(source) = source
        && !db.exists(sql, source)?
    {
        return Err(Conflict::Stale.into());
    }
    let ids = publish::write(batch, context, write.events)?;
    for run in write.runs {
        // Earlier parts are already written, so a conflict here must fail the whole batch.
        run_writes::write(batch, context, run).map_err(|error| match error {
            CommitError::Conflict(conflict) => damaged(conflict),
            CommitError::Store(error) => error,
        })?;
    }
    for (run, inheritance) in write.inheritances {
        let sql = "UPDATE runs SET log_bytes = log_bytes + ? WHERE key = ?";
        db.execute(sql, [inheritance.bytes() as i64, run])?;
        for part in inheritance.parts {
            let sql = "INSERT INTO inherited_parts VALUES (?, ?, ?, ?)";
            db.execute(sql, (run, part.position.0, part.next_sequence, part.text.as_str()))?;
        }
    }
    if let Some([key, ..]) = source {
        let sql = "UPDATE runs SET version = version + 1 WHERE key = ? AND ended_at IS NOT NULL";
        db.execute(sql, [key])?;
    }
    Ok(ids)
}

/// The write is stale unless each run is at the version that it expects, and its account has room.
pub(super) fn check_versions(context: Context, runs: &[RunWrite]) -> Applied {
    for run in runs {
        let stored =
            context.db.first("SELECT tenant, version FROM runs WHERE key = ?", [run.id.key])?;
        let expected = match run.expected {
            Expected::New { .. } => None,
            Expected::Version(version) => Some((context.tenant.key.0, version)),
        };
        if stored != expected || !accounts::has_room(context, run.charge)? {
            return Err(Conflict::Stale.into());
        }
    }
    Ok(())
}
