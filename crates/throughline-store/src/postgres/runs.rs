//! Reading runs.

use async_trait::async_trait;
use hipstr::HipStr;
use throughline_protocol::{Position, RunId, RunStatus, Spending, Timestamp};

use super::PostgresStore;
use super::database::{Arg, args};
use crate::rows::{Columns, decode_unless_null};
use crate::{
    CallOwners, Digest, Entry, InheritedPart, LogStart, NodeId, PAGE_BYTES, QueueEntry, Records,
    Result, RunFilter, RunOffset, RunPage, RunRow, RunStore, Tenant,
};

/// The live nodes, the node that last wrote a run, and the run's remote calls with their nodes.
type Nodes = (Vec<i64>, i64, Vec<i64>, Vec<i64>);

/// A row of `read_run_log`: a position, then a time and a source's sequence number unless it is an
/// inherited part, then a sequence number, a count of events and the text.
type LogRow = (Position, (Option<Timestamp>, Option<i64>), u32, (Option<u32>, HipStr<'static>));

/// The columns of a [`RunRow`] and its [`Nodes`], from a row named `r`.
macro_rules! run_columns {
    () => {
        "r.key, r.salt, r.tenant, (SELECT name FROM throughline.tenants WHERE key = r.tenant), r.workflow,
         (SELECT name FROM throughline.entities WHERE tenant = r.tenant AND key = r.workflow),
         r.revision, r.version, r.status, r.next_sequence, r.wake_at, r.calling,
         r.deferred_queue, r.deferred_since, r.deferred_bytes, r.log_bytes, r.ended_at,
         ARRAY(SELECT id FROM throughline.live_nodes), r.node, coalesce(r.call_numbers, '{}'), coalesce(r.call_nodes, '{}')"
    };
}

macro_rules! select_runs {
    ($rest:literal) => {
        concat!("SELECT ", run_columns!(), " FROM throughline.runs r WHERE ", $rest)
    };
    ($routine:literal, $rest:literal) => {
        concat!("SELECT ", run_columns!(), " FROM throughline.", $routine, " r ", $rest)
    };
}

pub(super) use {run_columns, select_runs};

#[async_trait]
impl RunStore for PostgresStore {
    async fn run(&self, tenant: &Tenant, id: &RunId) -> Result<Option<RunRow>> {
        let sql = select_runs!("tenant = $1 AND key = $2 AND salt = $3");
        Ok(self.list_runs(sql, args![tenant.key, id.key, id.salt]).await?.pop())
    }

    async fn run_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from: LogStart,
    ) -> Result<Option<RunPage>> {
        // `OFFSET 0` makes the planner compute the run's columns once, and not for each entry.
        let sql = concat!(
            "SELECT l.position, l.time, l.source_seq, l.sequence, l.events, l.lines, run.* FROM (",
            select_runs!("tenant = $1 AND key = $2 AND salt = $3 OFFSET 0"),
            ") run LEFT JOIN throughline.read_run_log($1, $2, $4, $5, $6) l ON true"
        );
        let (after, events) = from.bounds();
        let args = args![tenant.key, id.key, id.salt, after.0, events, PAGE_BYTES];
        let rows = self.db.rows(sql, args).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let row = self.with_owners(Columns::starting_at(first, 6).next()?);
        let mut page = RunPage { row, entries: Vec::new(), more: false };
        for row in &rows {
            match decode_unless_null(row)? {
                Some(row) => add_entries(&mut page, row, from),
                // A row of nulls marks a page that was cut short, unless it is the only row: then
                // the page is empty.
                None => page.more = rows.len() > 1,
            }
        }
        page.entries.sort_by_key(|entry| entry.position);
        Ok(Some(page))
    }

    async fn run_summary(&self, tenant: &Tenant, id: &RunId) -> Result<Option<String>> {
        let sql = "SELECT summary FROM throughline.run_summaries WHERE tenant = $1 AND run = $2
                   AND $3 = (SELECT salt FROM throughline.runs WHERE tenant = $1 AND key = $2)";
        self.db.first(sql, args![tenant.key, id.key, id.salt]).await
    }

    async fn forks_mentioning(&self, run: &RunRow) -> Result<Vec<RunId>> {
        // `OFFSET 0` keeps each search to the texts of one fork.
        let sql = "SELECT r.key, r.salt FROM throughline.runs r
                   WHERE r.tenant = $1 AND r.workflow = $2
                     AND r.key = ANY (ARRAY(SELECT DISTINCT run FROM throughline.inherited_parts WHERE tenant = $1))
                     AND (EXISTS (SELECT FROM throughline.log l WHERE l.tenant = $1 AND l.run = r.key
                                  AND position($3::bytea IN l.lines) > 0 OFFSET 0)
                       OR EXISTS (SELECT FROM throughline.inherited_parts i WHERE i.tenant = $1 AND i.run = r.key
                                  AND position($3::bytea IN i.lines) > 0 OFFSET 0))
                   ORDER BY r.key";
        let name = run.id.to_string();
        let ids =
            self.db.all(sql, args![run.tenant.key, run.workflow.key.0, name.as_bytes()]).await?;
        Ok(ids.into_iter().map(|(key, salt)| run.tenant.run_id(key, salt)).collect())
    }

    async fn runs(&self, tenant: &Tenant, filter: RunFilter, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "tenant = $1 AND ($2 IS NULL OR workflow = $2) AND ($3 IS NULL OR status = $3) AND key < $4 ORDER BY key DESC LIMIT $5"
        );
        let (workflow, status) =
            (filter.workflow.map(|workflow| workflow.0), filter.status.map(RunStatus::as_str));
        let before = filter.before.unwrap_or(i64::MAX);
        self.list_runs(sql, args![tenant.key, workflow, status, before, limit]).await
    }

    async fn waiting_runs(
        &self,
        tenant: &Tenant,
        before: i64,
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        // Each status gives its own page from the index, so the cost does not grow with the backlog.
        let sql = concat!(
            "SELECT ",
            run_columns!(),
            " FROM unnest('{waiting-approval, waiting-input, waiting-external}'::text[]) s, LATERAL (
                 SELECT * FROM throughline.runs
                 WHERE tenant = $1 AND (status, key) < (s, $2) AND status >= s AND status <> 'completed'
                 ORDER BY status DESC, key DESC LIMIT $3
             ) r ORDER BY key DESC LIMIT $3"
        );
        self.list_runs(sql, args![tenant.key, before, limit]).await
    }

    async fn is_scope_busy(&self, tenant: &Tenant, scope: Digest) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT FROM throughline.runs WHERE tenant = $1 AND scope = $2 AND ended_at IS NULL)";
        self.db.one(sql, args![tenant.key, &scope[..]]).await
    }

    async fn runs_tagged(
        &self,
        tenant: &Tenant,
        tag: Digest,
        before: i64,
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        let sql = select_runs!(
            "tenant = $1 AND key = ANY (ARRAY(SELECT run FROM throughline.run_tags
                                              WHERE tenant = $1 AND (tag, run) < ($2, $3) AND tag >= $2
                                              ORDER BY tag DESC, run DESC LIMIT $4))
             ORDER BY key + 0 DESC"
        );
        self.list_runs(sql, args![tenant.key, &tag[..], before, limit]).await
    }

    async fn spent(&self, tenant: &Tenant, account: i64) -> Result<Spending> {
        let sql = "SELECT tokens, retries, steps FROM throughline.accounts WHERE tenant = $1 AND key = $2";

        Ok(self.db.first(sql, args![tenant.key, account]).await?.unwrap_or_default())
    }

    async fn contended_queue_entries(&self) -> Result<Vec<QueueEntry>> {
        let sql =
            "SELECT run, (SELECT salt FROM throughline.runs WHERE tenant = q.tenant AND key = run),
                          q.tenant, (SELECT name FROM throughline.tenants WHERE key = q.tenant),
                          workflow, lane, total IS NOT NULL, stage, awaited_by
                   FROM throughline.contended_queue_entries() q ORDER BY q.tenant, q.key";
        self.db.all(sql, &[]).await
    }

    async fn timers(&self, after: (Timestamp, i64), limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!("timers($1, $2, $3)", "ORDER BY wake_at, key");
        self.list_runs(sql, args![after.0, after.1, limit]).await
    }

    async fn deferred_runs(
        &self,
        tenant: &Tenant,
        queue: i64,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<RunRow>> {
        let sql =
            select_runs!("deferred_runs($1, $2, $3, $4, $5, $6)", "ORDER BY deferred_since, key");
        let args = args![self.db.id, tenant.key, queue, after.0, after.1, limit];
        self.list_runs(sql, args).await
    }

    async fn abandoned_runs(&self, after: i64, limit: usize) -> Result<Vec<RunRow>> {
        let sql = select_runs!("abandoned_runs($1, $2, $3)", "ORDER BY key LIMIT $3");
        self.list_runs(sql, args![self.db.id, after, limit]).await
    }
}

