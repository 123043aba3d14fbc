//! Erases a run, and overwrites the space that it took.

use rusqlite::{Connection, OptionalExtension, params};

use super::apply::{Applied, Context};
use super::run_pruning::{delete_run_details, release_log};
use crate::{Conflict, Digest, Erasure};

pub(super) fn erase(db: &Connection, context: Context, erasure: &Erasure) -> Applied {
    let (Erasure { id, version, tombstones }, tenant) = (erasure, context.tenant.key.0);
    let sql = "DELETE FROM runs
               WHERE key = ? AND salt = ? AND tenant = ? AND version = ? AND ended_at IS NOT NULL
               RETURNING delivery, ended_at";
    let erased = db.query_row(sql, params![id.key, id.salt, tenant, version], |row| row.try_into());
    let Some::<(Option<Digest>, i64)>((delivery, ended_at)) = erased.optional()? else {
        return Ok(Err(Conflict::Stale));
    };
    if let Some(delivery) = delivery {
        let sql = "INSERT INTO erased_firings VALUES (?, ?, ?, ?, ?)";
        db.execute(sql, params![tenant, delivery, id.key, id.salt, ended_at])?;
    }
    let rewrite = || {
        delete_run_details(db, id.key)?;
        release_log(db, id.key, tenant)?;
        let mut update = db.prepare(
            "UPDATE log SET lines = ?, text_bytes = NULL, compressed = NULL WHERE position = ? AND run = ?",
        )?;
        tombstones.iter().try_for_each(|(position, records)| {
            update.execute(params![records.text.as_str(), position.0, id.key]).map(drop)
        })
    };
    with_secure_delete(db, rewrite).map(Ok)
}

/// Runs `work` with freed pages overwritten too. That costs writes, so the usual setting, `FAST`,
/// clears only what is freed within a page.
pub(super) fn with_secure_delete<T>(
    db: &Connection,
    work: impl FnOnce() -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    db.pragma_update(None, "secure_delete", "ON")?;
    let outcome = work();
    db.pragma_update(None, "secure_delete", "FAST")?;
    outcome
}
