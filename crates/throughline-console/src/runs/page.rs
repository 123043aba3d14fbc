//! A run's page: its graph, its timeline, one selected step, and its events.

use askama::Template;
use throughline_engine::plan::NodeIndex;
use throughline_engine::run::Run;
use throughline_protocol::RunStatus;
use throughline_protocol::api::runs::RunEnding;
use throughline_protocol::api::workflows::GetWorkflowRevision;
use throughline_protocol::text::shortened;
use throughline_service::runs::{LoggedEvent, RunActions};

use super::run_id;
use super::step::{ErrorView, StepPanel, step_status};
use super::timeline::{self, Bar};
use crate::format::{State, When, duration, in_written_order, local_id, run_name};
use crate::graph::Graph;
use crate::highlight::Code;
use crate::layout::Layout;
use crate::visit::{PageResult, Visit, encoded, render};

const SHOWN_EVENTS: usize = 200;
const SHOWN_INTERRUPTS: usize = 10;

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    layout: Layout,
    id: String,
    workflow: &'a str,
    revision: u32,
    may_read_workflow: bool,
    state: State,
    is_live: bool,
    started: When,
    duration: String,
    owner: &'a str,
    /// Each tag as it is shown, and encoded for a query.
    tags: Vec<(&'a str, String)>,
    /// The run's parent, source and retry: a label and an id for each.
    related_runs: Vec<(&'static str, String)>,
    actions: RunActions,
    idempotency_key: String,
    error: Option<ErrorView>,
    failed_step: String,
    interrupts: Vec<InterruptRow<'a>>,
    graph: Option<Graph>,
    timeline: Vec<TimelineRow<'a>>,
    panel: Option<StepPanel>,
    inputs: Code,
    outputs: Option<Code>,
    event_count: usize,
    events: Vec<EventRow<'a>>,
}

struct InterruptRow<'a> {
    title: String,
    step: &'a str,
    since: When,
    id: &'a str,
}

struct TimelineRow<'a> {
    id: &'a str,
    link: String,
    state: State,
    duration: String,
    bars: Vec<Bar>,
    is_selected: bool,
}

struct EventRow<'a> {
    sequence: u32,
    offset: String,
    kind: &'a str,
    step: &'a str,
    payload: String,
}

pub(crate) async fn show(visit: Visit) -> PageResult {
    let (caller, id) = (visit.caller()?, run_id(&visit, visit.request.raw_segment(2))?);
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
    let state = |index| State::of(step_status(run, index));
    let link = |index: NodeIndex| visit.link_with("step", Some(&plan.nodes[index].id));
    let duration_or_status = |index: NodeIndex| {
        histories[index].duration(end).map_or_else(|| step_status(run, index).to_owned(), duration)
    };
    let timeline_row = |&index: &NodeIndex| TimelineRow {
        id: &plan.nodes[index].id,
        link: link(index),
        state: state(index),
        duration: duration_or_status(index),
        bars: histories[index].bars(start, end),
        is_selected: selected == Some(index),
    };

    let mut graph = Graph::of(plan);
    for step in graph.iter_mut().flat_map(|graph| &mut graph.steps) {
        step.caption =
            shortened(&format!("{} · {}", step.caption, duration_or_status(step.index)), 21);
        (step.state, step.link) = (Some(state(step.index)), Some(link(step.index)));
        step.is_selected = selected == Some(step.index);
    }
    for edge in graph.iter_mut().flat_map(|graph| &mut graph.edges) {
        edge.is_taken = edge.ends.iter().all(|node| !histories[*node].attempts.is_empty());
    }

    let ending = events.last().and_then(ending_of).unwrap_or_default();
    let event_rows =
        events[events.len().saturating_sub(SHOWN_EVENTS)..].iter().map(|event| EventRow {
            sequence: event.sequence,
            offset: duration(event.time.since(start)),
            kind: event.kind,
            step: event.node_id,
            payload: shortened(event.payload, 400),
        });
    let related_runs = [
        ("Parent", run.parent()),
        ("Forked from", snapshot.parent_run_id.as_ref()),
        ("Retried as", run.retried_as()),
    ];
    let named = |(label, id): (_, Option<_>)| Some((label, run_name(id?)));
    // The API takes a second cancellation, but it changes nothing.
    let cancel = details.actions.cancel && run.status() != RunStatus::Cancelling;
    render(&RunPage {
        layout: visit.layout(),
        id: run_name(run.id()),
        workflow: &plan.id,
        revision: details.revision(),
        may_read_workflow: caller.authorize::<GetWorkflowRevision>().is_ok(),
        state: State::of(run.status().as_str()),
        is_live: !run.status().is_terminal(),
        started: When::new(snapshot.started_at, visit.now),
        duration: duration(end.since(snapshot.started_at)),
        owner: snapshot.owner.as_ref().map_or("", |owner| &owner.subject.subject_id),
        tags: run.tags().iter().map(|tag| (tag.as_str(), encoded(tag))).collect(),
        related_runs: related_runs.into_iter().filter_map(named).collect(),
        actions: RunActions { cancel, ..details.actions },
        idempotency_key: visit.new_idempotency_key(),
        error: ending.error.as_ref().map(ErrorView::of),
        failed_step: ending.failed_node_id.unwrap_or_default(),
        interrupts: interrupt_rows(&visit, run),
        graph,
        timeline: listed.iter().map(timeline_row).collect(),
        panel: selected.map(|node| StepPanel::new(&details, node, &histories[node], visit.now)),
        inputs: Code::json(&snapshot.variables),
        outputs: ending.outputs.as_ref().map(Code::json),
        event_count: events.len(),
        events: event_rows.collect(),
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

fn interrupt_rows<'a>(visit: &Visit, run: &'a Run) -> Vec<InterruptRow<'a>> {
    let rows = run.open_interrupts().take(SHOWN_INTERRUPTS).map(|(step, open)| InterruptRow {
        title: in_written_order(&shortened(open.title().unwrap_or(step), 200)),
        step,
        since: When::new(open.requested_at, visit.now),
        id: local_id(&open.id),
    });
    rows.collect()
}
