//! A run's page: its graph, its timeline, one selected step, and its events.

use askama::Template;
use throughline_engine::plan::NodeIndex;
use throughline_engine::run::Run;
use throughline_protocol::api::runs::RunEnding;
use throughline_protocol::api::workflows::GetWorkflowRevision;
use throughline_protocol::{RunId, RunStatus, Timestamp};
use throughline_service::runs::{LoggedEvent, RunActions};

use super::run_id;
use super::step::{StepPanel, step_status};
use super::timeline::{self, Bar};
use crate::format::{self, duration, shortened};
use crate::graph::Graph;
use crate::highlight::Code;
use crate::layout::Layout;
use crate::visit::{PageResult, Visit, render};

const SHOWN_EVENTS: usize = 200;
const SHOWN_INTERRUPTS: usize = 10;

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    layout: Layout,
    run: &'a Run,
    revision: u32,
    may_read_workflow: bool,
    started_at: Timestamp,
    duration: String,
    owner: &'a str,
    /// The run's parent, source and retry, each with its label.
    related_runs: [(&'static str, Option<&'a RunId>); 3],
    actions: RunActions,
    ending: RunEnding,
    graph: Option<Graph>,
    timeline: Vec<TimelineRow<'a>>,
    panel: Option<StepPanel<'a>>,
    inputs: Code,
    events: &'a [LoggedEvent<'a>],
    /// The time of the first event.
    start: Timestamp,
}

impl RunPage<'_> {
    fn latest_events(&self) -> &[LoggedEvent<'_>] {
        &self.events[self.events.len().saturating_sub(SHOWN_EVENTS)..]
    }

    fn time_until(&self, event: &LoggedEvent) -> String {
        duration(event.time.since(self.start))
    }
}

struct TimelineRow<'a> {
    id: &'a str,
    link: String,
    status: &'static str,
    duration: String,
    bars: Vec<Bar>,
    is_selected: bool,
}

pub(crate) async fn show(visit: Visit) -> PageResult {
    let (caller, id) = (visit.caller()?, run_id(&visit, visit.raw_id())?);
    let details = visit.service.get_run_details(caller, &id).await?;
    let (run, events) = (details.run(), Vec::from_iter(details.events()));
    let (plan, snapshot) = (run.plan(), run.snapshot());
    let histories = timeline::histories(plan, &events);
    let start = events.first().map_or(visit.now, |event| event.time);
    let end = details.ended_at().unwrap_or(visit.now);

    let is_started_inline =
        |node: &NodeIndex| plan.is_inline(*node) && run.node_summary(*node).is_some();
    let listed = plan.order.iter().copied().chain((0..plan.nodes.len()).filter(is_started_inline));
    let listed = Vec::from_iter(listed);
    let selected = selected_step(&visit, run, &listed);
    let link = |index: NodeIndex| visit.link_with("step", Some(&plan.nodes[index].id));
    let duration_or_status = |index: NodeIndex| {
        histories[index].duration(end).map_or_else(|| step_status(run, index).to_owned(), duration)
    };
    let timeline_row = |&index: &NodeIndex| TimelineRow {
        id: &plan.nodes[index].id,
        link: link(index),
        status: step_status(run, index),
        duration: duration_or_status(index),
        bars: histories[index].bars(start, end),
        is_selected: selected == Some(index),
    };

    let mut graph = Graph::of(plan);
    for step in graph.iter_mut().flat_map(|graph| &mut graph.steps) {
        step.caption =
            shortened(&format!("{} · {}", step.caption, duration_or_status(step.index)), 21);
        (step.status, step.link) = (Some(step_status(run, step.index)), Some(link(step.index)));
        step.is_selected = selected == Some(step.index);
    }
    for edge in graph.iter_mut().flat_map(|graph| &mut graph.edges) {
        edge.is_taken = edge.ends.iter().all(|node| !histories[*node].attempts.is_empty());
    }

    // The API takes a second cancellation, but it changes nothing.
    let cancel = details.actions.cancel && run.status() != RunStatus::Cancelling;
    render(&RunPage {
        layout: Layout::of(&visit),
        run,
        revision: details.revision(),
        may_read_workflow: caller.authorize::<GetWorkflowRevision>().is_ok(),
        started_at: snapshot.started_at,
        duration: duration(end.since(snapshot.started_at)),
        owner: snapshot.owner.as_ref().map_or("", |owner| &owner.subject.subject_id),
        related_runs: [
            ("Parent", run.parent()),
            ("Forked from", snapshot.parent_run_id.as_ref()),
            ("Retried as", run.retried_as()),
        ],
        actions: RunActions { cancel, ..details.actions },
        ending: events.last().and_then(ending_of).unwrap_or_default(),
        graph,
        timeline: listed.iter().map(timeline_row).collect(),
        panel: selected.map(|node| StepPanel::new(&details, node, &histories[node], end)),
        inputs: Code::json(&snapshot.variables),
        events: &events,
        start,
    })
}

/// How the run ended, if this is its terminal event.
fn ending_of(event: &LoggedEvent) -> Option<RunEnding> {
    event.payload_if(event.event_type().filter(|kind| kind.terminal_status().is_some())?)
}

/// The step that the query names, or else the one that most needs attention.
fn selected_step(visit: &Visit, run: &Run, listed: &[NodeIndex]) -> Option<NodeIndex> {
    const BY_URGENCY: [&str; 5] = ["completed", "running", "retrying", "suspended", "failed"];
    let named = visit.query("step").and_then(|id| run.plan().index_by_id.get(&id).copied());
    let urgency =
        |node: &NodeIndex| BY_URGENCY.iter().position(|name| *name == step_status(run, *node));
    named.or_else(|| listed.iter().copied().max_by_key(urgency))
}
