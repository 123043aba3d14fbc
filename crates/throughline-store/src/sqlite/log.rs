//! The `log` table.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::Row;
use rusqlite::types::ValueRef;
use throughline_protocol::{EventId, Position};

use super::apply::{Batch, Context};
use super::compression::{compress, decompress};
use super::{Database, SqliteStore, retention, sql_limit};
use crate::rows::decode;
use crate::{
    Appended, Audience, Entity, EntityKey, Entry, LogStore, PAGE_BYTES, Page, Records, Result,
    RunOffset, Stream, Tenant, TenantKey,
};

macro_rules! select_entries {
    ($rest:literal) => {
        concat!(
            "SELECT position, salt, time, e.key, e.name, source_seq, run, sequence,
                    audience_tenant, audience_name, addressee, events, lines, text_bytes, compressed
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

    async fn positions_between(
        &self,
        tenant: &Tenant,
        stream: Stream,
        after: Position,
        through: Position,
        limit: usize,
    ) -> Result<Vec<Position>> {
        let tenant = tenant.key;
        let read = move |db: &_| positions_between(db, tenant, stream, after, through, limit);
        self.connections.read(read).await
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
        let read = move |db: &Database| {
            db.prepare_cached(sql)?.query_and_then(values, entry_from)?.collect()
        };
        self.connections.read(read).await
    }
}

/// Merges the streams in their indexes, and then reads only the rows that the page holds.
fn page(
    db: &Database,
    tenant: TenantKey,
    streams: &[Stream],
    after: Position,
    limit: usize,
) -> Result<Page> {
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

fn positions_between(
    db: &Database,
    tenant: TenantKey,
    stream: Stream,
    after: Position,
    through: Position,
    limit: usize,
) -> Result<Vec<Position>> {
    let (conditions, key): (&[_], _) = match stream {
        Stream::Tenant => (&["tenant = ?1 AND run IS NOT NULL", "tenant = ?1 AND run IS NULL"], 0),
        Stream::Published => (&["tenant = ?1 AND run IS NULL"], 0),
        Stream::Source(source) => (&["source = ?2 AND +tenant = ?1"], source.0),
        Stream::Run(run) => (&["run = ?2 AND +tenant = ?1"], run),
    };
    let after = after.max(retention::floor_of(db, tenant, Stream::Tenant)?.0);
    let (values, mut positions) =
        ([tenant.0, key, after.0, through.0, sql_limit(limit)], Vec::new());
    for condition in conditions {
        let sql = format!(
            "SELECT position FROM log WHERE {condition} AND position > ?3 AND position <= ?4
             ORDER BY position DESC LIMIT ?5"
        );
        positions.extend(db.all::<Position>(&sql, values)?);
    }
    positions.sort_unstable_by(|one, other| other.cmp(one));
    positions.truncate(limit);
    Ok(positions)
}

/// Decodes a row of `select_entries!`.
pub(super) fn entry_from(row: &Row) -> Result<Entry> {
    let mut entry: Entry = decode(row)?;
    if let ValueRef::Blob(block) = row.get_ref(14)? {
        entry.records.text = decompress(block, row.get(13)?)?.into();
    }
    Ok(entry)
}

pub(super) fn tenant_head(db: &Database, tenant: TenantKey) -> Result<Position> {
    let sql = "SELECT max(floor,
                   (SELECT ifnull(max(position), 0) FROM log WHERE tenant = ?1 AND run IS NOT NULL),
                   (SELECT ifnull(max(position), 0) FROM log WHERE tenant = ?1 AND run IS NULL))
               FROM tenants WHERE key = ?1";
    db.one(sql, [tenant.0])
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

pub(super) fn append(batch: &mut Batch, context: Context, new: NewEntry) -> Result<EventId> {
    let NewEntry { salt, source, run, audience, chat, records } = new;
    let (Context { db, time, .. }, tenant, heads) =
        (context, context.tenant.key, &mut *batch.heads);
    let last = heads.last.map_or_else(|| last_position(db), Ok)?;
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
    let values = (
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
    );
    db.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
    let entry =
        Arc::new(Entry { position, salt, time, source, source_seq, run, audience, records });
    batch.appended.push(Appended { tenant, follows, entry });
    Ok(EventId { position, salt })
}

pub(super) fn get_or_read<K: Ord, V>(
    slot: Slot<'_, K, V>,
    read: impl FnOnce() -> Result<V>,
) -> Result<&mut V> {
    Ok(match slot {
        Slot::Occupied(known) => known.into_mut(),
        Slot::Vacant(unknown) => unknown.insert(read()?),
    })
}

fn last_position(db: &Database) -> Result<Position> {
    let sql = "SELECT max(max(floor), (SELECT ifnull(max(position), 0) FROM log)) FROM tenants";
    db.one(sql, [])
}

fn next_seq(db: &Database, source: EntityKey) -> Result<i64> {
    let sql = "SELECT max(pruned_events, ifnull(
                   (SELECT source_seq + events FROM log WHERE source = ?1 ORDER BY position DESC LIMIT 1), 0))
               FROM entities WHERE key = ?1";
    db.one(sql, [source.0])
}
