//! Deleting ended runs, in batches of bounded weight.

use throughline_protocol::Timestamp;

use super::{Database, accounts, files};
use crate::{Pruned, ROW_WEIGHT, Result, batch_weight};

pub(super) fn prune_runs(db: &Database, cutoff: Timestamp, limit: usize) -> Result<Pruned> {
    let max_weight = batch_weight(limit);
    if let Some((run, tenant)) = db.first("SELECT run, tenant FROM pruned_runs LIMIT 1", [])? {
        trim_log(db, run, tenant, max_weight)?;
        return Ok(Pruned { count: 0, more: true });
    }

    let (mut runs, mut total) = (Vec::<(i64, i64, i64)>::new(), 0);
    // A run has at most one entry for each version.
    let sql = "SELECT key, tenant, log_bytes + version * ? FROM runs WHERE ended_at < ? ORDER BY ended_at, key";
    let mut select = db.prepare_cached(sql)?;
    let mut ended = select.query([ROW_WEIGHT, cutoff.millis()])?;
    while runs.len() < limit
        && total < max_weight
        && let Some(row) = ended.next()?
    {
        let (run, tenant, weight) = row.try_into()?;
        runs.push((run, tenant, weight));
        total += weight;
    }
    drop(ended);
    for &(run, tenant, weight) in &runs {
        db.execute("DELETE FROM runs WHERE key = ?", [run])?;
        delete_run_details(db, run)?;
        if weight > max_weight {
            db.execute("INSERT INTO pruned_runs VALUES (?, ?)", [run, tenant])?;
        } else {
            release_log(db, run, tenant)?;
        }
    }
    Ok(Pruned { count: runs.len(), more: runs.len() == limit || total >= max_weight })
}

/// Deletes a deleted run's tags, summary, files and share in an account.
pub(super) fn delete_run_details(db: &Database, run: i64) -> Result<()> {
    accounts::leave(db, run)?;
    files::detach(db, run)?;
    db.execute("DELETE FROM run_tags WHERE run = ?", [run])?;
    db.execute("DELETE FROM run_summaries WHERE run = ?", [run]).map(drop)
}

/// Deletes the part of a deleted run's log that is not in the feed.
pub(super) fn release_log(db: &Database, run: i64, tenant: i64) -> Result<()> {
    release_through(db, run, tenant, i64::MAX)
}

fn release_through(db: &Database, run: i64, tenant: i64, through: i64) -> Result<()> {
    let sql = "DELETE FROM log WHERE run = ? AND position <= (SELECT min(floor, ?) FROM tenants WHERE key = ?)";
    db.execute(sql, [run, through, tenant])?;
    let sql = "DELETE FROM inherited_parts WHERE run = ? AND position <= ?";
    db.execute(sql, [run, through]).map(drop)
}

/// Deletes the start of a pruned run's log, up to about `max_weight`.
fn trim_log(db: &Database, run: i64, tenant: i64, max_weight: i64) -> Result<()> {
    let mut select = db.prepare_cached(
        "SELECT position, octet_length(lines) FROM inherited_parts WHERE run = ?1
         UNION ALL
         SELECT position, ifnull(text_bytes, octet_length(lines)) FROM log
         WHERE run = ?1 AND position <= (SELECT floor FROM tenants WHERE key = ?2)
         ORDER BY position",
    )?;
    let (mut rows, mut total) = (select.query([run, tenant])?, 0);
    while let Some(row) = rows.next()? {
        let (position, bytes): (i64, i64) = row.try_into()?;
        total += bytes + ROW_WEIGHT;
        if total >= max_weight {
            drop(rows);
            return release_through(db, run, tenant, position);
        }
    }
    db.execute("DELETE FROM pruned_runs WHERE run = ?", [run])?;
    release_log(db, run, tenant)
}
