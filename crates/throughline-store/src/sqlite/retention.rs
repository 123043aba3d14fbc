//! Forgetting. An entry's row goes once both the feed and its run have let go of it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, params};
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};

use super::apply::{Applied, Context};
use super::log::event_id_at;
use super::{SqliteStore, deliveries, sql_limit};
use crate::{Conflict, Expiring, Gap, Result, RetentionStore, Stream, TenantKey};

/// Free pages are used again, so only a file that is more than an eighth empty is worth shrinking.
const SLACK_DIVISOR: u32 = 8;
const SLACK_PAGES: u32 = 64;

/// How many pages one step gives back, which bounds how long it holds up commits.
const RECLAIM_PAGES: u32 = 512;

#[async_trait]
impl RetentionStore for SqliteStore {
    async fn prune(&self, what: Expiring, cutoff: Timestamp, limit: usize) -> Result<usize> {
        let values = [cutoff.millis(), sql_limit(limit)];
        // Where keys ascend with time, the oldest rows are the first, and need no index on time.
        let prune = move |db: &Connection| {
            match what {
            Expiring::Receipts => db
                .prepare_cached("DELETE FROM receipts WHERE created_at < ? AND key IN (SELECT key FROM receipts ORDER BY key LIMIT ?)")?
                .execute(values),
            Expiring::Attempts => db
                .prepare_cached("DELETE FROM attempts WHERE time < ? AND key IN (SELECT key FROM attempts ORDER BY key LIMIT ?)")?
                .execute(values),
            Expiring::Gaps => db
                .prepare_cached("DELETE FROM gaps WHERE rowid IN (SELECT g.rowid FROM gaps g LEFT JOIN lanes l USING (subscription)
                                 WHERE time < ? AND (l.cursor < last_position) IS NOT TRUE LIMIT ?)")?
                .execute(values),
            Expiring::EndedSubscriptions => prune_subscriptions(db, values),
            Expiring::EndedRuns => prune_runs(db, values),
        }
        };
        self.connections.write(prune).await
    }

    async fn reclaim_space(&self) -> Result<bool> {
        let slack = |db: &Connection| {
            let sql =
                "SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count";
            let (free, all): (u32, u32) = db.query_row(sql, [], |row| row.try_into())?;
            Ok(free > SLACK_PAGES.max(all / SLACK_DIVISOR))
        };
        if !self.connections.read(slack).await? {
            return Ok(false);
        }
        let vacuum = move |db: &Connection| {
            // The statement frees one page for each row that is asked of it.
            db.pragma(None, "incremental_vacuum", RECLAIM_PAGES, |_| Ok(()))?;
            slack(db)
        };
        let has_more = self.connections.write(vacuum).await?;
        if !has_more {
            self.connections.checkpoint().await?;
        }
        Ok(has_more)
    }

    async fn scrub(&self) -> Result<()> {
        self.connections.checkpoint().await?;
        // Chores are done in order, so this waits for the checkpoint.
        self.connections.write(|_| Ok(())).await
    }
}

fn prune_subscriptions(db: &Connection, values: [i64; 2]) -> rusqlite::Result<usize> {
    let sql = "DELETE FROM subscriptions
               WHERE key IN (SELECT key FROM subscriptions WHERE ended_at < ? LIMIT ?) RETURNING key";
    let keys: Vec<i64> =
        db.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?;
    for key in &keys {
        for table in ["lanes", "attempts", "gaps"] {
            db.prepare_cached(&format!("DELETE FROM {table} WHERE subscription = ?"))?
                .execute([key])?;
        }
    }
    Ok(keys.len())
}

