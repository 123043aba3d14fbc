//! Deletes expired data. An entry's row is deleted once it has left the feed and its run is gone.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;

use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};

use super::apply::{Applied, Context};
use super::run_pruning::prune_runs;
use super::{Database, SqliteStore, files, gaps, search, sql_limit, watches};
use crate::{
    Conflict, EntityKey, ExpiredEntries, Expiring, Gap, Pruned, ROW_WEIGHT, Result, RetentionStore,
    Stream, Tenant, TenantKey, batch_weight,
};

/// Free pages are used again, so only a file that is more than an eighth empty is worth shrinking.
const SLACK_DIVISOR: u32 = 8;
const SLACK_PAGES: u32 = 64;

/// How many pages one step gives back, which bounds how long it holds up commits.
const RECLAIM_PAGES: u32 = 512;

#[async_trait]
impl RetentionStore for SqliteStore {
    async fn prune(&self, what: Expiring, cutoff: Timestamp, limit: usize) -> Result<Pruned> {
        let values = [cutoff.millis(), sql_limit(limit)];
        // Where keys ascend with time, the oldest rows are the first, and need no index on time.
        let prune = move |db: &Database| {
            let delete = |sql| db.execute(sql, values);
            let count = match what {
                Expiring::IdempotencyRecords => delete(
                    "DELETE FROM receipts
                     WHERE created_at < ? AND key IN (SELECT key FROM receipts ORDER BY key LIMIT ?)",
                )?,
                Expiring::Attempts => delete(
                    "DELETE FROM attempts
                     WHERE time < ? AND key IN (SELECT key FROM attempts ORDER BY key LIMIT ?)",
                )?,
                Expiring::Gaps => delete(
                    "DELETE FROM gaps WHERE rowid IN (
                         SELECT g.rowid FROM gaps g LEFT JOIN lanes l USING (subscription)
                         WHERE time < ? AND list IS NULL AND (l.cursor < last_position) IS NOT TRUE LIMIT ?)",
                )?,
                Expiring::ErasedFirings => delete(
                    "DELETE FROM erased_firings
                     WHERE rowid IN (SELECT rowid FROM erased_firings WHERE ended_at < ? LIMIT ?)",
                )?,
                Expiring::SharedState => delete(
                    "DELETE FROM shared_state
                     WHERE rowid IN (SELECT rowid FROM shared_state WHERE keep_until < ? LIMIT ?)",
                )?,
                Expiring::Files => return files::prune(db, cutoff, limit),
                Expiring::EndedSubscriptions => prune_subscriptions(db, values)?,
                Expiring::EndedRuns => return prune_runs(db, cutoff, limit),
            };
            Ok(Pruned { count, more: count == limit })
        };
        self.connections.write(prune).await
    }

    async fn expired_entries(
        &self,
        tenant: &Tenant,
        cutoff: Timestamp,
        limit: usize,
    ) -> Result<ExpiredEntries> {
        let tenant = tenant.key;
        self.connections.read(move |db| expired_entries(db, tenant, cutoff, limit)).await
    }

    async fn reclaim_space(&self) -> Result<bool> {
        let slack = |db: &Database| {
            let sql =
                "SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count";
            let (free, all): (u32, u32) = db.one(sql, [])?;
            Ok(free > SLACK_PAGES.max(all / SLACK_DIVISOR))
        };
        if !self.connections.read(slack).await? {
            return Ok(false);
        }
        let vacuum = move |db: &Database| {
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
        // Maintenance jobs run in order, so this one waits for the checkpoint.
        self.connections.write(|_| Ok(())).await
    }
}

fn prune_subscriptions(db: &Database, values: [i64; 2]) -> Result<usize> {
    let sql = "DELETE FROM subscriptions
               WHERE key IN (SELECT key FROM subscriptions WHERE ended_at < ? LIMIT ?) RETURNING key";
    let keys: Vec<i64> = db.all(sql, values)?;
    for key in &keys {
        gaps::delete_all(db, *key)?;
        for table in ["lanes", "attempts"] {
            db.execute(&format!("DELETE FROM {table} WHERE subscription = ?"), [key])?;
        }
    }
    Ok(keys.len())
}

