//! The panel for the step that is selected on a run's page.

use std::time::Duration;

use serde::de::DeserializeOwned;
use throughline_engine::plan::{NodeIndex, Role};
use throughline_engine::run::{
    NodeCancelled, NodeCompleted, NodeDispatched, NodeFailed, NodeRetried, NodeSkipped, Run,
};
use throughline_protocol::api::runs::NodeStatus;
use throughline_protocol::{EventType, Failure, RunId, Timestamp};
use throughline_service::approvals::Vote;
use throughline_service::runs::{LoggedEvent, RunDetails, StepInputs};

use super::timeline::{Attempt, StepHistory};

use crate::format::{capitalised, duration, in_utc, shortened};
use crate::highlight::Code;

/// The panel lists at most this many of the latest attempts, failed passes and child runs.
const MAX_ROWS: usize = 20;

pub(super) struct StepPanel<'a> {
    pub id: &'a str,
    pub kind: &'static str,
    pub status: &'static str,
    /// One-line notes, such as why the step was skipped.
    pub remarks: Vec<String>,
    pub error: Option<Failure>,
    /// The inputs, or the reason that they are not shown.
    pub inputs: Result<Code, &'static str>,
    pub outputs: Option<Code>,
    pub attempts: Vec<AttemptRow>,
    pub votes: Vec<Vote>,
    /// Each failed pass's id and message.
    pub failed_passes: Vec<(&'a str, String)>,
    pub children: Vec<RunId>,
    /// The event from which a branch would do this step again, if such a branch is allowed.
    pub branch_point: Option<u32>,
}

pub(super) struct AttemptRow {
    pub number: usize,
    pub status: &'static str,
    pub started_at: Timestamp,
    pub duration: String,
    pub error: String,
}

/// A step's status as the snapshot has it, except that nothing is pending in a run that has ended.
pub(super) fn step_status(run: &Run, index: NodeIndex) -> &'static str {
    match run.node_summary(index).map_or(NodeStatus::Pending, |summary| summary.status) {
        NodeStatus::Pending if run.status().is_terminal() => "not run",
        status => status.as_str(),
    }
}

impl<'a> StepPanel<'a> {
    /// `end` is when the run ended, or else now.
    pub fn new(
        details: &'a RunDetails,
        index: NodeIndex,
        history: &StepHistory<'a>,
        end: Timestamp,
    ) -> Self {
        let run = details.run();
        let (node, summary) = (&run.plan().nodes[index], run.node_summary(index));
        let (mut remarks, mut error, mut outputs) = (Vec::new(), None, None);
        match summary.as_ref().map(|summary| summary.status) {
            Some(NodeStatus::Completed) => {
                let event = latest::<NodeCompleted>(history, &node.id, EventType::NodeCompleted);
                outputs = event.map(|event| Code::json(&event.outputs));
            }
            Some(NodeStatus::Failed) => {
                let failed = latest::<NodeFailed>(history, &node.id, EventType::NodeFailed);
                error = failed.map(|failed| failed.error);
            }
            Some(NodeStatus::Skipped) => {
                let skipped = latest::<NodeSkipped>(history, &node.id, EventType::NodeSkipped);
                remarks.extend(skipped.map(|skipped| format!("Skipped: {}", skipped.reason)));
            }
            Some(NodeStatus::Cancelled) => {
                let event = latest::<NodeCancelled>(history, &node.id, EventType::NodeCancelled);
                remarks.extend(event.map(|event| format!("Cancelled: {}", event.reason)));
            }
            Some(NodeStatus::Retrying) => {
                let event = history.attempts.last().and_then(|attempt| attempt.ended.as_ref());
                remarks.extend(event.and_then(next_attempt));
            }
            _ => {}
        }
        if let Some(summary) = summary {
            remarks.extend(summary.passes.map(|passes| {
                format!("Passes: {} completed, {} failed", passes.completed, passes.failed)
            }));
            remarks.extend(summary.round.map(|round| format!("Times sent back: {round}")));
        }

        let attempt_row = |(index, attempt): (usize, &Attempt)| AttemptRow {
            number: index + 1,
            status: attempt.status,
            started_at: attempt.started.time,
            duration: duration(attempt.ended.map_or(end, |it| it.time).since(attempt.started.time)),
            error: attempt.ended.as_ref().map(error_message).unwrap_or_default(),
        };
        let attempts = history.attempts.iter().enumerate().rev().map(attempt_row);
        let newest_first = || history.events.iter().rev();
        let failed_passes = newest_first()
            .filter(|event| {
                event.event_type() == Some(EventType::NodeFailed) && event.node_id != node.id
            })
            .map(|event| (event.node_id, error_message(event)));
        let children = newest_first()
            .filter_map(|event| event.payload_if::<NodeDispatched>(EventType::NodeDispatched))
            .map(|dispatched| dispatched.child_run_id);
        let first_start = history.attempts.first().map(|first| first.started.sequence);
        Self {
            id: &node.id,
            kind: node.step_type.label(),
            status: step_status(run, index),
            remarks,
            error,
            inputs: match details.step_inputs(index) {
                StepInputs::Forbidden => Err("Shown to keys with the scope manifest:read."),
                StepInputs::Sensitive => Err("Hidden, since the step is sensitive."),
                StepInputs::Shown(inputs) if inputs.is_empty() => Err("None."),
                StepInputs::Shown(inputs) => Ok(Code::json(&inputs)),
            },
            outputs,
            attempts: attempts.take(MAX_ROWS).collect(),
            votes: Vote::latest(&history.events),
            failed_passes: failed_passes.take(MAX_ROWS).collect(),
            children: children.take(MAX_ROWS).collect(),
            branch_point: first_start
                .filter(|start| node.role == Role::Step && details.may_branch_from(*start)),
        }
    }
}

/// The payload of the step's latest event of one type, leaving out those of its passes.
fn latest<T: DeserializeOwned>(history: &StepHistory, id: &str, kind: EventType) -> Option<T> {
    let mut own = history.events.iter().rev().filter(|event| event.node_id == id);
    own.find_map(|event| event.payload_if(kind))
}

fn next_attempt(event: &LoggedEvent) -> Option<String> {
    let retried: NodeRetried = event.payload_if(EventType::NodeRetried)?;
    let due = event.time + Duration::from_millis(retried.delay_ms);
    Some(format!("The next attempt is due at {}", in_utc(&due)))
}

/// The message of a `node.failed` or a `node.retried`. It is empty for any other event.
fn error_message(event: &LoggedEvent) -> String {
    let failed = event.payload_if(EventType::NodeFailed).map(|failed: NodeFailed| failed.error);
    let retried = || event.payload_if(EventType::NodeRetried).map(|it: NodeRetried| it.last_error);
    let error = failed.or_else(retried);
    error.map(|error| capitalised(&shortened(&error.message, 300))).unwrap_or_default()
}
