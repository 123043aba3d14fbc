//! Searching runs by tag, workflow and status. A search folds no log, and scans a bounded number of
//! index rows.

use serde::Deserialize;
use throughline_json as json;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::runs::{ListRuns, RunEnding};
use throughline_protocol::{ApiError, Failure, Position, RunId, RunStatus, Timestamp};
use throughline_store::{
    EntityKey, Entry, LogStart, RunFilter, RunRow, Stream, Tenant, tag_digest,
};

use super::MAX_PAGE_SIZE;
use crate::params::page_size;
use crate::{Caller, Service};

/// The size of each scan after the first two, which take one page each.
const LONG_SCAN: usize = 500;

pub struct RunSearch<'a> {
    pub tag: Option<&'a str>,
    pub workflow: Option<&'a str>,
    pub status: Option<RunStatus>,
}

/// What a run's row says of it.
pub struct RunOverview {
    pub id: RunId,
    pub workflow: String,
    pub status: RunStatus,
    pub ended_at: Option<Timestamp>,
}

pub struct FoundRun {
    pub overview: RunOverview,
    pub tags: Vec<String>,
    /// Why the run failed, if it did.
    pub error: Option<Failure>,
}

impl From<&RunRow> for RunOverview {
    fn from(row: &RunRow) -> Self {
        let (workflow, status) = (row.workflow.name.to_string(), row.progress.status);
        Self { id: row.id.clone(), workflow, status, ended_at: row.ended_at }
    }
}

impl Service {
    pub async fn get_run_overview(
        &self,
        caller: &Caller,
        run: &str,
    ) -> Result<RunOverview, ApiError> {
        Ok(RunOverview::from(&self.authorize_run::<ListRuns>(caller, run).await?))
    }

    /// Returns a page of runs, newest first, and the next page's cursor. A search that reaches its
    /// scan limit gives a cursor even if its page is short or empty.
    pub async fn search_runs(
        &self,
        caller: &Caller,
        search: RunSearch<'_>,
        page: &PageQuery,
    ) -> Result<(Vec<FoundRun>, Option<String>), ApiError> {
        caller.authorize::<ListRuns>()?;
        let (tenant, limit) = (caller.tenant(), page_size(page, 50, MAX_PAGE_SIZE)?);
        let cursors = self.cursors(tenant, "/console/runs");
        let before = cursors.position(page)?;
        let mut filter = RunFilter { workflow: None, status: search.status, before };
        if let Some(id) = search.workflow {
            let Some(head) = self.world.store.workflow(tenant, id).await? else {
                return Ok((Vec::new(), None));
            };
            filter.workflow = Some(head.entity.key);
        }
        let (rows, next) = self.scan_runs(tenant, search.tag, filter, limit).await?;
        let mut found = Vec::new();
        for row in &rows {
            let (tags, error) = (self.tags_of(row).await?, self.error_of(row).await?);
            found.push(FoundRun { overview: row.into(), tags, error });
        }
        Ok((found, next.map(|key| cursors.issue(key))))
    }

    /// A workflow's latest runs, or none for a caller who may not list runs.
    pub(crate) async fn latest_runs(
        &self,
        caller: &Caller,
        workflow: EntityKey,
        limit: usize,
    ) -> Result<Vec<RunOverview>, ApiError> {
        if caller.authorize::<ListRuns>().is_err() {
            return Ok(Vec::new());
        }
        let filter = RunFilter { workflow: Some(workflow), ..RunFilter::default() };
        let rows = self.world.store.runs(caller.tenant(), filter, limit).await?;
        Ok(rows.iter().map(RunOverview::from).collect())
    }

    /// Returns the matching rows, and the key below which the search can go on. The index of either
    /// condition holds every match, so the scans alternate, and the rarer condition ends the search.
    async fn scan_runs(
        &self,
        tenant: &Tenant,
        tag: Option<&str>,
        RunFilter { workflow, status, before }: RunFilter,
        limit: usize,
    ) -> Result<(Vec<RunRow>, Option<i64>), ApiError> {
        let store = &self.world.store;
        let is_status_indexed = status.is_some_and(|status| status != RunStatus::Completed);
        let (mut before, mut found) = (before.unwrap_or(i64::MAX), Vec::new());
        let sizes = [limit + 1, limit + 1, LONG_SCAN, LONG_SCAN, LONG_SCAN];
        for (scan, size) in sizes.into_iter().enumerate() {
            let index = match is_status_indexed && (workflow.is_none() || scan % 2 == 0) {
                true => RunFilter { workflow: None, status, before: Some(before) },
                false => RunFilter { workflow, status: None, before: Some(before) },
            };
            let rows = match tag {
                Some(tag) => store.runs_tagged(tenant, tag_digest(tag), before, size).await?,
                None => store.runs(tenant, index, size).await?,
            };
            let is_last = rows.len() < size;
            before = rows.last().map_or(before, |row| row.id.key);
            found.extend(rows.into_iter().filter(|row| {
                workflow.is_none_or(|workflow| workflow == row.workflow.key)
                    && status.is_none_or(|status| status == row.progress.status)
            }));
            if found.len() > limit {
                found.truncate(limit);
                before = found[limit - 1].id.key;
                break;
            }
            if is_last {
                return Ok((found, None));
            }
        }
        Ok((found, Some(before)))
    }

    /// Reads the tags from the run's first record in the feed, which for a fork is not `run.started`.
    async fn tags_of(&self, row: &RunRow) -> Result<Vec<String>, ApiError> {
        #[derive(Deserialize)]
        struct Tagged {
            tags: Vec<String>,
        }
        let page =
            self.feed.read(&row.tenant, &[Stream::Run(row.id.key)], Position::START, 1).await?;
        let first = page.entries.first().and_then(|entry| entry.records.iter().next());
        let tagged = first.and_then(|record| json::from_str::<Tagged>(record.payload).ok());
        Ok(tagged.map(|tagged| tagged.tags).unwrap_or_default())
    }

    /// Reads a failed run's error from its last event.
    async fn error_of(&self, row: &RunRow) -> Result<Option<Failure>, ApiError> {
        if row.progress.status != RunStatus::Failed {
            return Ok(None);
        }
        let last = LogStart::Sequence(row.progress.next_sequence.saturating_sub(1));
        let page = self.feed.run_log(&row.tenant, &row.id, last).await?;
        let event = page.iter().flat_map(|page| &page.entries).flat_map(Entry::events).last();
        Ok(event.and_then(|event| json::from_str::<RunEnding>(event.record.payload).ok()?.error))
    }
}
