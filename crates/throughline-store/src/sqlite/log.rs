//! The `log` table.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::{Connection, Row, params};
use throughline_protocol::{EventId, Position, Timestamp};

use super::apply::{Batch, Context};
use super::catalog::entity_at;
use super::compression::{compress, text_of};
use super::{SqliteStore, retention, sql_limit};
use crate::{
    Appended, Audience, Entity, EntityKey, Entry, LogStore, PAGE_BYTES, Page, Records, Result,
    RunOffset, Stream, Tenant, TenantKey,
};

macro_rules! select_entries {
    ($rest:literal) => {
        concat!(
            "SELECT position, salt, time, e.key, e.name, source_seq, run, sequence, events, lines,
                    audience_tenant, audience_name, addressee, text_bytes, compressed
             FROM log l CROSS JOIN entities e ON e.key = source ",
            $rest
        )
    };
}

pub(super) use select_entries;

macro_rules! select_positions {
    ($condition:literal) => {
        concat!(
            "SELECT position FROM log WHERE ",
            $condition,
            " AND position > ? ORDER BY position"
        )
    };
}

#[async_trait]
impl LogStore for SqliteStore {
    async fn read(
        &self,
        tenant: &Tenant,
        streams: &[Stream],
        after: Position,
        limit: usize,
    ) -> Result<Page> {
        let (tenant, streams) = (tenant.key, streams.to_vec());
        self.connections.read(move |db| page(db, tenant, &streams, after, limit)).await
    }

    async fn positions_before(
        &self,
        tenant: &Tenant,
        stream: Stream,
        before: Position,
        limit: usize,
    ) -> Result<Vec<Position>> {
        let tenant = tenant.key;
        self.connections.read(move |db| positions_before(db, tenant, stream, before, limit)).await
    }

    async fn head(&self, tenant: &Tenant) -> Result<Position> {
        let tenant = tenant.key;
        self.connections.read(move |db| tenant_head(db, tenant)).await
    }

    async fn next_seq(&self, _: &Tenant, source: EntityKey) -> Result<i64> {
        self.connections.read(move |db| next_seq(db, source)).await
    }

    async fn chat(
        &self,
        tenant: &Tenant,
        source: EntityKey,
        before: Position,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let sql = select_entries!(
            "WHERE chat AND source = ? AND position < ? AND l.tenant = ? ORDER BY position DESC LIMIT ?"
        );
        let values = [source.0, before.0, tenant.key.0, sql_limit(limit)];
        self.connections.all(sql, values, entry_from).await
    }
}

/// Merges the streams in their indexes, and then reads only the rows that the page holds.
fn page(
    db: &Connection,
    tenant: TenantKey,
    streams: &[Stream],
    after: Position,
    limit: usize,
) -> rusqlite::Result<Page> {
    const OF_RUNS: &str = select_positions!("tenant = ? AND run IS NOT NULL");
    const PUBLISHED: &str = select_positions!("tenant = ? AND run IS NULL");
    let (mut positions, mut pruned) = (Vec::<i64>::new(), None);
    for stream in streams {
        let (queries, key): (&[_], _) = match *stream {
            Stream::Tenant => (&[OF_RUNS, PUBLISHED], tenant.0),
            Stream::Published => (&[PUBLISHED], tenant.0),
            Stream::Source(source) => (&[select_positions!("source = ?")], source.0),
            Stream::Run(run) => (&[select_positions!("run = ?")], run),
        };
        let (floor, newest_pruned) = retention::floor_of(db, tenant, *stream)?;
        pruned = pruned.max(newest_pruned);
        for sql in queries {
            let mut select = db.prepare_cached(sql)?;
            let found = select.query_map([key, after.max(floor).0], |row| row.get(0))?;
            for position in found.take(limit.saturating_add(1)) {
                positions.push(position?);
            }
        }
    }
    positions.sort_unstable();
    positions.dedup();

    // One query for each range of consecutive positions, since stepping costs far less than
    // seeking.
    let mut select = db.prepare_cached(select_entries!(
        "WHERE position BETWEEN ? AND ? AND +l.tenant = ? ORDER BY position"
    ))?;
    let (mut page, mut bytes) = (Page { pruned, ..Page::default() }, 0);
    for range in positions.chunk_by(|one, next| one + 1 == *next) {
        let mut rows = select.query([range[0], range[range.len() - 1], tenant.0])?;
        for _ in range {
            // Checked before `next`, which reads the row's text.
            if page.entries.len() >= limit || bytes >= PAGE_BYTES {
                return Ok(Page { more: true, ..page });
            }
            let Some(row) = rows.next()? else { break };
            let entry = entry_from(row)?;
            bytes += entry.records.bytes();
            page.entries.push(entry);
        }
    }
    Ok(page)
}

fn positions_before(
    db: &Connection,
    tenant: TenantKey,
    stream: Stream,
    before: Position,
    limit: usize,
) -> rusqlite::Result<Vec<Position>> {
    let (conditions, key): (&[_], _) = match stream {
        Stream::Tenant => (&["tenant = ?1 AND run IS NOT NULL", "tenant = ?1 AND run IS NULL"], 0),
        Stream::Published => (&["tenant = ?1 AND run IS NULL"], 0),
        Stream::Source(source) => (&["source = ?2 AND +tenant = ?1"], source.0),
        Stream::Run(run) => (&["run = ?2 AND +tenant = ?1"], run),
    };
    let mut positions = Vec::new();
    for condition in conditions {
        let mut select = db.prepare_cached(&format!(
            "SELECT position FROM log WHERE {condition} AND position < ?3 ORDER BY position DESC LIMIT ?4"
        ))?;
        let values = [tenant.0, key, before.0, sql_limit(limit)];
        for position in select.query_map(values, |row| row.get(0).map(Position))? {
            positions.push(position?);
        }
    }
    positions.sort_unstable_by(|one, other| other.cmp(one));
    positions.truncate(limit);
    Ok(positions)
}