fn prune_runs(db: &Connection, values: [i64; 2]) -> rusqlite::Result<usize> {
    let sql = "DELETE FROM runs WHERE key IN (SELECT key FROM runs WHERE ended_at < ? LIMIT ?) RETURNING key, tenant";
    let runs: Vec<(i64, i64)> = db
        .prepare_cached(sql)?
        .query_map(values, |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    runs.iter().try_for_each(|(run, tenant)| release_log(db, *run, *tenant))?;
    Ok(runs.len())
}

/// Deletes a deleted run's tags and summary, and the part of its log that is not in the feed.
pub(super) fn release_log(db: &Connection, run: i64, tenant: i64) -> rusqlite::Result<()> {
    let sql =
        "DELETE FROM log WHERE run = ? AND position <= (SELECT floor FROM tenants WHERE key = ?)";
    db.prepare_cached(sql)?.execute([run, tenant])?;
    db.prepare_cached("DELETE FROM run_tags WHERE run = ?")?.execute([run])?;
    db.prepare_cached("DELETE FROM run_summaries WHERE run = ?")?.execute([run])?;
    db.prepare_cached("DELETE FROM inherited_parts WHERE run = ?")?.execute([run]).map(drop)
}

/// Where a stream begins, and the newest of its events that has left the feed.
pub(super) fn floor_of(
    db: &Connection,
    tenant: TenantKey,
    stream: Stream,
) -> rusqlite::Result<(Position, Option<EventId>)> {
    let (sql, key) = match stream {
        Stream::Run(_) => return Ok((Position::START, None)),
        Stream::Tenant => ("SELECT floor, pruned_position, pruned_salt FROM tenants WHERE key = ?2", 0),
        Stream::Published => ("SELECT floor, published_position, published_salt FROM tenants WHERE key = ?2", 0),
        Stream::Source(source) => (
            "SELECT floor, e.pruned_position, e.pruned_salt FROM entities e JOIN tenants t ON t.key = tenant
             WHERE e.key = ?1 AND t.key = ?2",
            source.0,
        ),
    };
    let found = db
        .prepare_cached(sql)?
        .query_row([key, tenant.0], |row| Ok((Position(row.get(0)?), event_id_at(row, 1)?)));
    found.optional().map(Option::unwrap_or_default)
}

pub(super) fn prune_feed(
    db: &Connection,
    context: Context,
    through: Position,
    gaps: &[(SubscriptionId, Gap)],
) -> Applied {
    let tenant = context.tenant.key;
    let (floor, mut newest) = floor_of(db, tenant, Stream::Tenant)?;
    if gaps.iter().any(|(_, gap)| gap.first.position <= floor) {
        return Ok(Err(Conflict::Stale));
    }
    let (_, mut newest_published) = floor_of(db, tenant, Stream::Published)?;
    let range = [tenant.0, floor.0, through.0];

    let mut sources = BTreeMap::<i64, (Option<EventId>, i64)>::new();
    let mut select = db.prepare_cached(
        "SELECT position, salt, source, source_seq + events, 0 FROM log
         WHERE tenant = ?1 AND run IS NOT NULL AND position > ?2 AND position <= ?3 AND events > 0
         UNION ALL
         SELECT position, salt, source, source_seq + events, 1 FROM log
         WHERE tenant = ?1 AND run IS NULL AND position > ?2 AND position <= ?3",
    )?;
    let mut rows = select.query(range)?;
    while let Some(row) = rows.next()? {
        let id = event_id_at(row, 0)?;
        let mark = sources.entry(row.get(2)?).or_default();
        *mark = (id, row.get(3)?).max(*mark);
        newest = newest.max(id);
        if row.get(4)? {
            newest_published = newest_published.max(id);
        }
    }
    let parts = |id: Option<EventId>| id.map(|id| (id.position.0, id.salt)).unzip();
    for (source, (id, events)) in sources {
        let (position, salt) = parts(id);
        db.prepare_cached("UPDATE entities SET pruned_events = ?, pruned_position = ?, pruned_salt = ? WHERE key = ?")?
            .execute(params![events, position, salt, source])?;
    }
    let (any, published) = (parts(newest), parts(newest_published));
    db.prepare_cached(
        "UPDATE tenants SET floor = max(floor, ?), pruned_position = ?, pruned_salt = ?,
                            published_position = ?, published_salt = ? WHERE key = ?",
    )?
    .execute(params![through.0, any.0, any.1, published.0, published.1, tenant.0])?;

    db.prepare_cached(
        "DELETE FROM log WHERE tenant = ? AND run IS NULL AND position > ? AND position <= ?",
    )?
    .execute(range)?;
    db.prepare_cached(
        "DELETE FROM log WHERE tenant = ? AND run IS NOT NULL AND position > ? AND position <= ?
         AND NOT EXISTS (SELECT 1 FROM runs WHERE key = run)",
    )?
    .execute(range)?;
    gaps.iter().try_for_each(|(id, gap)| deliveries::add_gap(db, id.key, gap, context.time)).map(Ok)
}
