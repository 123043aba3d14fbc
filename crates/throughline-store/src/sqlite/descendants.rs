//! Counts a run's descendants in the row of their root.

use std::collections::BTreeMap;

use rusqlite::{Connection, OptionalExtension};

use super::apply::{Applied, Context};
use super::multi_write;
use crate::{Conflict, NewDescendants, Write};

/// The descendants that a write adds to each root, once they are known to fit.
pub(super) struct Admitted(BTreeMap<i64, NewDescendants>);

/// The root of a child of `parent`.
pub(super) fn root_for(db: &Connection, context: Context, parent: i64) -> rusqlite::Result<i64> {
    let sql = "SELECT r.key FROM runs p CROSS JOIN runs r ON r.key = p.root
               WHERE p.key = ?1 AND p.tenant = ?2 AND r.tenant = ?2";
    let root = db.prepare_cached(sql)?.query_row([parent, context.tenant.key.0], |row| row.get(0));
    Ok(root.optional()?.unwrap_or(parent))
}

pub(super) fn admit(db: &Connection, context: Context, write: &Write) -> Applied<Admitted> {
    let mut roots = BTreeMap::new();
    for (ancestor, added) in write.new_descendants() {
        roots.entry(root_for(db, context, ancestor)?).or_insert(NewDescendants::NONE).add(added);
    }
    for (root, added) in &roots {
        let counted: Option<i64> = db
            .prepare_cached("SELECT descendants FROM runs WHERE key = ? AND tenant = ?")?
            .query_row([*root, context.tenant.key.0], |row| row.get(0))
            .optional()?;
        if counted.unwrap_or(0) + added.count > added.limit.into() {
            // A change that is sent twice has already counted its children, and is merely stale.
            let is_current = multi_write::are_as_expected(db, context, write.runs())?;
            let conflict = if is_current { Conflict::TooManyDescendants } else { Conflict::Stale };
            return Ok(Err(conflict));
        }
    }
    Ok(Ok(Admitted(roots)))
}

impl Admitted {
    /// Adds the counts. Call it after the runs are written, since a root can be among them.
    pub fn count(self, db: &Connection, context: Context) -> rusqlite::Result<()> {
        let sql = "UPDATE runs SET descendants = descendants + ? WHERE key = ? AND tenant = ?";
        self.0.into_iter().try_for_each(|(root, added)| {
            db.prepare_cached(sql)?.execute([added.count, root, context.tenant.key.0]).map(drop)
        })
    }
}
