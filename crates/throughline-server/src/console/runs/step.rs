//! The panel for the one step that a run's page has selected.

use throughline_engine::definition::short_type_name;
use throughline_engine::flow::Role;
use throughline_engine::plan::{NodeIndex, Plan};
use throughline_engine::run::Inspection;
use throughline_json::Value;
use throughline_protocol::text::shortened;
use throughline_protocol::{ApiError, EventType, Scope};
use throughline_store::{Event, RunRow};

use super::timeline::{Attempt, StepHistory};
use super::votes::{self, Vote};
use crate::console::code::Code;
use crate::console::show::{State, When, capitalised, duration, local_id, text};
use crate::console::visit::Visit;

/// The panel lists this many of the latest attempts, and as many faults of a loop's passes.
const SHOWN: usize = 20;

pub(super) struct StepPanel {
    pub id: String,
    pub kind: String,
    pub state: State,
    /// Facts in a line each, such as why it was skipped.
    pub remarks: Vec<String>,
    pub error: Option<ErrorView>,
    /// Or why they are not shown.
    pub inputs: Result<Code, &'static str>,
    pub outputs: Option<Code>,
    pub attempts: Vec<AttemptRow>,
    pub votes: Vec<Vote>,
    pub failed_passes: Vec<(String, String)>,
    pub children: Vec<String>,
    /// The event to branch at, to do the step again.
    pub first_sequence: Option<u32>,
}

pub(super) struct ErrorView {
    pub code: String,
    pub message: String,
    pub details: Option<Code>,
}

pub(super) struct AttemptRow {
    pub number: usize,
    pub state: State,
    pub started: When,
    pub duration: String,
    pub error: String,
}

pub(super) fn payload(event: &Event) -> Value {
    throughline_json::from_str(event.record.payload).unwrap_or_default()
}

/// A step's state, from its entry in the snapshot. In an ended run, none is pending any more.
pub(super) fn status_in<'a>(row: &RunRow, summary: &'a Value) -> &'a str {
    match summary["status"].as_str() {
        None | Some("pending") if row.ended_at.is_some() => "not run",
        status => status.unwrap_or("pending"),
    }
}

impl ErrorView {
    pub fn of(error: &Value) -> Option<Self> {
        Some(Self {
            message: capitalised(error["message"].as_str()?),
            code: text(&error["code"]),
            details: error.get("details").map(Code::json),
        })
    }
}

/// The message of a `node.failed` or a `node.retried`.
fn message_of(event: &Event) -> String {
    let payload = payload(event);
    let error = payload.get("error").unwrap_or(&payload["lastError"]);
    capitalised(&shortened(&text(&error["message"]), 300))
}

impl StepPanel {
    /// `summary` is the step's entry in the run's snapshot.
    pub async fn new(
        visit: &Visit,
        (row, inspection): (&RunRow, &Inspection),
        index: NodeIndex,
        history: &StepHistory<'_>,
        summary: &Value,
    ) -> Result<Self, ApiError> {
        let inputs = inputs(visit, row, inspection, index).await?;
        let node = &inspection.run().plan().nodes[index];
        let status = status_in(row, summary);
        let of_kind = |kind: EventType| {
            history.events.iter().rev().filter(move |event| event.record.kind == kind.as_str())
        };
        let ending = |kind: EventType| {
            let own = of_kind(kind).find(|event| event.record.subject == node.id);
            own.filter(|_| kind.as_str().ends_with(status)).map(payload).unwrap_or_default()
        };
        let mut remarks = Vec::new();
        for (kind, verb) in
            [(EventType::NodeSkipped, "Skipped"), (EventType::NodeCancelled, "Cancelled")]
        {
            remarks.extend(ending(kind)["reason"].as_str().map(|why| format!("{verb}: {why}")));
        }
        if let Some(passes) = summary.get("passes") {
            let [completed, failed] = ["completed", "failed"].map(|name| &passes[name]);
            remarks.push(format!("Passes: {completed} completed, {failed} failed"));
        }
        remarks.extend(summary.get("round").map(|round| format!("Times sent back: {round}")));

        let attempt = |(index, attempt): (usize, &Attempt)| {
            let (start, end) =
                (attempt.started.entry.time, attempt.ended.map(|end| end.entry.time));
            AttemptRow {
                number: index + 1,
                state: State::of(attempt.state),
                started: When::new(start, visit.now),
                duration: duration(end.or(row.ended_at).unwrap_or(visit.now).since(start)),
                error: attempt.ended.as_ref().map(message_of).unwrap_or_default(),
            }
        };
        let failed_passes =
            of_kind(EventType::NodeFailed).filter(|one| one.record.subject != node.id);
        let child = |event| local_id(&text(&payload(event)["childRunId"])).to_owned();
        Ok(Self {
            id: node.id.clone(),
            kind: short_type_name(&node.type_id).to_owned(),
            state: State::of(status),
            remarks,
            error: ErrorView::of(&ending(EventType::NodeFailed)["error"]),
            inputs,
            outputs: ending(EventType::NodeCompleted).get("outputs").map(Code::json),
            attempts: history.attempts.iter().enumerate().rev().take(SHOWN).map(attempt).collect(),
            votes: votes::of(&node.id, &history.events, visit.now),
            failed_passes: Vec::from_iter(
                failed_passes
                    .take(SHOWN)
                    .map(|one| (one.record.subject.to_owned(), message_of(one))),
            ),
            children: of_kind(EventType::NodeDispatched).take(SHOWN).map(child).collect(),
            first_sequence: (history.attempts.first().map(|first| first.started.sequence()))
                .filter(|_| node.ties.role == Role::Step),
        })
    }
}

/// They show the workflow's own text, so they take the scope that its definition does.
async fn inputs(
    visit: &Visit,
    row: &RunRow,
    inspection: &Inspection,
    index: NodeIndex,
) -> Result<Result<Code, &'static str>, ApiError> {
    if !visit.may(Scope::ManifestRead) {
        return Ok(Err("Shown to keys with the scope manifest:read."));
    }
    let revision = visit.app.runtime.workflows.revision(&row.tenant, row.revision_id()).await?;
    let definition = throughline_json::from_str(&revision.definition).unwrap_or_default();
    let node = definition_of(inspection.run().plan(), &definition, index);
    Ok(match inspection.inputs(index, node) {
        None => Err("Hidden, since the step is sensitive."),
        Some(inputs) if inputs.is_empty() => Err("None."),
        Some(inputs) => Ok(Code::json(&inputs)),
    })
}

fn definition_of<'a>(plan: &Plan, workflow: &'a Value, index: NodeIndex) -> &'a Value {
    let nodes = &workflow["nodes"];
    match plan.nodes[index].ties.role {
        Role::Step => &nodes[index],
        Role::Compensation { owner } => &nodes[owner]["settings"]["compensate"],
        Role::Notification { owner } => &nodes[owner]["settings"]["notify"],
        Role::OnFailure => &workflow["metadata"]["customProperties"]["throughline"]["onFailure"],
    }
}
