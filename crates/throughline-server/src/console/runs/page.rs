//! One run: its graph, its timeline, one of its steps, and its events.

use std::time::Duration;

use askama::Template;
use throughline_engine::plan::{NodeIndex, Plan};
use throughline_engine::run::{Inspection, Run};
use throughline_json::Value;
use throughline_protocol::text::shortened;
use throughline_protocol::{ApiError, EventType, RunStatus, Scope};
use throughline_runtime::RunLog;
use throughline_store::{Entry, Event};

use super::run_id;
use super::step::{ErrorView, StepPanel, payload, status_in};
use super::timeline::{self, Bar};
use crate::auth::no_such_run;
use crate::console::code::Code;
use crate::console::frame::Frame;
use crate::console::graph::Graph;
use crate::console::show::{State, When, duration, in_written_order, local_id, run_name, text};
use crate::console::visit::{Shown, Visit, encoded, render};

const SHOWN_EVENTS: usize = 200;
const SHOWN_INTERRUPTS: usize = 10;

#[derive(Template)]
#[template(path = "run.html")]
struct Page {
    frame: Frame,
    id: String,
    workflow: String,
    revision: u32,
    state: State,
    is_live: bool,
    started: When,
    duration: String,
    owner: String,
    /// Each with its form in a query.
    tags: Vec<(String, String)>,
    /// How other runs stand to this one, and their ids.
    relatives: Vec<(&'static str, String)>,
    offers: Offers,
    once: String,
    error: Option<ErrorView>,
    failed_step: String,
    interrupts: Vec<InterruptRow>,
    graph: Option<Graph>,
    timeline: Vec<TimelineRow>,
    panel: Option<StepPanel>,
    inputs: Code,
    outputs: Option<Code>,
    event_count: usize,
    events: Vec<EventRow>,
}

struct Offers {
    pause: bool,
    resume: bool,
    cancel: bool,
    retry: bool,
    fork: bool,
    workflow: bool,
}

struct InterruptRow {
    title: String,
    step: String,
    since: When,
    id: String,
}

struct TimelineRow {
    id: String,
    link: String,
    state: State,
    duration: String,
    bars: Vec<Bar>,
    is_selected: bool,
}

struct EventRow {
    sequence: u32,
    offset: String,
    kind: String,
    step: String,
    payload: String,
}

async fn load(visit: &Visit) -> Result<(Inspection, RunLog), ApiError> {
    let tenant = visit.authorize(Scope::RunsRead)?.tenant();
    let id = run_id(visit, visit.request.raw_segment(2))?;
    let runtime = &visit.app.runtime;
    let log = runtime.read_log(tenant, &id).await?.ok_or_else(no_such_run)?;
    let plan = runtime.workflows.plan(tenant, log.row.revision_id()).await?;
    let inspect = |log: RunLog| {
        let mut inspection = Inspection::empty(id, plan);
        for Entry { records: lines, time, .. } in &log.entries {
            for (line, _) in lines.with_sealed_parts() {
                inspection.fold(line.kind, line.subject, lines.share(line.payload), *time)?;
            }
        }
        Ok((inspection, log))
    };
    log.offload(runtime, inspect).await?
}

pub(in crate::console) async fn show(visit: Visit) -> Shown {
    let (inspection, log) = load(&visit).await?;
    let row = log.row.clone();
    let (run, events) =
        (inspection.run(), Vec::from_iter(log.entries.iter().flat_map(Entry::events)));
    let (plan, snapshot) = (run.plan(), throughline_json::to_value(&run.snapshot()));
    let summary = |index: NodeIndex| &snapshot["nodeStates"][&plan.nodes[index].id];
    let status = |index| status_in(&row, summary(index));
    let histories = timeline::histories(plan, &events);
    let start = events.first().map_or(visit.now, |event| event.entry.time);
    let end = row.ended_at.unwrap_or(visit.now);

    let inline = (0..plan.nodes.len()).filter(|node| plan.is_inline(*node));
    let listed = plan.order.iter().copied().chain(inline.filter(|node| !summary(*node).is_null()));
    let listed: Vec<_> = listed.collect();
    let selected = selection(&visit, plan, &listed, status);
    let link = |index: NodeIndex| visit.link_with("step", Some(&plan.nodes[index].id));
    let took = |index: NodeIndex| histories[index].duration(end).map(duration);
    let line = |&index: &NodeIndex| TimelineRow {
        id: plan.nodes[index].id.clone(),
        link: link(index),
        state: State::of(status(index)),
        duration: took(index).unwrap_or_else(|| status(index).to_owned()),
        bars: histories[index].bars(start, end),
        is_selected: selected == Some(index),
    };
    let timeline = listed.iter().map(line).collect();

    let mut graph = Graph::of(plan);
    for step in graph.iter_mut().flat_map(|graph| &mut graph.steps) {
        let index = step.index;
        let detail = took(index).unwrap_or_else(|| status(index).to_owned());
        step.caption = shortened(&format!("{} · {detail}", step.caption), 21);
        (step.state, step.link) = (Some(State::of(status(index))), Some(link(index)));
        step.is_selected = selected == Some(index);
    }
    for edge in graph.iter_mut().flat_map(|graph| &mut graph.edges) {
        edge.is_taken = edge.ends.iter().all(|node| !histories[*node].attempts.is_empty());
    }
    let panel = match selected {
        Some(node) => Some(
            StepPanel::new(&visit, (&row, &inspection), node, &histories[node], summary(node))
                .await?,
        ),
        None => None,
    };

    let is_ending = |event: &&Event| {
        EventType::parse(event.record.kind).is_some_and(|kind| kind.terminal_status().is_some())
    };
    let ending = events.last().filter(is_ending).map(payload).unwrap_or_default();
    let started = When::of_json(&snapshot["startedAt"], visit.now);
    let started = started.unwrap_or_else(|| When::new(start, visit.now));
    let event_row = |event: &Event| EventRow::new(event, event.entry.time.since(start));
    render(&Page {
        frame: visit.frame(),
        id: run_name(&row.id),
        workflow: plan.id.clone(),
        revision: row.revision,
        state: State::of(run.status().as_str()),
        is_live: !run.status().is_terminal(),
        duration: duration(end.since(started.at)),
        started,
        owner: text(&snapshot["owner"]["subject"]["subjectId"]),
        tags: run.tags().iter().map(|tag| (tag.clone(), encoded(tag))).collect(),
        relatives: relatives(run, &snapshot),
        offers: Offers::new(&visit, run),
        once: visit.new_idempotency_key(),
        error: ErrorView::of(&ending["error"]),
        failed_step: text(&ending["failedNodeId"]),
        interrupts: interrupts(&visit, run),
        graph,
        timeline,
        panel,
        inputs: Code::json(&snapshot["variables"]),
        outputs: ending.get("outputs").map(Code::json),
        event_count: events.len(),
        events: events[events.len().saturating_sub(SHOWN_EVENTS)..].iter().map(event_row).collect(),
    })
}

/// The step that was asked for, or else the one that most needs a look.
fn selection<'a>(
    visit: &Visit,
    plan: &Plan,
    listed: &[NodeIndex],
    status: impl Fn(NodeIndex) -> &'a str,
) -> Option<NodeIndex> {
    const URGENCY: [&str; 5] = ["completed", "running", "retrying", "suspended", "failed"];
    let asked = visit.query("step").and_then(|id| plan.index_by_id.get(&id).copied());
    let urgency = |node: &NodeIndex| URGENCY.iter().position(|name| *name == status(*node));
    asked.or_else(|| listed.iter().copied().max_by_key(urgency))
}