fn add_entries(RunPage { row, entries, .. }: &mut RunPage, stored: LogRow, from: LogStart) {
    let (position, (time, source_seq), sequence, (events, text)) = stored;
    match (time, source_seq, events) {
        (Some(time), Some(source_seq), Some(events)) => entries.push(Entry {
            position,
            salt: row.id.salt,
            time,
            source: row.workflow.clone(),
            source_seq,
            run: Some(RunOffset { key: row.id.key, sequence }),
            audience: None,
            records: Records { text, events },
        }),
        _ => entries
            .extend(InheritedPart { position, next_sequence: sequence, text }.entries(row, from)),
    }
}

impl PostgresStore {
    pub(super) async fn list_runs(&self, sql: &str, args: &[Arg]) -> Result<Vec<RunRow>> {
        Ok(self.db.all(sql, args).await?.into_iter().map(|run| self.with_owners(run)).collect())
    }

    fn with_owners(&self, (row, (live, writer, calls, callers)): (RunRow, Nodes)) -> RunRow {
        let me = self.db.id.0;
        let peer = |node| (node != me && live.contains(&node)).then_some(NodeId(node));
        let is_gone = |node: &i64| *node != me && !live.contains(node);
        let orphaned = is_gone(&writer) || callers.iter().any(is_gone);
        let calls =
            calls.iter().zip(callers).map(|(call, node)| (call.cast_unsigned(), peer(node)));
        let call_owners = CallOwners { writer: peer(writer), calls: calls.collect() };
        RunRow { orphaned, call_owners, ..row }
    }
}
