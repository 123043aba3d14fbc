//! The list of workflows, and a workflow's page: its graph, source, revisions, triggers and the form
//! that starts a run.

use askama::Template;
use throughline_engine::plan::{Plan, Variable};
use throughline_engine::trigger::TriggerKind;
use throughline_json::{Object, Value};
use throughline_protocol::api::runs::{CreateRun, NewRun};
use throughline_protocol::api::workflows::{RevisionQuery, Trigger};
use throughline_protocol::pattern::Pattern;
use throughline_protocol::{ApiError, RunId};
use throughline_service::runs::StartHeaders;
use throughline_service::workflows::{WorkflowDetails, WorkflowOverview};

use crate::format::{self, shortened};
use crate::graph::Graph;
use crate::highlight::Code;
use crate::inputs::{Input, plain};
use crate::layout::{Layout, Pager};
use crate::runs;
use crate::visit::{PageResult, Visit, render, render_with_error};

/// How many revisions are linked on each side of the one that is shown.
const NEARBY_REVISIONS: u32 = 4;

#[derive(Template)]
#[template(path = "workflows.html")]
struct ListPage {
    layout: Layout,
    base_url: String,
    workflows: Vec<WorkflowOverview>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "workflow.html")]
struct WorkflowPage<'a> {
    layout: Layout,
    workflow: &'a WorkflowDetails,
    revisions: Vec<u32>,
    graph: Option<Graph>,
    source: Code,
    /// `None` if no run can be started from this page.
    inputs: Option<Vec<Input>>,
    tags: &'a str,
    error: Option<&'a ApiError>,
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let service = &visit.service;
    let (workflows, next) = service.list_workflow_overviews(visit.caller()?, &visit.page()).await?;
    let (base_url, pager) = (visit.base_url().to_owned(), Pager::new(&visit, next.as_deref()));
    render(&ListPage { layout: Layout::of(&visit), base_url, workflows, pager })
}

pub(crate) async fn show(visit: Visit) -> PageResult {
    page(&visit, &load(&visit).await?, None)
}

pub(crate) async fn start(visit: Visit) -> PageResult {
    visit.caller()?.authorize::<CreateRun>()?;
    let workflow = load(&visit).await?;
    match create_run(&visit, &workflow).await {
        Ok(run) => Ok(visit.redirect(&runs::path_of(&run))),
        Err(error) => page(&visit, &workflow, Some(&error)),
    }
}

async fn load(visit: &Visit) -> Result<WorkflowDetails, ApiError> {
    let query = RevisionQuery { revision: visit.query("revision") };
    visit.service.get_workflow_details(visit.caller()?, &visit.id(), &query).await
}

fn page(visit: &Visit, workflow: &WorkflowDetails, error: Option<&ApiError>) -> PageResult {
    let WorkflowDetails { shown, plan, .. } = workflow;
    let oldest = shown.revision.saturating_sub(NEARBY_REVISIONS).max(1).min(shown.revision);
    let newest = workflow.highest_revision.min(shown.revision.saturating_add(NEARBY_REVISIONS));
    let page = WorkflowPage {
        layout: Layout::of(visit),
        workflow,
        revisions: (oldest..=newest).rev().collect(),

        graph: Graph::of(plan),
        source: Code::source(&shown.source),
        inputs: workflow.may_start.then(|| inputs(visit, workflow)),
        tags: visit.form.filled("tags").unwrap_or_default(),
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
