//! Reading the log.

use async_trait::async_trait;
use throughline_protocol::Position;

use super::PostgresStore;
use super::database::args;
use crate::rows::{decode, decode_unless_null};
use crate::{EntityKey, Entry, LogStore, PAGE_BYTES, Page, Result, Stream, Tenant};

/// The columns of an [`Entry`], from a row named `l`.
macro_rules! entry_columns {
    () => {
        "l.position, l.salt, l.time, l.source,
         (SELECT name FROM throughline.entities WHERE tenant = l.tenant AND key = l.source),
         l.source_seq, l.run, l.sequence, l.audience_tenant, l.audience_name, l.addressee, l.events, l.lines"
    };
}

pub(super) use entry_columns;

#[async_trait]
impl LogStore for PostgresStore {
    async fn read(
        &self,
        tenant: &Tenant,
        streams: &[Stream],
        after: Position,
        limit: usize,
    ) -> Result<Page> {
        let (mut sources, mut runs) = (Vec::new(), Vec::new());
        for stream in streams {
            match stream {
                Stream::Source(source) => sources.push(source.0),
                Stream::Run(run) => runs.push(*run),
                Stream::Tenant | Stream::Published => {}
            }
        }
        let (whole, published) =
            (streams.contains(&Stream::Tenant), streams.contains(&Stream::Published));
        let sql = concat!(
            "SELECT ",
            entry_columns!(),
            " FROM throughline.read_log($1, $2, $3, $4, $5, $6, $7, $8) l"
        );
        let args = args![tenant.key, whole, published, sources, runs, after.0, limit, PAGE_BYTES];
        let rows = self.db.rows(sql, args).await?;

        let Some((marker, rows)) = rows.split_first() else { return Ok(Page::default()) };
        let mut page = Page { pruned: decode(marker)?, ..Page::default() };
        for row in rows {
            // A row of nulls marks a page that was cut short.
            match decode_unless_null(row)? {
                Some(entry) => page.entries.push(entry),
                None => page.more = true,
            }
        }
        Ok(page)
    }

    async fn positions_between(
        &self,
        tenant: &Tenant,
        stream: Stream,
        after: Position,
        through: Position,
        limit: usize,
    ) -> Result<Vec<Position>> {
        let (source, run) = match stream {
            Stream::Tenant | Stream::Published => (None, None),
            Stream::Source(source) => (Some(source.0), None),
            Stream::Run(run) => (None, Some(run)),
        };
        let sql = "SELECT throughline.positions_between($1, $2, $3, $4, $5, $6, $7)";
        let published = stream == Stream::Published;
        self.db.all(sql, args![tenant.key, published, source, run, after.0, through.0, limit]).await
    }

    async fn head(&self, tenant: &Tenant) -> Result<Position> {
        let sql = "SELECT position FROM throughline.heads WHERE tenant = $1";
        self.db.one(sql, args![tenant.key]).await
    }

    async fn next_seq(&self, tenant: &Tenant, source: EntityKey) -> Result<i64> {
        let sql = "SELECT next_seq FROM throughline.entities WHERE tenant = $1 AND key = $2";
        Ok(self.db.first(sql, args![tenant.key, source.0]).await?.unwrap_or_default())
    }

    async fn chat(
        &self,
        tenant: &Tenant,
        source: EntityKey,
        before: Position,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        let sql = concat!(
            "SELECT ",
            entry_columns!(),
            " FROM throughline.log l WHERE chat AND tenant = $1 AND source = $2 AND position < $3 ORDER BY position DESC LIMIT $4"
        );
        self.db.all(sql, args![tenant.key, source.0, before.0, limit]).await
    }
}
