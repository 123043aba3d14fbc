//! The list of workflows, and a workflow's page: its graph, source, revisions, triggers and the form
//! that starts a run.

use askama::Template;
use throughline_engine::plan::{Plan, Variable};
use throughline_engine::trigger::TriggerKind;
use throughline_json::{Object, Value};
use throughline_protocol::api::runs::{CreateRun, NewRun};
use throughline_protocol::api::workflows::{RevisionQuery, Trigger};
use throughline_protocol::pattern::Pattern;
use throughline_protocol::text::shortened;
use throughline_protocol::{ApiError, RunId};
use throughline_service::runs::{RunOverview, StartHeaders};
use throughline_service::workflows::{WorkflowDetails, WorkflowOverview};

use crate::format::{When, run_name};
use crate::graph::Graph;
use crate::highlight::Code;
use crate::inputs::{Input, plain};
use crate::layout::{Layout, Pager};
use crate::runs::Row;
use crate::visit::{PageResult, Visit, render, render_with_error};

/// How many revisions are linked on each side of the one that is shown.
const NEARBY_REVISIONS: u32 = 4;

#[derive(Template)]
#[template(path = "workflows.html")]
struct ListPage {
    layout: Layout,
    base_url: String,
    rows: Vec<WorkflowRow>,
    pager: Pager,
}

struct WorkflowRow {
    id: String,
    revision: u32,
    updated: When,
    next_firing: Option<When>,
    runs: Vec<Row>,
}

#[derive(Template)]
#[template(path = "workflow.html")]
struct WorkflowPage<'a> {
    layout: Layout,
    id: &'a str,
    description: &'a str,
    revision: u32,
    current: u32,
    revisions: Vec<u32>,
    updated: When,
    graph: Option<Graph>,
    source: Code,
    triggers: Vec<TriggerRow>,
    runs: Vec<Row>,
    /// `None` if no run can be started from this page.
    inputs: Option<Vec<Input>>,
    tags: &'a str,
    idempotency_key: String,
    error: Option<&'a ApiError>,
}

struct TriggerRow {
    name: String,
    kind: &'static str,
    description: String,
    next_firing: Option<When>,
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let service = &visit.service;
    let (workflows, next) = service.list_workflow_overviews(visit.caller()?, &visit.page()).await?;
    let row = |WorkflowOverview { head, next_firing, latest_runs }| WorkflowRow {
        id: head.id,
        revision: head.revision,
        updated: When::new(head.updated_at, visit.now),
        next_firing: next_firing.map(|due| When::new(due, visit.now)),
        runs: run_rows(&visit, &latest_runs),
    };
    render(&ListPage {
        layout: visit.layout(),
        base_url: visit.base_url().to_owned(),
        rows: workflows.into_iter().map(row).collect(),
        pager: Pager::new(&visit, next.as_deref()),
    })
}

fn run_rows(visit: &Visit, runs: &[RunOverview]) -> Vec<Row> {
    runs.iter().map(|run| Row::new(visit, run)).collect()
}

pub(crate) async fn show(visit: Visit) -> PageResult {
    page(&visit, &load(&visit).await?, None)
}

pub(crate) async fn start(visit: Visit) -> PageResult {
    visit.caller()?.authorize::<CreateRun>()?;
    let workflow = load(&visit).await?;
    match create_run(&visit, &workflow).await {
        Ok(run) => Ok(visit.redirect(&format!("/runs/{}", run_name(&run)))),
        Err(error) => page(&visit, &workflow, Some(&error)),
    }
}

async fn load(visit: &Visit) -> Result<WorkflowDetails, ApiError> {
    let (id, query) =
        (visit.request.segment(2), RevisionQuery { revision: visit.query("revision") });
    visit.service.get_workflow_details(visit.caller()?, &id, &query).await
}

fn page(visit: &Visit, workflow: &WorkflowDetails, error: Option<&ApiError>) -> PageResult {
    let WorkflowDetails { shown, plan, .. } = workflow;
    let oldest = shown.revision.saturating_sub(NEARBY_REVISIONS).max(1).min(shown.revision);
    let newest = workflow.highest_revision.min(shown.revision.saturating_add(NEARBY_REVISIONS));
    let trigger_row = |trigger: &Trigger| TriggerRow {
        name: trigger.name.clone(),
        kind: trigger.kind,
        description: describe(trigger, plan),
        next_firing: trigger.next_at.flatten().map(|due| When::new(due, visit.now)),
    };
    let page = WorkflowPage {
        layout: visit.layout(),
        id: &shown.id,
        description: shown.definition.description().unwrap_or_default(),
        revision: shown.revision,
        current: workflow.current_revision,
        revisions: (oldest..=newest).rev().collect(),
        updated: When::new(shown.updated_at, visit.now),
        graph: Graph::of(plan),
        source: Code::source(&shown.source),
        triggers: workflow.triggers.iter().map(trigger_row).collect(),
        runs: run_rows(visit, &workflow.latest_runs),
        inputs: workflow.may_start.then(|| inputs(visit, workflow)),
        tags: visit.form.filled("tags").unwrap_or_default(),
        idempotency_key: visit.new_idempotency_key(),
        error,
    };
    render_with_error(&page, error)
}

/// What makes a trigger fire, or for a disabled one, what is waiting for it.
fn describe(trigger: &Trigger, plan: &Plan) -> String {
    let enabled = plan.triggers.iter().find(|enabled| enabled.name == trigger.name);
    match enabled.map(|enabled| &enabled.kind) {
        Some(TriggerKind::Schedule(schedule)) => {
            format!("{} ({})", schedule.cron.line, schedule.zone_name())
        }
        Some(TriggerKind::Webhook(_)) => trigger.url.clone().unwrap_or_default(),
        Some(TriggerKind::Event(filter)) => {
            let types = Vec::from_iter(filter.types.iter().map(Pattern::as_str));
            let source = filter.source.as_deref().unwrap_or("any source");
            format!("{} from {source}", types.join(", "))
        }
        None => {
            let mut description = "Disabled".to_owned();
            if let Some(events) = trigger.backlog {
                let more = if trigger.backlog_partial == Some(true) { "+" } else { "" };
                description += &format!("; events waiting: {events}{more}");
            }
            if trigger.events_pruned == Some(true) {
                description += "; retention has removed others";
            }
            description
        }
    }
}

/// A field for each of the workflow's inputs. One that is left empty takes its default.
fn inputs(visit: &Visit, workflow: &WorkflowDetails) -> Vec<Input> {
    let input = |Variable { name, required, default, .. }: &Variable| {
        let schema = workflow.shown.definition.variable(name).unwrap_or(&Value::Null);
        let placeholder = default.as_ref().map(|value| shortened(&plain(value), 200));
        Input {
            is_required: *required && default.is_none(),
            placeholder: placeholder.unwrap_or_default(),
            ..Input::new(format!("input.{name}"), name, schema, &visit.form)
        }
    };
    workflow.plan.variables.iter().map(input).collect()
}

async fn create_run(visit: &Visit, workflow: &WorkflowDetails) -> Result<RunId, ApiError> {
    let mut values = Object::new();
    for input in inputs(visit, workflow) {
        values.extend(input.value()?.map(|value| (input.label, value)));
    }
    let tags = visit.form.filled("tags").map(|list| {
        list.split(',').map(str::trim).filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
    });
    let workflow_id = Some(workflow.shown.id.clone());
    let run = visit.input(&NewRun { workflow_id, inputs: Some(values), tags, ..NewRun::default() });
    let reply = visit.service.create_run(visit.caller()?, StartHeaders::default(), run).await?;
    Ok(reply.decode()?.run_id)
}
