//! The list of runs, with its search and filters.

use std::collections::BTreeSet;

use askama::Template;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::workflows::ListWorkflows;
use throughline_protocol::{ApiError, RunId, RunStatus};
use throughline_service::runs::{FoundRun, RunSearch};

use super::{path_of, run_id};
use crate::format::{self, Choice};
use crate::layout::{Layout, Pager};
use crate::visit::{PageResult, Visit, render};

/// How many workflows the filter offers.
const OFFERED_WORKFLOWS: usize = 200;

const SHOWN_TAGS: usize = 4;

#[derive(Template)]
#[template(path = "runs.html")]
struct ListPage {
    layout: Layout,
    search: String,
    statuses: Vec<Choice>,
    workflows: Vec<Choice>,
    is_filtered: bool,
    runs: Vec<FoundRun>,
    pager: Pager,
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let caller = visit.caller()?;
    let [search, status, workflow] = ["q", "status", "workflow"].map(|name| visit.query(name));
    if let Some(id) = run_with_id(&visit, search.as_deref().unwrap_or_default()).await? {
        return Ok(visit.redirect(&path_of(&id)));
    }
    let unknown = || ApiError::invalid_field("status", "no run can have that status");
    let parsed = status.as_deref().map(|name| RunStatus::parse(name).ok_or_else(unknown));
    let (tag, parsed) = (search.as_deref(), parsed.transpose()?);
    let wanted = RunSearch { tag, workflow: workflow.as_deref(), status: parsed };
    let (runs, next) = visit.service.search_runs(caller, wanted, &visit.page()).await?;
    render(&ListPage {
        layout: Layout::of(&visit),
        is_filtered: search.is_some() || status.is_some() || workflow.is_some(),
        search: search.unwrap_or_default(),
        statuses: Choice::of_statuses(RunStatus::NAMES, status.as_deref()),
        workflows: workflow_choices(&visit, workflow.as_deref()).await?,
        runs,
        pager: Pager::new(&visit, next.as_deref()),
    })
}

/// Finds the run whose id was pasted into the search, with its tenant or without.
async fn run_with_id(visit: &Visit, search: &str) -> Result<Option<RunId>, ApiError> {
    let id = run_id(visit, search).unwrap_or_else(|_| search.to_owned());
    match visit.service.get_run_overview(visit.caller()?, &id).await {
        Err(error) if error.code.status() >= 500 => Err(error),
        found => Ok(found.ok().map(|run| run.id)),
    }
}

async fn workflow_choices(visit: &Visit, chosen: Option<&str>) -> Result<Vec<Choice>, ApiError> {
    let (caller, mut ids) = (visit.caller()?, BTreeSet::from_iter(chosen.map(str::to_owned)));
    if caller.authorize::<ListWorkflows>().is_ok() {
        let page = PageQuery { limit: Some(OFFERED_WORKFLOWS.to_string()), cursor: None };
        let page = visit.service.list_workflows(caller, &page).await?;
        ids.extend(page.workflows.into_iter().map(|head| head.id));
    }
    Ok(ids.iter().map(|id| Choice::new(id, id, chosen)).collect())
}
