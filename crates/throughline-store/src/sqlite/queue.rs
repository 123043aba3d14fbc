//! The `queue` table.

use rusqlite::{Connection, OptionalExtension, Result, params};

use super::apply::{Batch, Context};
use crate::queue::QueueWrite;
use crate::{Digest, EntityKey, Limits, Queueing};

pub(super) fn write(
    batch: &Batch,
    context: Context,
    QueueWrite { workflow, run, queueing }: QueueWrite,
) -> Result<()> {
    let db = batch.connection;
    let lane = match queueing {
        Queueing::Join(Limits { lane, per_lane, total }) => {
            let sql = "INSERT INTO queue (run, workflow, lane, per_lane, total, stage)
                       VALUES (?, ?, ?, ?, ?, 0)";
            db.prepare_cached(sql)?.execute(params![run, workflow.0, lane, per_lane, total])?;
            Some(lane)
        }
        Queueing::Leave => db
            .prepare_cached("DELETE FROM queue WHERE run = ? RETURNING lane")?
            .query_row([run], |row| row.get(0))
            .optional()?,
    };
    let Some(lane) = lane else { return Ok(()) };
    while pass_lane(db, workflow, lane)? {}
    while let Some(admitted) = pass_total(db, workflow)? {
        db.prepare_cached(
            "UPDATE runs SET version = version + 1, wake_at = ?, epoch = ? WHERE key = ?",
        )?
        .execute([context.time.millis(), batch.epoch, admitted])?;
    }
    Ok(())
}

/// Returns whether the first run that waits for its key has got a place.
fn pass_lane(db: &Connection, workflow: EntityKey, lane: Digest) -> Result<bool> {
    let sql = "UPDATE queue SET stage = 1
               WHERE key = (SELECT min(key) FROM queue INDEXED BY queue_by_lane
                            WHERE workflow = ?1 AND lane = ?2 AND stage = 0)
               AND per_lane > (SELECT count(*) FROM queue INDEXED BY queue_by_lane
                               WHERE workflow = ?1 AND lane = ?2 AND stage > 0)";
    Ok(db.prepare_cached(sql)?.execute(params![workflow.0, lane])? > 0)
}

/// The first run that waits for the total, if it has got a place.
fn pass_total(db: &Connection, workflow: EntityKey) -> Result<Option<i64>> {
    let sql = "UPDATE queue SET stage = 2
               WHERE key = (SELECT min(key) FROM queue WHERE workflow = ?1 AND stage = 1)
               AND CASE WHEN total IS NULL THEN true
                   ELSE total > (SELECT count(*) FROM queue WHERE workflow = ?1 AND stage = 2) END
               RETURNING run";
    db.prepare_cached(sql)?.query_row([workflow.0], |row| row.get(0)).optional()
}
