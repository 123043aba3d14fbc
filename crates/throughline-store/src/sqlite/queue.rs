//! The `queue` table.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, OptionalExtension, Params, Result, params};

use super::apply::{Batch, Context};
use crate::queue::QueueWrite;
use crate::{Digest, EntityKey, Limits, Queueing};

/// All of a change's runs join and leave before any is admitted, so that places are counted once.
pub(super) fn write(batch: &Batch, context: Context, writes: Vec<QueueWrite>) -> Result<()> {
    let db = batch.connection;
    let mut moved = BTreeMap::<_, BTreeSet<_>>::new();
    for write in writes {
        if let Some(lane) = join_or_leave(db, &write)? {
            moved.entry(write.workflow).or_default().insert(lane);
        }
    }
    for (workflow, lanes) in moved {
        lanes.into_iter().try_for_each(|lane| pass_lane(db, workflow, lane))?;
        for admitted in pass_total(db, workflow)? {
            db.prepare_cached(
                "UPDATE runs SET version = version + 1, wake_at = ?, epoch = ? WHERE key = ?",
            )?
            .execute([context.time.millis(), batch.epoch, admitted])?;
        }
    }
    Ok(())
}

/// Returns the run's lane, unless it leaves without having joined.
fn join_or_leave(db: &Connection, write: &QueueWrite) -> Result<Option<Digest>> {
    let QueueWrite { workflow, run, queueing } = *write;
    match queueing {
        Queueing::Join(Limits { lane, per_lane, total }) => {
            let sql = "INSERT INTO queue (run, workflow, lane, per_lane, total, stage)
                       VALUES (?, ?, ?, ?, ?, 0)";
            db.prepare_cached(sql)?.execute(params![run, workflow.0, lane, per_lane, total])?;
            Ok(Some(lane))
        }
        Queueing::Leave => db
            .prepare_cached("DELETE FROM queue WHERE run = ? RETURNING lane")?
            .query_row([run], |row| row.get(0))
            .optional(),
    }
}

fn pass_lane(db: &Connection, workflow: EntityKey, lane: Digest) -> Result<()> {
    let front = "SELECT run, per_lane FROM queue INDEXED BY queue_by_lane
                 WHERE workflow = ? AND lane = ? AND stage = 0 ORDER BY key LIMIT 1";
    let taken = "SELECT count(*) FROM queue INDEXED BY queue_by_lane
                 WHERE workflow = ? AND lane = ? AND stage > 0";
    pass(db, front, taken, (workflow.0, lane)).map(drop)
}

fn pass_total(db: &Connection, workflow: EntityKey) -> Result<Vec<i64>> {
    let front =
        "SELECT run, total FROM queue WHERE workflow = ? AND stage = 1 ORDER BY key LIMIT 1";
    let taken = "SELECT count(*) FROM queue WHERE workflow = ? AND stage = 2";
    pass(db, front, taken, [workflow.0])
}

/// Moves runs on by one stage while there are places, and returns them. `front` selects the first
/// that waits and its limit, and `taken` counts the places in use.
fn pass(db: &Connection, front: &str, taken: &str, wait: impl Params + Copy) -> Result<Vec<i64>> {
    let (mut front, mut passed, mut places) = (db.prepare_cached(front)?, Vec::new(), None::<u32>);
    while let Some((run, limit)) = front.query_row(wait, |row| row.try_into()).optional()? {
        if let Some::<u32>(limit) = limit {
            if places.is_none() {
                places = db.prepare_cached(taken)?.query_row(wait, |row| row.get(0))?;
            }
            if places >= Some(limit) {
                break;
            }
        }
        db.prepare_cached("UPDATE queue SET stage = stage + 1 WHERE run = ?")?.execute([run])?;
        places = places.map(|places| places + 1);
        passed.push(run);
    }
    Ok(passed)
}
