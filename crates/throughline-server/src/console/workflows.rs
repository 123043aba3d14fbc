//! Workflows: the list, and one's graph, source, revisions, triggers and start form.

use askama::Template;
use throughline_engine::plan::Plan;
use throughline_engine::trigger::TriggerKind;
use throughline_json::{Object, Value, json};
use throughline_protocol::text::shortened;
use throughline_protocol::{ApiError, Scope};
use throughline_store::{EntityKey, RevisionId, RunFilter, Tenant, TriggerCursor};

use super::PAGE_SIZE;
use super::code::Code;
use super::frame::{Frame, Pager};
use super::graph::Graph;
use super::inputs::{Input, plain};
use super::runs::Row;
use super::show::{When, local_id, text};
use super::visit::{Shown, Visit, render, render_refused};

const RECENT_RUNS: usize = 8;

/// How many revisions are offered on each side of the one that is shown.
const NEARBY_REVISIONS: u32 = 4;

#[derive(Template)]
#[template(path = "workflows.html")]
struct Workflows {
    frame: Frame,
    base_url: String,
    rows: Vec<Summary>,
    pager: Pager,
}

struct Summary {
    id: String,
    revision: u32,
    updated: When,
    next_firing: Option<When>,
    runs: Vec<Row>,
}

#[derive(Template)]
#[template(path = "workflow.html")]
struct Workflow<'a> {
    frame: Frame,
    id: String,
    description: String,
    revision: u32,
    current: u32,
    revisions: Vec<u32>,
    updated: When,
    graph: Option<Graph>,
    source: Code,
    triggers: Vec<Trigger>,
    runs: Vec<Row>,
    /// Nothing if no run can be started from this page.
    inputs: Option<Vec<Input>>,
    tags: &'a str,
    once: String,
    error: Option<&'a ApiError>,
}

struct Trigger {
    name: String,
    kind: String,
    terms: String,
    next_firing: Option<When>,
}

pub(super) async fn list(visit: Visit) -> Shown {
    let (tenant, app) = (visit.authorize(Scope::ManifestRead)?.tenant(), &visit.app);
    let cursors = visit.request.cursors(tenant);
    let after: String = cursors.position(&visit.request.page())?.unwrap_or_default();
    let mut heads = app.runtime.workflows.list(tenant, &after, PAGE_SIZE + 1).await?;
    let next = cursors.end_page(&mut heads, PAGE_SIZE, |head| head.entity.name.clone());
    let mut rows = Vec::new();
    for head in heads {
        let triggers = app.world.store.triggers(tenant, head.entity.key).await?;
        let schedules = triggers.iter().filter(|row| matches!(row.cursor, TriggerCursor::Time(_)));
        let due = schedules.filter_map(|row| row.due).min();
        rows.push(Summary {
            id: head.entity.name.to_string(),
            revision: head.current.unwrap_or(head.latest),
            updated: When::new(head.updated_at, visit.now),
            next_firing: due.map(|due| When::new(due, visit.now)),
            runs: recent_runs(&visit, tenant, head.entity.key).await?,
        });
    }
    let (base_url, pager) =
        (app.world.publisher.base_url().to_owned(), Pager::new(&visit, next.as_deref()));
    render(&Workflows { frame: visit.frame(), base_url, rows, pager })
}

async fn recent_runs(
    visit: &Visit,
    tenant: &Tenant,
    workflow: EntityKey,
) -> Result<Vec<Row>, ApiError> {
    if !visit.may(Scope::RunsRead) {
        return Ok(Vec::new());
    }
    let filter = RunFilter { workflow: Some(workflow), ..RunFilter::default() };
    let rows = visit.app.world.store.runs(tenant, filter, RECENT_RUNS).await?;
    Ok(rows.iter().map(|row| Row::new(visit, row)).collect())
}

pub(super) async fn show(visit: Visit) -> Shown {
    page(&visit, None).await
}

/// The workflow as the API shows it, in the revision that the query names.
async fn fetch(visit: &Visit) -> Result<Value, ApiError> {
    let (id, query) = (visit.request.raw_segment(2), visit.request.raw_query());
    visit.get(&format!("/api/workflows/{id}?{query}")).await
}

