//! The tables `watches`, `event_indexes` and `indexed_events`. The column `mark` is a cursor.

use std::collections::BTreeSet;

use async_trait::async_trait;
use throughline_protocol::Position;

use super::apply::{Applied, Batch, Context};
use super::runs::select_runs;
use super::{Database, SqliteStore, log, sql_limit};
use crate::{
    Conflict, Digest, Entry, EventIndex, IndexAdvance, IndexedEvent, Result, RunRow, Tenant,
    WATCHES_PER_ADVANCE, WatchRow, WatchStore, WatchWrites,
};

#[async_trait]
impl WatchStore for SqliteStore {
    async fn due_indexes(&self, after: Digest, limit: usize) -> Result<Vec<EventIndex>> {
        let sql = "SELECT id, t.key, t.name, (SELECT key FROM entities WHERE tenant = i.tenant AND name = i.source),
                          selector, mark, CASE WHEN gap_mark < gap_end THEN gap_mark END
                   FROM event_indexes i INDEXED BY event_indexes_due CROSS JOIN tenants t ON t.key = i.tenant
                   WHERE is_due AND id > ? ORDER BY id LIMIT ?";
        self.connections.all(sql, (after, sql_limit(limit))).await
    }

    async fn index_became_due(&self) {
        self.shared.index_became_due.notified().await;
    }

    async fn runs_with_due_watches(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "",
            "WHERE r.key IN (SELECT DISTINCT run FROM watches INDEXED BY watches_due
                             WHERE is_due AND run > ? ORDER BY run LIMIT ?) ORDER BY r.key"
        );
        self.list_runs(sql, (after, sql_limit(limit))).await
    }

    async fn watches(&self, tenant: &Tenant, run: i64) -> Result<Vec<WatchRow>> {
        let sql = "SELECT w.digest, i.id, missed,
                          CASE WHEN max(w.mark, i.gap_mark) < i.gap_end THEN i.gap_mark WHEN i.is_due THEN i.mark END,
                          (SELECT max(max(floor), (SELECT ifnull(max(position), 0) FROM log)) FROM tenants WHERE key = ?2),
                          e.position, e.salt, e.bytes
                   FROM watches w CROSS JOIN event_indexes i ON i.id = w.event_index
                   LEFT JOIN indexed_events e ON e.event_index = i.id AND e.digest = w.digest AND e.position = (
                       SELECT min(position) FROM indexed_events
                       WHERE event_index = i.id AND digest = w.digest AND position > w.mark)
                   WHERE w.run = ?1 AND w.tenant = ?2 ORDER BY w.digest";
        self.connections.all(sql, (run, tenant.key.0)).await
    }

    async fn next_match(
        &self,
        index: Digest,
        digest: Digest,
        after: Position,
    ) -> Result<Option<IndexedEvent>> {
        let sql = "SELECT position, salt, bytes FROM indexed_events
                   WHERE event_index = ? AND digest = ? AND position > ? ORDER BY position LIMIT 1";
        self.connections.first(sql, (index, digest, after.0)).await
    }

    async fn indexed_entry(&self, tenant: &Tenant, position: Position) -> Result<Option<Entry>> {
        let (sql, values) = (
            log::select_entries!("WHERE position = ? AND +l.tenant = ?"),
            [position.0, tenant.key.0],
        );
        let read = move |db: &Database| {
            db.prepare_cached(sql)?.query_and_then(values, log::entry_from)?.next().transpose()
        };
        self.connections.read(read).await
    }
}

pub(super) fn write(
    Context { db, tenant, .. }: Context,
    run: i64,
    writes: WatchWrites,
) -> Result<()> {
    for digest in writes.removed {
        db.execute("DELETE FROM watches WHERE run = ? AND digest = ?", (run, digest))?;
    }
    for watch in writes.put {
        let (index, after) = (watch.index_id(&tenant.name), watch.after.0);
        db.execute(
            "INSERT INTO event_indexes VALUES (?1, ?2, ?3, ?4, ?5, ?5, true, ?5, 0, 0)
             ON CONFLICT DO UPDATE SET start = ?5, gap_mark = ?5, is_due = true,
                 gap_end = CASE WHEN gap_mark < gap_end THEN gap_end ELSE start END
             WHERE ?5 < start",
            (index, tenant.key.0, &watch.source, &watch.selector, after),
        )?;
        // A watch that only moves on has missed nothing, since its matches outlast their events.
        let missed: Option<i64> = db.first(
            "SELECT pruned_position FROM entities WHERE tenant = ?5 AND name = ?1 AND pruned_position > ?2 AND NOT EXISTS (
                 SELECT 1 FROM watches WHERE run = ?3 AND digest = ?4 AND mark <= ?2 AND ifnull(missed, 0) <= ?2)",
            (&watch.source, after, run, watch.digest, tenant.key.0),
        )?;
        db.execute(
            "REPLACE INTO watches VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6 IS NOT NULL OR EXISTS (
                 SELECT 1 FROM indexed_events WHERE event_index = ?4 AND digest = ?2 AND position > ?5))",
            (run, watch.digest, tenant.key.0, index, after, missed),
        )?;
    }
    Ok(())
}

