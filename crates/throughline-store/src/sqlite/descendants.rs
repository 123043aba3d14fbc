//! Counts a run's descendants in the row of their root.

use std::collections::BTreeMap;

use super::apply::{Applied, Context};
use super::multi_write;
use crate::{Conflict, NewDescendants, Result, Write};

/// The descendants that a write adds to each root, once they are known to fit.
pub(super) struct Admitted(BTreeMap<i64, NewDescendants>);

/// The root of a child of `parent`.
pub(super) fn root_for(Context { db, tenant, .. }: Context, parent: i64) -> Result<i64> {
    let sql = "SELECT r.key FROM runs p CROSS JOIN runs r ON r.key = p.root
               WHERE p.key = ?1 AND p.tenant = ?2 AND r.tenant = ?2";
    Ok(db.first(sql, [parent, tenant.key.0])?.unwrap_or(parent))
}

pub(super) fn admit(context: Context, write: &Write) -> Applied<Admitted> {
    let mut roots = BTreeMap::new();
    for (ancestor, added) in write.new_descendants() {
        roots.entry(root_for(context, ancestor)?).or_insert(NewDescendants::NONE).add(added);
    }
    for (root, added) in &roots {
        let sql = "SELECT descendants FROM runs WHERE key = ? AND tenant = ?";
        let counted: Option<i64> = context.db.first(sql, [*root, context.tenant.key.0])?;
        if counted.unwrap_or(0) + added.count > added.limit.into() {
            // A change that is sent twice has already counted its children, and is merely stale.
            multi_write::check_versions(context, write.runs())?;
            return Err(Conflict::TooManyDescendants.into());
        }
    }
    Ok(Admitted(roots))
}

impl Admitted {
    /// Adds the counts. Call it after the runs are written, since a root can be among them.
    pub fn count(self, Context { db, tenant, .. }: Context) -> Result<()> {
        let sql = "UPDATE runs SET descendants = descendants + ? WHERE key = ? AND tenant = ?";
        self.0.into_iter().try_for_each(|(root, added)| {
            db.execute(sql, [added.count, root, tenant.key.0]).map(drop)
        })
    }
}
