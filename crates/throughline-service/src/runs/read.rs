//! Reading runs: snapshots, the list, and the smaller views of one run.

use http::StatusCode;
use throughline_engine::run::Run;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::forks::{Ancestry, GetRunAncestry, ParentRun};
use throughline_protocol::api::runs::*;
use throughline_protocol::{ApiError, RunStatus};
use throughline_runtime::SnapshotText;
use throughline_store::{RunFilter, RunRow};

use super::no_such_run;
use crate::params::{page_size, parse_param};
use crate::{Caller, Reply, Service};

pub(crate) const MAX_PAGE_SIZE: usize = 100;

/// A page ends early once it is larger than this, with a cursor like any other.
const PAGE_BYTES: usize = 4 << 20;

impl Service {
    /// Returns the snapshot and its entity tag.
    pub async fn get_run(
        &self,
        caller: &Caller,
        run: &str,
    ) -> Result<(Reply<RunSnapshot>, String), ApiError> {
        let row = self.authorize_run::<GetRun>(caller, run).await?;
        let SnapshotText { text, etag, .. } =
            self.runtime.snapshot(&row).await?.ok_or_else(no_such_run)?;
        Ok((Reply::raw(StatusCode::OK, text), etag))
    }

    pub async fn list_runs(
        &self,
        caller: &Caller,
        query: &RunQuery,
        page: &PageQuery,
    ) -> Result<Reply<RunPage>, ApiError> {
        caller.authorize::<ListRuns>()?;
        let (tenant, store) = (caller.tenant(), &self.world.store);
        let (cursors, limit) = (self.cursors(tenant, "/runs"), page_size(page, 50, MAX_PAGE_SIZE)?);
        let statuses = format!("one of {}", RunStatus::NAMES.join(", "));
        let status = parse_param("status", query.status.as_deref(), &statuses, RunStatus::parse)?;
        let mut filter = RunFilter { workflow: None, status, before: cursors.position(page)? };
        if let Some(id) = &query.workflow_id {
            let Some(head) = store.workflow(tenant, id).await? else {
                return Ok(page_of(&[], None));
            };
            filter.workflow = Some(head.entity.key);
        }

        // A run can leave the status after its row was read, so filling the page may take more reads.
        let (mut snapshots, mut bytes) = (Vec::new(), 0);
        loop {
            let rows = store.runs(tenant, filter, limit + 1).await?;
            for row in &rows {
                if snapshots.len() == limit || bytes > PAGE_BYTES {
                    return Ok(page_of(&snapshots, filter.before.map(|key| cursors.issue(key))));
                }
                filter.before = Some(row.id.key);
                if let Some(snapshot) = self.runtime.snapshot(row).await?
                    && status.is_none_or(|status| status == snapshot.status)
                {
                    bytes += snapshot.text.len();
                    snapshots.push(snapshot.text);
                }
            }
            if rows.len() <= limit {
                return Ok(page_of(&snapshots, None));
            }
        }
    }

    pub async fn get_compensation(
        &self,
        caller: &Caller,
        run: &str,
    ) -> Result<CompensationReport, ApiError> {
        let row = self.authorize_run::<GetRunCompensation>(caller, run).await?;
        self.read_run(&row, Run::compensation).await
    }

    pub async fn list_loop_results(
        &self,
        caller: &Caller,
        ListResults { run, step }: &ListResults,
        page: &PageQuery,
    ) -> Result<LoopResults, ApiError> {
        let row = self.authorize_run::<ListResults>(caller, run).await?;
        let list = format!("/api/runs/{}/steps/{step}/results", row.id.url_form());
        let (cursors, limit) = (self.cursors(caller.tenant(), &list), page_size(page, 100, 1000)?);
        let from = cursors.position(page)?.unwrap_or(0);
        let page = self.read_run(&row, |run| run.results(step, from, limit)).await??;
        let [results, errors] = ["results", "errors"].map(|name| page.outputs.get(name).cloned());
        let next_cursor = page.next.map(|next| cursors.issue(next));
        Ok(LoopResults { from, results: results.unwrap_or_default(), errors, next_cursor })
    }

    pub async fn get_ancestry(&self, caller: &Caller, run: &str) -> Result<Ancestry, ApiError> {
        let row = self.authorize_run::<GetRunAncestry>(caller, run).await?;
        let host_id = self.world.publisher.did().to_string();
        let parent = self.read_run(&row, |run| run.parent().cloned()).await?.map(|run_id| {
            ParentRun { run_id, host_id: host_id.clone(), cause: "core.subWorkflow" }
        });
        Ok(Ancestry { run_id: row.id, host_id, parent })
    }

    /// Applies `read` to the run's current state. The run may have been erased since `row` was read.
    pub(crate) async fn read_run<T>(
        &self,
        row: &RunRow,
        read: impl FnOnce(&Run) -> T,
    ) -> Result<T, ApiError> {
        self.runtime.read(row, read).await?.ok_or_else(no_such_run)
    }
}

/// Snapshots are already JSON text, so they are joined without being parsed.
fn page_of(snapshots: &[String], next_cursor: Option<String>) -> Reply<RunPage> {
    let next = next_cursor.map(|cursor| format!(r#","nextCursor":"{cursor}""#)).unwrap_or_default();
    Reply::raw(StatusCode::OK, format!(r#"{{"runs":[{}]{next}}}"#, snapshots.join(",")))
}
