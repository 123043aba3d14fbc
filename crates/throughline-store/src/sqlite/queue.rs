//! The `queue` table, whose column `lane` is the concurrency key.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Params;

use super::Database;
use super::apply::Context;
use crate::queue::{QueueWrite, pack_keys};
use crate::{ConcurrencyLimits, Digest, EntityKey, QueueEntry, Queueing, Result};

/// All of a change's runs join and leave before any is admitted, so that slots are counted once.
pub(super) fn write(
    Context { db, time, .. }: Context,
    epoch: i64,
    writes: Vec<QueueWrite>,
) -> Result<()> {
    let mut moved = BTreeMap::<_, BTreeSet<_>>::new();
    for write in writes {
        if let Some(key_digest) = join_or_leave(db, &write)? {
            moved.entry(write.workflow).or_default().insert(key_digest);
        }
    }
    for (workflow, key_digests) in moved {
        for key_digest in key_digests {
            grant_key_slots(db, workflow, key_digest)?;
        }
        for admitted in grant_total_slots(db, workflow)? {
            let sql = "UPDATE runs SET version = version + 1, wake_at = ?, epoch = ? WHERE key = ?";
            db.execute(sql, [time.millis(), epoch, admitted])?;
        }
    }
    Ok(())
}

/// Returns the run's concurrency key, unless the run has never joined.
fn join_or_leave(db: &Database, write: &QueueWrite) -> Result<Option<Digest>> {
    let QueueWrite { workflow, run, queueing } = write;
    match queueing {
        Queueing::Join(ConcurrencyLimits { key_digest, per_key, total }, awaited_by) => {
            let sql = "INSERT INTO queue (run, workflow, lane, per_lane, total, stage, awaited_by)
                       VALUES (?, ?, ?, ?, ?, 0, ?)";
            db.execute(sql, (run, workflow.0, key_digest, per_key, total, pack_keys(awaited_by)))?;
            Ok(Some(*key_digest))
        }
        Queueing::Enter => {
            db.first("UPDATE queue SET stage = 2 WHERE run = ? RETURNING lane", [run])
        }
        Queueing::Leave => db.first("DELETE FROM queue WHERE run = ? RETURNING lane", [run]),
    }
}

fn grant_key_slots(db: &Database, workflow: EntityKey, key_digest: Digest) -> Result<()> {
    let head = "SELECT run, per_lane FROM queue INDEXED BY queue_by_lane
                 WHERE workflow = ? AND lane = ? AND stage = 0 ORDER BY key LIMIT 1";
    let taken = "SELECT count(*) FROM queue INDEXED BY queue_by_lane
                 WHERE workflow = ? AND lane = ? AND stage > 0";
    grant_slots(db, head, taken, (workflow.0, key_digest)).map(drop)
}

fn grant_total_slots(db: &Database, workflow: EntityKey) -> Result<Vec<i64>> {
    let head = "SELECT run, total FROM queue WHERE workflow = ? AND stage = 1 ORDER BY key LIMIT 1";
    let taken = "SELECT count(*) FROM queue WHERE workflow = ? AND stage = 2";
    grant_slots(db, head, taken, [workflow.0])
}

/// Moves waiting runs to the next stage while slots are free, and returns them. The query `head`
/// selects the first waiting run and its limit, and `taken` counts the slots in use.
fn grant_slots(
    db: &Database,
    head: &str,
    taken: &str,
    wait: impl Params + Copy,
) -> Result<Vec<i64>> {
    let (mut passed, mut in_use) = (Vec::new(), None::<u32>);
    while let Some((run, limit)) = db.first::<(i64, Option<u32>)>(head, wait)? {
        if let Some(limit) = limit {
            if in_use.is_none() {
                in_use = db.first(taken, wait)?;
            }
            if in_use >= Some(limit) {
                break;
            }
        }
        db.execute("UPDATE queue SET stage = stage + 1 WHERE run = ?", [run])?;
        in_use = in_use.map(|in_use| in_use + 1);
        passed.push(run);
    }
    Ok(passed)
}

pub(super) fn contended_queue_entries(db: &Database) -> Result<Vec<QueueEntry>> {
    let sql = "WITH awaited AS MATERIALIZED (
             SELECT * FROM queue INDEXED BY queue_awaited WHERE awaited_by IS NOT NULL AND stage < 2
         ), totals AS MATERIALIZED (
             SELECT workflow FROM awaited a GROUP BY workflow
             HAVING count(total) > 0 OR EXISTS (SELECT 1 FROM queue WHERE workflow = a.workflow AND stage = 1)
         ), contested AS (
             SELECT key FROM awaited
             UNION SELECT key FROM (SELECT DISTINCT workflow, lane FROM awaited)
                   CROSS JOIN queue INDEXED BY queue_by_lane USING (workflow, lane) WHERE stage > 0
             UNION SELECT key FROM totals CROSS JOIN queue INDEXED BY queue_by_stage USING (workflow) WHERE stage = 2
         )
         SELECT r.key, r.salt, t.key, t.name, q.workflow, lane, total IS NOT NULL, stage, awaited_by
         FROM contested c CROSS JOIN queue q ON q.key = c.key CROSS JOIN runs r ON r.key = q.run
         CROSS JOIN tenants t ON t.key = r.tenant ORDER BY t.key, q.key";
    db.all(sql, [])
}