fn relatives(run: &Run, snapshot: &Value) -> Vec<(&'static str, String)> {
    let source = snapshot["parentRunId"].as_str().map(|id| local_id(id).to_owned());
    let relatives = [
        ("Parent", run.parent().map(run_name)),
        ("Forked from", source),
        ("Retried as", run.retried_as().map(run_name)),
    ];
    relatives.into_iter().filter_map(|(relation, id)| Some((relation, id?))).collect()
}

fn interrupts(visit: &Visit, run: &Run) -> Vec<InterruptRow> {
    let interrupts =
        run.open_interrupts().take(SHOWN_INTERRUPTS).map(|(step, open)| InterruptRow {
            title: in_written_order(&shortened(open.title().unwrap_or(step), 200)),
            step: step.to_owned(),
            since: When::new(open.requested_at, visit.now),
            id: local_id(&open.id).to_owned(),
        });
    interrupts.collect()
}

impl Offers {
    fn new(visit: &Visit, run: &Run) -> Self {
        let (status, fork) = (run.status(), visit.may(Scope::RunsCreate));
        let cancel = visit.may(Scope::RunsCancel)
            && !status.is_terminal()
            && status != RunStatus::Cancelling;
        Self {
            pause: cancel && status == RunStatus::Running,
            resume: cancel && status == RunStatus::Paused,
            cancel,
            retry: fork && status == RunStatus::Failed && run.can_continue(),
            fork,
            workflow: visit.may(Scope::ManifestRead),
        }
    }
}

impl EventRow {
    fn new(event: &Event, offset: Duration) -> Self {
        Self {
            sequence: event.sequence(),
            offset: duration(offset),
            kind: event.record.kind.to_owned(),
            step: event.record.subject.to_owned(),
            payload: shortened(event.record.payload, 400),
        }
    }
}
