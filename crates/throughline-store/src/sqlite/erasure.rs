//! Erases a run, and overwrites the space that it took.

use rusqlite::Connection;

use super::apply::{Applied, Context};
use super::run_pruning::{delete_run_details, release_log};
use crate::{Conflict, Digest, Erasure};

pub(super) fn erase(Context { db, tenant, .. }: Context, erasure: &Erasure) -> Applied {
    let (Erasure { id, version, tombstones }, tenant) = (erasure, tenant.key.0);
    let sql = "DELETE FROM runs
               WHERE key = ? AND salt = ? AND tenant = ? AND version = ? AND ended_at IS NOT NULL
               RETURNING delivery, ended_at";
    let (delivery, ended_at): (Option<Digest>, i64) =
        db.first(sql, (id.key, id.salt, tenant, version))?.ok_or(Conflict::Stale)?;
    if let Some(delivery) = delivery {
        let sql = "INSERT INTO erased_firings VALUES (?, ?, ?, ?, ?)";
        db.execute(sql, (tenant, delivery, id.key, id.salt, ended_at))?;
    }
    let rewrite = || {
        delete_run_details(db, id.key)?;
        release_log(db, id.key, tenant)?;
        // A run's events share its salt.
        let sql =
            "UPDATE attempts SET response_body = NULL WHERE salt = ? AND response_body IS NOT NULL";
        db.execute(sql, [id.salt])?;
        let sql = "UPDATE log SET lines = ?, text_bytes = NULL, compressed = NULL
                   WHERE position = ? AND run = ?";
        tombstones.iter().try_for_each(|(position, records)| {
            db.execute(sql, (records.text.as_str(), position.0, id.key)).map(drop)
        })
    };
    Ok(with_secure_delete(db, rewrite)?)
}

/// Runs `work` with freed pages overwritten too. That costs writes, so the usual setting, `FAST`,
/// clears only what is freed within a page.
pub(super) fn with_secure_delete<T, E: From<rusqlite::Error>>(
    db: &Connection,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    db.pragma_update(None, "secure_delete", "ON")?;
    let outcome = work();
    db.pragma_update(None, "secure_delete", "FAST")?;
    outcome
}