pub(super) fn entry_from(row: &Row) -> rusqlite::Result<Entry> {
    let run = row.get::<_, Option<i64>>(6)?.zip(row.get(7)?);
    let audience = match row.get::<_, Option<i64>>(10)? {
        Some(tenant) => Some(Box::new(Audience {
            tenant: TenantKey(tenant),
            name: row.get(11)?,
            addressee: row.get(12)?,
        })),
        None => None,
    };
    let text = text_of([row.get_ref(9)?, row.get_ref(13)?, row.get_ref(14)?])?;
    Ok(Entry {
        audience,
        position: Position(row.get(0)?),
        salt: row.get(1)?,
        time: Timestamp::from_millis(row.get(2)?),
        source: entity_at(row, 3)?,
        source_seq: row.get(5)?,
        run: run.map(|(key, sequence)| RunOffset { key, sequence }),
        records: Records { events: row.get(8)?, text: text.into() },
    })
}

pub(super) fn tenant_head(db: &Connection, tenant: TenantKey) -> rusqlite::Result<Position> {
    let sql = "SELECT max(floor,
                   (SELECT ifnull(max(position), 0) FROM log WHERE tenant = ?1 AND run IS NOT NULL),
                   (SELECT ifnull(max(position), 0) FROM log WHERE tenant = ?1 AND run IS NULL))
               FROM tenants WHERE key = ?1";
    db.prepare_cached(sql)?.query_row([tenant.0], |row| row.get(0).map(Position))
}

/// The writer's cache of where the log ends, for all tenants, for each tenant and for each source.
/// These follow from the newest rows, so they are not stored.
#[derive(Default)]
pub(super) struct Heads {
    last: Option<Position>,
    tenants: BTreeMap<TenantKey, Position>,
    next_seqs: BTreeMap<EntityKey, i64>,
}

/// At this many sources the writer drops them all, and reads each again when it is next used.
const MAX_CACHED_SOURCES: usize = 100_000;

pub(super) struct NewEntry {
    pub salt: i64,
    pub source: Entity,
    pub run: Option<RunOffset>,
    pub audience: Option<Box<Audience>>,
    pub chat: bool,
    pub records: Records,
}

pub(super) fn append(
    batch: &mut Batch,
    context: Context,
    new: NewEntry,
) -> rusqlite::Result<EventId> {
    let NewEntry { salt, source, run, audience, chat, records } = new;
    let (db, heads, tenant, time) =
        (batch.connection, &mut *batch.heads, context.tenant.key, context.time);
    let last = match heads.last {
        Some(last) => last,
        None => last_position(db)?,
    };
    let position =
        Position(last.max(Position::floor_at(time)).0 + i64::from(records.events.max(1)));
    heads.last = Some(position);

    let head = get_or_read(heads.tenants.entry(tenant), || tenant_head(db, tenant))?;
    let follows = std::mem::replace(head, position);
    if heads.next_seqs.len() >= MAX_CACHED_SOURCES {
        heads.next_seqs.clear();
    }
    let next_seq = get_or_read(heads.next_seqs.entry(source.key), || next_seq(db, source.key))?;
    let source_seq = std::mem::replace(next_seq, *next_seq + i64::from(records.events));

    let block = compress(&records.text);
    db.prepare_cached("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .execute(params![
        position.0,
        salt,
        time.millis(),
        tenant.0,
        source.key.0,
        source_seq,
        run.map(|run| run.key),
        run.map(|run| run.sequence),
        records.events,
        chat,
        audience.as_ref().map(|audience| audience.tenant.0),
        audience.as_ref().map(|audience| &audience.name),
        audience.as_ref().and_then(|audience| audience.addressee),
        if block.is_some() { "" } else { &records.text },
        block.as_ref().map(|_| records.bytes() as i64),
        block,
    ])?;
    let entry =
        Arc::new(Entry { position, salt, time, source, source_seq, run, audience, records });
    batch.appended.push(Appended { tenant, follows, entry });
    Ok(EventId { position, salt })
}

pub(super) fn get_or_read<K: Ord, V>(
    slot: Slot<'_, K, V>,
    read: impl FnOnce() -> rusqlite::Result<V>,
) -> rusqlite::Result<&mut V> {
    Ok(match slot {
        Slot::Occupied(known) => known.into_mut(),
        Slot::Vacant(unknown) => unknown.insert(read()?),
    })
}

fn last_position(db: &Connection) -> rusqlite::Result<Position> {
    let sql = "SELECT max(max(floor), (SELECT ifnull(max(position), 0) FROM log)) FROM tenants";
    db.query_row(sql, [], |row| row.get(0).map(Position))
}

fn next_seq(db: &Connection, source: EntityKey) -> rusqlite::Result<i64> {
    db.prepare_cached(
        "SELECT max(pruned_events, ifnull(
             (SELECT source_seq + events FROM log WHERE source = ?1 ORDER BY position DESC LIMIT 1), 0))
         FROM entities WHERE key = ?1",
    )?
    .query_row([source.0], |row| row.get(0))
}

/// The id in two columns from `column`, unless they are null.
pub(super) fn event_id_at(row: &Row, column: usize) -> rusqlite::Result<Option<EventId>> {
    let parts = row.get::<_, Option<i64>>(column)?.zip(row.get(column + 1)?);
    Ok(parts.map(|(position, salt)| EventId { position: Position(position), salt }))
}
