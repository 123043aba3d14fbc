//! Reads watches and the indexes of events, and encodes the writes of `routines/watches.sql`.

use async_trait::async_trait;
use serde_json::{Value, json};
use throughline_protocol::Position;

use super::PostgresStore;
use super::changes::bytea;
use super::database::args;
use super::log::entry_columns;
use super::runs::{run_columns, select_runs};
use crate::{
    Digest, Entry, EventIndex, IndexAdvance, IndexedEvent, Result, RunRow, Tenant,
    WATCHES_PER_ADVANCE, Watch, WatchRow, WatchStore, WatchWrites,
};

#[async_trait]
impl WatchStore for PostgresStore {
    async fn due_indexes(&self, after: Digest, limit: usize) -> Result<Vec<EventIndex>> {
        let sql = "SELECT id, tenant, (SELECT name FROM throughline.tenants WHERE key = i.tenant),
                          (SELECT key FROM throughline.entities WHERE tenant = i.tenant AND name = i.source),
                          selector, mark, CASE WHEN gap_mark < gap_end THEN gap_mark END
                   FROM throughline.event_indexes i WHERE is_due AND id > $1 ORDER BY id LIMIT $2";
        self.db.all(sql, args![&after[..], limit]).await
    }

    async fn index_became_due(&self) {
        self.shared.index_became_due.notified().await;
    }

    async fn runs_with_due_watches(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!("runs_with_due_watches($1, $2)", "ORDER BY key");
        self.list_runs(sql, args![after, limit]).await
    }

    async fn watches(&self, tenant: &Tenant, run: i64) -> Result<Vec<WatchRow>> {
        self.db.all("SELECT * FROM throughline.watches_of($1, $2)", args![tenant.key, run]).await
    }

    async fn next_match(
        &self,
        index: Digest,
        digest: Digest,
        after: Position,
    ) -> Result<Option<IndexedEvent>> {
        let sql = "SELECT position, salt, bytes FROM throughline.next_match($1, $2, $3)";
        self.db.first(sql, args![&index[..], &digest[..], after.0]).await
    }

    async fn indexed_entry(&self, tenant: &Tenant, position: Position) -> Result<Option<Entry>> {
        let sql = concat!(
            "SELECT ",
            entry_columns!(),
            " FROM throughline.log l WHERE tenant = $1 AND position = $2"
        );
        self.db.first(sql, args![tenant.key, position.0]).await
    }
}

pub(super) fn encode_writes(tenant: &str, WatchWrites { put, removed }: &WatchWrites) -> Value {
    let encode = |watch: &Watch| {
        json!({
            "digest": bytea(watch.digest), "event_index": bytea(watch.index_id(tenant)), "mark": watch.after,
            "source": watch.source, "selector": bytea(&watch.selector),
        })
    };
    json!({"put": Value::from_iter(put.iter().map(encode)), "removed": Value::from_iter(removed.iter().map(bytea))})
}

pub(super) fn encode_advance(IndexAdvance { index, from, to, events }: &IndexAdvance) -> Value {
    let encode = |(digest, IndexedEvent { id, bytes }): &(Digest, IndexedEvent)| json!({"digest": bytea(digest), "position": id.position, "salt": id.salt, "bytes": bytes});
    json!({
        "kind": "advance_index", "index": bytea(index), "from": from, "to": to,
        "max_watches": WATCHES_PER_ADVANCE, "events": Value::from_iter(events.iter().map(encode)),
    })
}