async fn page(visit: &Visit, error: Option<&ApiError>) -> Shown {
    let (stored, workflows) = (fetch(visit).await?, &visit.app.runtime.workflows);
    let (tenant, id) = (visit.caller()?.tenant(), text(&stored["id"]));
    let (head, current) = workflows.head(tenant, &id).await?;
    let number = stored["revision"].as_u64().and_then(|number| number.try_into().ok());
    let revision = number.unwrap_or(current.number);
    let plan = workflows.plan(tenant, RevisionId { number: revision, ..current }).await?;
    let is_current = revision == current.number;
    let oldest = revision.saturating_sub(NEARBY_REVISIONS).max(1).min(revision);
    let newest = head.latest.min(revision.saturating_add(NEARBY_REVISIONS));
    let page = Workflow {
        frame: visit.frame(),
        description: text(&stored["definition"]["description"]),
        revision,
        current: current.number,
        revisions: (oldest..=newest).rev().collect(),
        updated: When::new(head.updated_at, visit.now),
        graph: Graph::of(&plan),
        source: Code::source(&text(&stored["source"])),
        triggers: if is_current { triggers(visit, &plan).await? } else { Vec::new() },
        runs: recent_runs(visit, tenant, head.entity.key).await?,
        inputs: (is_current && visit.may(Scope::RunsCreate)).then(|| inputs(visit, &stored)),
        tags: visit.form.filled("tags").unwrap_or_default(),
        once: visit.new_idempotency_key(),
        error,
        id,
    };
    render_refused(&page, error)
}

async fn triggers(visit: &Visit, plan: &Plan) -> Result<Vec<Trigger>, ApiError> {
    let listed = visit.get(&format!("/api/workflows/{}/triggers", plan.id)).await?;
    let states = listed["triggers"].as_array().map(Vec::as_slice).unwrap_or_default();
    let triggers = plan.triggers.iter().filter_map(|trigger| {
        let state = states.iter().find(|state| state["name"] == trigger.name)?;
        let terms = match &trigger.occasion {
            TriggerKind::Schedule(schedule) => {
                format!("{} ({})", schedule.cron.line, schedule.zone_name())
            }
            TriggerKind::Webhook(_) => text(&state["url"]),
            TriggerKind::Event(filter) => {
                let types: Vec<_> =
                    filter.types.iter().map(|pattern| text(&json!(pattern))).collect();
                let source = filter.source.as_deref().unwrap_or("any source");
                format!("{} from {source}", types.join(", "))
            }
        };
        let next_firing = When::of_json(&state["next_at"], visit.now);
        Some(Trigger { name: trigger.name.clone(), kind: text(&state["type"]), terms, next_firing })
    });
    let disabled = states.iter().filter(|state| state["enabled"] == false).map(|state| {
        let mut terms = "Disabled".to_owned();
        if let Some(events) = state["backlog"].as_u64() {
            let more = if state["backlog_partial"] == true { "+" } else { "" };
            terms += &format!("; events waiting: {events}{more}");
        }
        if state["events_pruned"] == true {
            terms += "; retention has removed others";
        }
        Trigger { name: text(&state["name"]), kind: text(&state["type"]), terms, next_firing: None }
    });
    Ok(triggers.chain(disabled).collect())
}

/// A field that is left empty takes its default.
fn inputs(visit: &Visit, stored: &Value) -> Vec<Input> {
    let variables = stored["definition"]["variables"].as_array().into_iter().flatten();
    let input = |variable: &Value| {
        let (name, default) = (text(&variable["name"]), variable.get("defaultValue"));
        Input {
            is_required: variable["required"] == true && default.is_none(),
            placeholder: default.map(|value| shortened(&plain(value), 200)).unwrap_or_default(),
            ..Input::new(format!("input.{name}"), &name, variable, &visit.form)
        }
    };
    variables.map(input).collect()
}

pub(super) async fn start(visit: Visit) -> Shown {
    visit.authorize(Scope::RunsCreate)?;
    match create_run(&visit).await {
        Ok(run) => Ok(visit.go_to(&format!("/runs/{}", local_id(&text(&run["runId"]))))),
        Err(error) => page(&visit, Some(&error)).await,
    }
}

async fn create_run(visit: &Visit) -> Result<Value, ApiError> {
    let (stored, mut values) = (fetch(visit).await?, Object::new());
    for input in inputs(visit, &stored) {
        values.extend(input.value()?.map(|value| (input.label, value)));
    }
    let tags = visit
        .form
        .filled("tags")
        .map(|list| Vec::from_iter(list.split(',').map(str::trim).filter(|tag| !tag.is_empty())));
    visit.post("/runs", json!({"workflowId": stored["id"], "inputs": values, "tags": tags})).await
}
