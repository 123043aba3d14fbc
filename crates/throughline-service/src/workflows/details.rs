//! What pages for people show of workflows, beyond their definitions.

use std::sync::Arc;

use throughline_engine::plan::Plan;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::runs::CreateRun;
use throughline_protocol::api::workflows::{
    RevisionQuery, Trigger, WorkflowHead, WorkflowRevision,
};
use throughline_protocol::{ApiError, Timestamp};
use throughline_store::{RevisionId, TriggerCursor};

use super::to_head;
use crate::runs::RunOverview;
use crate::{Caller, Service};

const LATEST_RUNS: usize = 8;

pub struct WorkflowOverview {
    pub head: WorkflowHead,
    /// When the first of its schedules is next due.
    pub next_firing: Option<Timestamp>,
    /// Empty for a caller who may not list runs.
    pub latest_runs: Vec<RunOverview>,
}

pub struct WorkflowDetails {
    pub shown: WorkflowRevision,
    pub plan: Arc<Plan>,
    /// The revision that new runs start on.
    pub current_revision: u32,
    pub highest_revision: u32,
    /// Empty unless the revision shown is the current one.
    pub triggers: Vec<Trigger>,
    /// Empty for a caller who may not list runs.
    pub latest_runs: Vec<RunOverview>,
    /// Whether the caller may start a run, and it would have the revision shown.
    pub may_start: bool,
}

impl Service {
    /// Returns a page of workflows, and the next page's cursor.
    pub async fn list_workflow_overviews(
        &self,
        caller: &Caller,
        page: &PageQuery,
    ) -> Result<(Vec<WorkflowOverview>, Option<String>), ApiError> {
        let (heads, next_cursor) = self.workflow_heads(caller, page).await?;
        let mut overviews = Vec::new();
        for head in heads {
            let triggers = self.world.store.triggers(caller.tenant(), head.entity.key).await?;
            let schedules =
                triggers.iter().filter(|row| matches!(row.cursor, TriggerCursor::Time(_)));
            overviews.push(WorkflowOverview {
                head: to_head(&head),
                next_firing: schedules.filter_map(|row| row.due).min(),
                latest_runs: self.latest_runs(caller, head.entity.key, LATEST_RUNS).await?,
            });
        }
        Ok((overviews, next_cursor))
    }

    pub async fn get_workflow_details(
        &self,
        caller: &Caller,
        id: &str,
        query: &RevisionQuery,
    ) -> Result<WorkflowDetails, ApiError> {
        let (head, shown) = self.read_revision(caller, id, query).await?;
        let revision = RevisionId { workflow: head.entity.key, number: shown.revision };
        let current_revision = to_head(&head).revision;
        let is_current = shown.revision == current_revision;
        Ok(WorkflowDetails {
            plan: self.runtime.workflows.plan(caller.tenant(), revision).await?,
            triggers: match is_current {
                true => self.list_triggers(caller, id).await?.triggers,
                false => Vec::new(),
            },
            latest_runs: self.latest_runs(caller, head.entity.key, LATEST_RUNS).await?,
            may_start: is_current && caller.authorize::<CreateRun>().is_ok(),
            highest_revision: head.latest,
            current_revision,
            shown,
        })
    }
}
