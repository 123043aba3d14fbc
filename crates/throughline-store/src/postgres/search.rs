//! The tables `search_blocks` and `search_buckets`.
//!
//! A list of keys is joined with `LATERAL` and `OFFSET 0`, which has each looked up by its primary
//! key, whatever the planner's statistics say.

use async_trait::async_trait;
use throughline_protocol::Position;

use super::PostgresStore;
use super::database::args;
use super::log::entry_columns;
use super::statement::{Context, Statement};
use crate::{
    Conflict, Entry, NewSearchBlock, PAGE_BYTES, Result, SearchBlock, SearchStore, Tenant,
};

#[async_trait]
impl SearchStore for PostgresStore {
    async fn search_blocks(
        &self,
        tenant: &Tenant,
        through: Position,
        limit: usize,
    ) -> Result<Vec<SearchBlock>> {
        let sql = "SELECT after, last, earliest, latest FROM throughline.search_blocks
                   WHERE tenant = $1 AND after < $2 ORDER BY after DESC LIMIT $3";
        self.db.all(sql, args![tenant.key, through.0, limit]).await
    }

    async fn search_buckets(
        &self,
        tenant: &Tenant,
        blocks: &[Position],
        buckets: &[u32],
    ) -> Result<Vec<(Position, Vec<u8>)>> {
        let sql = "SELECT b.* FROM unnest($2) wanted_block, unnest($3) wanted_bucket, LATERAL (
                       SELECT block, postings FROM throughline.search_buckets
                       WHERE tenant = $1 AND block = wanted_block AND bucket = wanted_bucket OFFSET 0
                   ) b";
        let buckets = Vec::from_iter(buckets.iter().copied().map(i64::from));
        self.db.all(sql, args![tenant.key, numbers(blocks), buckets]).await
    }

    async fn entries_at(&self, tenant: &Tenant, positions: &[Position]) -> Result<Vec<Entry>> {
        let sql = concat!(
            "SELECT ",
            entry_columns!(),
            " FROM (
                 SELECT found.*, place,
                        sum(octet_length(lines)) OVER (ORDER BY place) - octet_length(lines) AS bytes_before
                 FROM unnest($2) WITH ORDINALITY wanted (at, place),
                      LATERAL (SELECT * FROM throughline.log WHERE tenant = $1 AND position = at OFFSET 0) found
                 WHERE at > (SELECT floor FROM throughline.heads WHERE tenant = $1)
             ) l WHERE bytes_before < $3 ORDER BY place"
        );
        self.db.all(sql, args![tenant.key, numbers(positions), PAGE_BYTES]).await
    }
}

fn numbers(positions: &[Position]) -> Vec<i64> {
    positions.iter().map(|position| position.0).collect()
}

pub(super) fn add_block(Context { tenant, .. }: Context, new: &NewSearchBlock) -> Vec<Statement> {
    let SearchBlock { after, last, earliest, latest } = new.block;
    let sql = "INSERT INTO search_blocks SELECT $1, $2, $3, $4, $5
               WHERE $3 > (SELECT floor FROM heads WHERE tenant = $1) AND $2 = coalesce(
                   (SELECT last FROM search_blocks WHERE tenant = $1 ORDER BY after DESC LIMIT 1), $2)";
    let block = Statement::new(sql, args![tenant, after.0, last.0, earliest, latest]);
    let buckets = new.buckets.iter().map(|(bucket, postings)| {
        let sql = "INSERT INTO search_buckets VALUES ($1, $2, $3, $4)";
        Statement::new(sql, args![tenant, after.0, *bucket, &postings[..]])
    });
    [block.or_conflict(Conflict::Stale)].into_iter().chain(buckets).collect()
}
