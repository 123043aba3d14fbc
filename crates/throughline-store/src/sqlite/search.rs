//! The tables `search_blocks` and `search_buckets`.

use async_trait::async_trait;
use throughline_protocol::Position;

use super::apply::{Applied, Context};
use super::log::{entry_from, select_entries};
use super::{Database, SqliteStore, retention, sql_limit};
use crate::{
    Entry, NewSearchBlock, PAGE_BYTES, Result, SearchBlock, SearchStore, Stream, Tenant, TenantKey,
};

#[async_trait]
impl SearchStore for SqliteStore {
    async fn search_blocks(
        &self,
        tenant: &Tenant,
        through: Position,
        limit: usize,
    ) -> Result<Vec<SearchBlock>> {
        let sql = "SELECT after, last, earliest, latest FROM search_blocks
                   WHERE tenant = ? AND after < ? ORDER BY after DESC LIMIT ?";
        self.connections.all(sql, [tenant.key.0, through.0, sql_limit(limit)]).await
    }

    async fn search_buckets(
        &self,
        tenant: &Tenant,
        blocks: &[Position],
        buckets: &[u32],
    ) -> Result<Vec<(Position, Vec<u8>)>> {
        let (tenant, blocks, buckets) = (tenant.key.0, blocks.to_vec(), buckets.to_vec());
        let sql = "SELECT block, postings FROM search_buckets
                   WHERE tenant = ? AND block = ? AND bucket = ?";
        let read = move |db: &Database| {
            let mut found = Vec::new();
            for block in blocks {
                for bucket in &buckets {
                    found.extend(db.first::<(Position, Vec<u8>)>(sql, (tenant, block.0, bucket))?);
                }
            }
            Ok(found)
        };
        self.connections.read(read).await
    }

    async fn entries_at(&self, tenant: &Tenant, positions: &[Position]) -> Result<Vec<Entry>> {
        let (tenant, positions) = (tenant.key, positions.to_vec());
        self.connections.read(move |db| entries_at(db, tenant, &positions)).await
    }
}

fn entries_at(db: &Database, tenant: TenantKey, positions: &[Position]) -> Result<Vec<Entry>> {
    let (floor, _) = retention::floor_of(db, tenant, Stream::Tenant)?;
    let mut select = db.prepare_cached(select_entries!("WHERE position = ? AND +l.tenant = ?"))?;
    let (mut entries, mut bytes) = (Vec::new(), 0);
    for position in positions.iter().filter(|position| **position > floor) {
        if bytes >= PAGE_BYTES {
            break;
        }
        if let Some(row) = select.query([position.0, tenant.0])?.next()? {
            let entry = entry_from(row)?;
            bytes += entry.records.bytes();
            entries.push(entry);
        }
    }
    Ok(entries)
}

pub(super) fn add_block(Context { db, tenant, .. }: Context, new: &NewSearchBlock) -> Applied {
    let (SearchBlock { after, last, earliest, latest }, tenant) = (new.block, tenant.key.0);
    db.execute_or_stale(
        "INSERT INTO search_blocks SELECT ?1, ?2, ?3, ?4, ?5
         WHERE ?3 > (SELECT floor FROM tenants WHERE key = ?1) AND ?2 = ifnull(
             (SELECT last FROM search_blocks WHERE tenant = ?1 ORDER BY after DESC LIMIT 1), ?2)",
        [tenant, after.0, last.0, earliest.millis(), latest.millis()],
    )?;
    for (bucket, postings) in &new.buckets {
        let sql = "INSERT INTO search_buckets VALUES (?, ?, ?, ?)";
        db.execute(sql, (tenant, after.0, bucket, postings))?;
    }
    Ok(())
}

/// Deletes the blocks that end at or below `through`.
pub(super) fn prune(Context { db, tenant, .. }: Context, through: Position) -> Result<()> {
    let sql = "DELETE FROM search_blocks WHERE tenant = ?1 AND after < ?2 AND last <= ?2
               RETURNING after";
    for block in db.all::<i64>(sql, [tenant.key.0, through.0])? {
        let sql = "DELETE FROM search_buckets WHERE tenant = ? AND block = ?";
        db.execute(sql, [tenant.key.0, block])?;
    }
    Ok(())
}
