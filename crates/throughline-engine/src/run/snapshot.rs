//! A run's state, as `GET /runs/{runId}` shows it.

use serde::{Serialize, Serializer};
use throughline_json::{Object, Value};
use throughline_protocol::{Failure, Owner, RunEvent, RunId, RunStatus, Timestamp};

use super::CompensationStatus;
use super::children::ChildCounts;
use super::state::{Phase, Run, State};
use crate::flow::Role;
use crate::plan::NodeIndex;

/// OpenWOP's view of a run.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot<'a> {
    pub run_id: &'a RunId,
    pub workflow_id: &'a str,
    pub status: RunStatus,
    pub owner: Option<&'a Owner>,
    pub event_log_schema_version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_node_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Timestamp>,
    pub inputs: Option<Value>,
    pub variables: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channels: Option<Value>,
    node_states: NodeStates<'a>,
    pub compensation_status: CompensationStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configurable: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<&'a Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_run_id: Option<&'a RunId>,
}

#[derive(Debug)]
struct NodeStates<'a>(&'a Run);

/// One step's entry in `nodeStates`.
#[derive(Debug, Serialize)]
pub struct NodeSummary {
    pub status: &'static str,
    pub attempts: u32,
    /// How often a refine loop has sent the step back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passes: Option<ChildCounts>,
}

impl Serialize for NodeStates<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let nodes = self.0.plan.nodes.iter().enumerate();
        serializer.collect_map(
            nodes.filter_map(|(index, node)| Some((&node.id, self.0.node_summary(index)?))),
        )
    }
}

impl Run {
    /// `None` for an inline step, such as a compensation, that has not started.
    pub fn node_summary(&self, index: NodeIndex) -> Option<NodeSummary> {
        let (node, state) = (self.plan.nodes.get(index)?, &self.state.nodes[index]);
        let status = match state.task.phase {
            Phase::Pending if node.ties.role != Role::Step => return None,
            Phase::Pending => "pending",
            Phase::Running
            | Phase::Deferred(_)
            | Phase::Published { .. }
            | Phase::Interrupted
            | Phase::AwaitingChildRun(_) => "running",
            Phase::Backoff { .. } => "retrying",
            Phase::Suspended(_) => "suspended",
            Phase::Completed(_) => "completed",
            Phase::Failed(_) => "failed",
            Phase::Skipped => "skipped",
            Phase::Cancelled => "cancelled",
        };
        let passes = state.children.as_ref().map(|children| children.counts());
        let round = Some(state.round).filter(|round| *round > 0);
        Some(NodeSummary { status, attempts: state.task.starts, round, passes })
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        let (started, end) = (self.state.started.as_ref(), self.state.end.as_ref());
        let error = self.state.shown_error.as_ref().or(end.and_then(|end| end.error.as_ref()));
        let view = self.state.mask.view();
        Snapshot {
            run_id: &self.id,
            workflow_id: &self.plan.id,
            status: self.status(),
            owner: started.map(|started| &started.owner),
            event_log_schema_version: RunEvent::LOG_SCHEMA_VERSION,
            current_node_id: self.open_interrupts().next().map(|(node_id, _)| node_id),
            error: error.map(Failure::without_retryable),
            started_at: self.state.started_at,
            completed_at: end.map(|end| end.at),
            inputs: started.map(|started| view.of(&started.inputs)),
            variables: view.of(self.variables()),
            channels: view.of(&self.state.channels),
            node_states: NodeStates(self),
            compensation_status: self.compensation_status(),
            configurable: self.state.configurable.as_ref(),
            tags: started.and_then(|started| started.tags.as_ref()),
            metadata: started.and_then(|started| view.of(&started.metadata)),
            parent_run_id: self.state.lineage.fork.as_ref().map(|fork| &fork.source),
        }
    }

    /// About the size of the snapshot, without writing it.
    pub fn snapshot_bytes(&self) -> usize {
        const NODE_BYTES: usize = 64;
        let State { started, channels, configurable, .. } = &self.state;
        let (inputs, metadata) =
            started.as_ref().map(|run| (&run.inputs, run.metadata.as_ref())).unzip();
        let values = [inputs, Some(self.variables()), channels.as_ref(), configurable.as_ref()]
            .into_iter()
            .flatten();
        values
            .map(Value::size)
            .chain(metadata.flatten().map(Object::size))
            .fold(self.plan.nodes.len() * NODE_BYTES, usize::saturating_add)
    }

    /// A strong entity tag for the snapshot. A pause or a cancellation can show in the snapshot
    /// before its event is logged, so it adds a suffix to the tag.
    pub fn etag(&self) -> String {
        let mark = match self.status() {
            RunStatus::Pending => "-pending",
            RunStatus::Paused => "-paused",
            RunStatus::Cancelling => "-cancelling",
            _ => "",
        };
        match (self.state.visible_sequence, self.state.visible_child_changes) {
            (sequence, 0) => format!("\"{sequence}{mark}\""),
            (sequence, changes) => format!("\"{sequence}.{changes}{mark}\""),
        }
    }
}