fn expired_entries(
    db: &Database,
    tenant: TenantKey,
    cutoff: Timestamp,
    limit: usize,
) -> Result<ExpiredEntries> {
    let (floor, _) = floor_of(db, tenant, Stream::Tenant)?;
    let mut select = db.prepare_cached(
        "SELECT position, time, source, ifnull(text_bytes, octet_length(lines)) FROM log
         WHERE tenant = ?1 AND run IS NOT NULL AND position > ?2
         UNION ALL
         SELECT position, time, source, ifnull(text_bytes, octet_length(lines)) FROM log
         WHERE tenant = ?1 AND run IS NULL AND position > ?2
         ORDER BY position",
    )?;
    let mut rows = select.query([tenant.0, floor.0])?;
    let (mut expired, mut sources, mut weight) = (ExpiredEntries::default(), BTreeSet::new(), 0);
    while !expired.batch.more
        && let Some(row) = rows.next()?
    {
        let (position, time, source, bytes): (i64, i64, i64, i64) = row.try_into()?;
        if time >= cutoff.millis() {
            break;
        }
        sources.extend([None, Some(source)]);
        weight += bytes + ROW_WEIGHT;
        let count = expired.batch.count + 1;
        expired.batch = Pruned { count, more: count >= limit || weight >= batch_weight(limit) };
        expired.through = Position(position);
    }
    let is_awaited = "SELECT 1 FROM subscriptions CROSS JOIN lanes ON subscription = key
                      WHERE feed = ? AND source IS ? AND ended_at IS NULL AND cursor < ?";
    for source in sources {
        if db.exists(is_awaited, (tenant.0, source, expired.through.0))? {
            expired.awaited.push(source.map(EntityKey));
        }
    }
    Ok(expired)
}

/// Returns the position up to which a stream is pruned, and its newest pruned event.
pub(super) fn floor_of(
    db: &Database,
    tenant: TenantKey,
    stream: Stream,
) -> Result<(Position, Option<EventId>)> {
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
    Ok(db.first(sql, [key, tenant.0])?.unwrap_or_default())
}

pub(super) fn prune_feed(
    context: Context,
    through: Position,
    gaps: &[(SubscriptionId, Gap)],
) -> Applied {
    let (db, tenant) = (context.db, context.tenant.key);
    let (floor, mut newest) = floor_of(db, tenant, Stream::Tenant)?;
    if gaps.iter().any(|(_, gap)| gap.first.position <= floor) {
        return Err(Conflict::Stale.into());
    }
    watches::prune(context, through)?;
    search::prune(context, through)?;
    let (_, mut newest_published) = floor_of(db, tenant, Stream::Published)?;
    let range = [tenant.0, floor.0, through.0];

    let mut sources = BTreeMap::<i64, (Option<EventId>, i64)>::new();
    let sql = "SELECT position, salt, source, source_seq + events, 0 FROM log
               WHERE tenant = ?1 AND run IS NOT NULL AND position > ?2 AND position <= ?3 AND events > 0
               UNION ALL
               SELECT position, salt, source, source_seq + events, 1 FROM log
               WHERE tenant = ?1 AND run IS NULL AND position > ?2 AND position <= ?3";
    for (id, source, events, is_published) in db.all(sql, range)? {
        let last = sources.entry(source).or_default();
        *last = (id, events).max(*last);
        newest = newest.max(id);
        if is_published {
            newest_published = newest_published.max(id);
        }
    }
    let parts = |id: Option<EventId>| id.map(|id| (id.position.0, id.salt)).unzip();
    for (source, (id, events)) in sources {
        let (position, salt) = parts(id);
        let sql = "UPDATE entities SET pruned_events = ?, pruned_position = ?, pruned_salt = ?
                   WHERE key = ?";
        db.execute(sql, (events, position, salt, source))?;
    }
    let (any, published) = (parts(newest), parts(newest_published));
    let sql = "UPDATE tenants SET floor = max(floor, ?), pruned_position = ?, pruned_salt = ?,
                                  published_position = ?, published_salt = ? WHERE key = ?";
    db.execute(sql, (through.0, any.0, any.1, published.0, published.1, tenant.0))?;

    // This includes the events that were kept for a watch the last time.
    let sql =
        "DELETE FROM log WHERE tenant = ?1 AND run IS NULL AND position <= ?2 AND position NOT IN (
                   SELECT position FROM indexed_events WHERE tenant = ?1 AND position <= ?2)";
    db.execute(sql, [tenant.0, through.0])?;
    let sql =
        "DELETE FROM log WHERE tenant = ? AND run IS NOT NULL AND position > ? AND position <= ?
               AND NOT EXISTS (SELECT 1 FROM runs WHERE key = run)";
    db.execute(sql, range)?;
    gaps::prune(context, through)?;
    Ok(gaps.iter().try_for_each(|(id, gap)| gaps::add(context, id.key, gap))?)
}
