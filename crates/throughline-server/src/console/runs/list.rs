//! The list of runs. It folds no run's log, and reads a bounded stretch of an index.

use askama::Template;
use serde::Deserialize;
use throughline_protocol::text::shortened;
use throughline_protocol::{ApiError, BoundId, Failure, Position, RunStatus, Scope};
use throughline_store::{Entry, LogStart, RunFilter, RunRow, Stream, Tenant, tag_digest};

use super::run_id;
use crate::console::PAGE_SIZE;
use crate::console::frame::{Frame, Pager};
use crate::console::show::{Choice, State, When, duration, run_name};
use crate::console::visit::{Shown, Visit, encoded, render};

/// How many rows each look at an index takes. A search that is not over by then offers to go on.
const SCAN_SIZES: [usize; 5] = [PAGE_SIZE + 1, PAGE_SIZE + 1, 500, 500, 500];

/// How many workflows the filter offers.
const OFFERED_WORKFLOWS: usize = 200;

const SHOWN_TAGS: usize = 4;

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    frame: Frame,
    search: String,
    statuses: Vec<Choice>,
    workflows: Vec<Choice>,
    is_filtered: bool,
    rows: Vec<DetailedRow>,
    pager: Pager,
}

pub(in crate::console) struct Row {
    pub id: String,
    pub workflow: String,
    pub state: State,
    pub started: When,
    pub duration: String,
}

struct DetailedRow {
    run: Row,
    /// Each with its form in a query.
    tags: Vec<(String, String)>,
    error: Option<String>,
}

impl Row {
    pub fn new(visit: &Visit, row: &RunRow) -> Self {
        let started = row.id.created_at();
        Self {
            id: run_name(&row.id),
            workflow: row.workflow.name.to_string(),
            state: State::of(row.progress.status.as_str()),
            started: When::new(started, visit.now),
            duration: duration(row.ended_at.unwrap_or(visit.now).since(started)),
        }
    }
}

pub(in crate::console) async fn list(visit: Visit) -> Shown {
    let (tenant, store) = (visit.authorize(Scope::RunsRead)?.tenant(), &visit.app.world.store);
    let [search, status, workflow] = ["q", "status", "workflow"].map(|name| visit.query(name));
    if let Some(row) = named_run(&visit, search.as_deref().unwrap_or_default()).await? {
        return Ok(visit.go_to(&format!("/runs/{}", run_name(&row.id))));
    }
    let cursors = visit.request.cursors(tenant);
    let unknown = || ApiError::invalid_field("status", "no run can have that status");
    let mut filter =
        RunFilter { before: cursors.position(&visit.request.page())?, ..RunFilter::default() };
    filter.status =
        status.as_deref().map(|name| RunStatus::parse(name).ok_or_else(unknown)).transpose()?;
    if let Some(id) = &workflow {
        filter.workflow = store.workflow(tenant, id).await?.map(|head| head.entity.key);
    }
    let (found, next) = match workflow.is_some() && filter.workflow.is_none() {
        true => (Vec::new(), None),
        false => find(&visit, tenant, search.as_deref(), filter).await?,
    };
    let mut rows = Vec::new();
    for row in &found {
        rows.push(detailed(&visit, row).await?);
    }
    render(&Runs {
        frame: visit.frame(),
        is_filtered: search.is_some() || status.is_some() || workflow.is_some(),
        search: search.unwrap_or_default(),
        statuses: Choice::of_states(RunStatus::NAMES, status.as_deref()),
        workflows: workflow_choices(&visit, tenant, workflow.as_deref()).await?,
        rows,
        pager: Pager::new(&visit, next.map(|key| cursors.issue(key)).as_deref()),
    })
}

/// An id may be pasted with its tenant or without.
async fn named_run(visit: &Visit, search: &str) -> Result<Option<RunRow>, ApiError> {
    let caller = visit.caller()?;
    let id = BoundId::parse_segment(search).and_then(|id| caller.run_id(&id));
    let Ok(id) = id.or_else(|_| run_id(visit, search)) else { return Ok(None) };
    Ok(visit.app.world.store.run(caller.tenant(), &id).await?)
}

/// A page of runs, and the key to go on below. Each condition has an index, and any one of them
/// holds every match, so they take turns and the rarer condition ends the search.
async fn find(
    visit: &Visit,
    tenant: &Tenant,
    tag: Option<&str>,
    RunFilter { workflow, status, before }: RunFilter,
) -> Result<(Vec<RunRow>, Option<i64>), ApiError> {
    let store = &visit.app.world.store;
    let indexed_status = status.filter(|status| *status != RunStatus::Completed);
    let (mut before, mut found) = (before.unwrap_or(i64::MAX), Vec::new());
    for (turn, size) in SCAN_SIZES.into_iter().enumerate() {
        let index = match indexed_status.is_some() && (workflow.is_none() || turn % 2 == 0) {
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
        if found.len() > PAGE_SIZE {
            found.truncate(PAGE_SIZE);
            before = found[PAGE_SIZE - 1].id.key;
            break;
        }
        if is_last {
            return Ok((found, None));
        }
    }
    Ok((found, Some(before)))
}

/// A run's first record has its tags, and a failed one's last event has its error.
async fn detailed(visit: &Visit, row: &RunRow) -> Result<DetailedRow, ApiError> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Members {
        tags: Vec<String>,
        error: Option<Failure>,
    }
    let members = |payload: Option<&str>| {
        payload
            .and_then(|text| throughline_json::from_str::<Members>(text).ok())
            .unwrap_or_default()
    };
    let (feed, tenant) = (&visit.app.feed, &row.tenant);
    let first = feed.read(tenant, &[Stream::Run(row.id.key)], Position::START, 1).await?.entries;
    let opening = first.first().and_then(|entry| entry.records.iter().next());
    let tags = members(opening.map(|line| line.payload)).tags.into_iter().take(SHOWN_TAGS);
    drop(first);
    let mut error = None;
    if row.progress.status == RunStatus::Failed {
        let last = LogStart::Sequence(row.progress.next_sequence.saturating_sub(1));
        let page = feed.run_log(tenant, &row.id, last).await?;
        let ending = page.iter().flat_map(|page| &page.entries).flat_map(Entry::events).last();
        error = members(ending.map(|event| event.record.payload)).error;
    }
    Ok(DetailedRow {
        run: Row::new(visit, row),
        tags: tags.map(|tag| (shortened(&tag, 32), encoded(&tag))).collect(),
        error: error.map(|error| shortened(&error.message, 160)),
    })
}

async fn workflow_choices(
    visit: &Visit,
    tenant: &Tenant,
    chosen: Option<&str>,
) -> Result<Vec<Choice>, ApiError> {
    let mut ids = std::collections::BTreeSet::from_iter(chosen.map(str::to_owned));
    if visit.may(Scope::ManifestRead) {
        let heads = visit.app.runtime.workflows.list(tenant, "", OFFERED_WORKFLOWS).await?;
        ids.extend(heads.iter().map(|head| head.entity.name.to_string()));
    }
    Ok(ids.iter().map(|id| Choice::new(id, id, chosen)).collect())
}