pub(super) fn advance(Context { db, tenant, .. }: Context, advance: IndexAdvance) -> Applied {
    let IndexAdvance { index, from, to, events } = advance;
    let sql = "SELECT 1 FROM event_indexes WHERE id = ?1 AND tenant = ?2
               AND (mark = ?3 OR gap_mark = ?3 AND gap_mark < gap_end)";
    if !db.exists(sql, (index, tenant.key.0, from.0))? {
        return Err(Conflict::Stale.into());
    }
    let mut room = WATCHES_PER_ADVANCE;
    for (digest, IndexedEvent { id, bytes }) in events {
        let sql = "INSERT INTO indexed_events VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        db.execute(sql, (index, digest, id.position.0, id.salt, bytes, tenant.key.0))?;
        let sql = "UPDATE watches SET is_due = true WHERE digest = ?2 AND run IN (
                       SELECT run FROM watches INDEXED BY watches_idle
                       WHERE NOT is_due AND event_index = ?1 AND digest = ?2 AND mark < ?3 LIMIT ?4)";
        room -= db.execute(sql, (index, digest, id.position.0, sql_limit(room)))?;
        if room == 0 {
            return Ok(());
        }
    }
    let sql = "UPDATE event_indexes SET mark = iif(mark = ?2, ?3, mark), gap_mark = iif(mark = ?2, gap_mark, ?3)
               WHERE id = ?1";
    db.execute(sql, (index, from.0, to.0))?;
    let sql = "UPDATE event_indexes AS i SET is_due = gap_mark < gap_end OR EXISTS (
                   SELECT 1 FROM log WHERE position > i.mark
                   AND source = (SELECT key FROM entities WHERE tenant = i.tenant AND name = i.source)
               ) WHERE id = ?";
    Ok(db.execute(sql, [index]).map(drop)?)
}

/// Marks as due the indexes on the batch's published events, and returns whether there were any.
pub(super) fn mark_due(batch: &Batch) -> Result<bool> {
    let published = batch.appended.iter().filter(|appended| appended.entry.run.is_none());
    let sources = BTreeSet::from_iter(published.map(|appended| appended.entry.source.key.0));
    let sql = "UPDATE event_indexes INDEXED BY event_indexes_idle SET is_due = true
               WHERE (source, tenant) = (SELECT name, tenant FROM entities WHERE key = ?) AND NOT is_due";
    sources
        .into_iter()
        .try_fold(false, |any, source| Ok(batch.db.execute(sql, [source])? > 0 || any))
}

/// The watches' part in pruning the feed. It is stale while an index has yet to read up to there.
pub(super) fn prune(Context { db, tenant, .. }: Context, through: Position) -> Applied {
    let range = [tenant.key.0, through.0];
    let sql = "SELECT 1 FROM event_indexes i INDEXED BY event_indexes_due
               WHERE is_due AND tenant = ?1 AND EXISTS (
                   SELECT 1 FROM log WHERE position > iif(gap_mark < gap_end, gap_mark, i.mark) AND position <= ?2
                   AND source = (SELECT key FROM entities WHERE tenant = ?1 AND name = i.source))";
    if db.exists(sql, range)? {
        return Err(Conflict::Stale.into());
    }
    db.execute(
        "DELETE FROM indexed_events WHERE tenant = ? AND position <= ?
         AND digest NOT IN (SELECT digest FROM watches INDEXED BY watches_due WHERE is_due)",
        range,
    )?;
    db.execute(
        "DELETE FROM event_indexes AS i WHERE tenant = ? AND kept_to <= ?
         AND NOT EXISTS (SELECT 1 FROM watches INDEXED BY watches_idle WHERE NOT is_due AND event_index = i.id)
         AND id NOT IN (SELECT event_index FROM watches INDEXED BY watches_due WHERE is_due)",
        range,
    )?;
    let sql = "UPDATE event_indexes SET kept_to = ? WHERE tenant = ? AND kept_to <= ?";
    Ok(db.execute(sql, [log::tenant_head(db, tenant.key)?.0, tenant.key.0, through.0]).map(drop)?)
}
