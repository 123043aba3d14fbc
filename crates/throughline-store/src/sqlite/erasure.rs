//! Erasing a run, with the space that it took overwritten.

use rusqlite::{Connection, params};

use super::apply::{Applied, Context};
use super::retention::release_log;
use crate::{Conflict, Erasure};

pub(super) fn erase(db: &Connection, context: Context, erasure: &Erasure) -> Applied {
    let (Erasure { id, version, tombstones }, tenant) = (erasure, context.tenant.key.0);
    let sql = "DELETE FROM runs
               WHERE key = ? AND salt = ? AND tenant = ? AND version = ? AND ended_at IS NOT NULL";
    if db.execute(sql, params![id.key, id.salt, tenant, version])? == 0 {
        return Ok(Err(Conflict::Stale));
    }
    // `FAST` clears what is freed within a page. `ON` clears whole pages too, at the cost of writes.
    db.pragma_update(None, "secure_delete", "ON")?;
    let rewritten = release_log(db, id.key, tenant).and_then(|()| {
        let mut update = db.prepare("UPDATE log SET lines = ? WHERE position = ? AND run = ?")?;
        tombstones.iter().try_for_each(|(position, lines)| {
            update.execute(params![lines.text, position.0, id.key]).map(drop)
        })
    });
    db.pragma_update(None, "secure_delete", "FAST")?;
    rewritten.map(Ok)
}
