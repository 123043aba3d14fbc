//! What readers are shown of a run, such as the snapshot of `GET /runs/{runId}`. Nothing here changes one.

pub(super) mod inspection;

use std::borrow::Cow;

use throughline_json::{Object, Value};
use throughline_protocol::api::runs::{NodeStatus, NodeSummary, Snapshot};
use throughline_protocol::{Failure, RunEvent, RunStatus};

use crate::plan::{NodeIndex, Role};
use crate::run::state::State;
use crate::run::{Phase, Run};

impl Run {
    /// `None` for an inline step, such as a compensation, that has not started.
    pub fn node_summary(&self, index: NodeIndex) -> Option<NodeSummary> {
        let (node, state) = (self.plan.nodes.get(index)?, &self.state.nodes[index]);
        let status = match state.task.phase {
            Phase::Pending if node.role != Role::Step => return None,
            Phase::Pending => NodeStatus::Pending,
            Phase::Running
            | Phase::Deferred(_)
            | Phase::Published(_)
            | Phase::Interrupted
            | Phase::AwaitingChildRun(_) => NodeStatus::Running,
            Phase::Backoff(_) => NodeStatus::Retrying,
            Phase::Suspended(_) => NodeStatus::Suspended,
            Phase::Completed(_) => NodeStatus::Completed,
            Phase::Failed(_) => NodeStatus::Failed,
            Phase::Skipped => NodeStatus::Skipped,
            Phase::Cancelled => NodeStatus::Cancelled,
        };
        let passes = state.children.as_ref().map(|children| children.counts());
        let round = Some(state.round).filter(|round| *round > 0);
        Some(NodeSummary { status, attempts: state.task.starts, round, passes })
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        let (started, end) = (self.state.started.as_ref(), self.state.end.as_ref());
        let error = self.state.shown_error.as_ref().or(end.and_then(|end| end.error.as_ref()));
        let view = self.state.mask.view();
        let nodes = self.plan.nodes.iter().enumerate();
        let node_states = nodes
            .filter_map(|(index, node)| Some((Cow::from(&node.id), self.node_summary(index)?)));
        Snapshot {
            run_id: Cow::Borrowed(&self.id),
            workflow_id: Cow::Borrowed(&self.plan.id),
            status: self.status(),
            owner: started.map(|started| Cow::Borrowed(&started.owner)),
            event_log_schema_version: RunEvent::LOG_SCHEMA_VERSION,
            current_node_id: self.open_interrupts().next().map(|(node_id, _)| node_id.into()),
            error: error.map(Failure::without_retryable),
            started_at: self.state.started_at,
            completed_at: end.map(|end| end.at),
            inputs: started.map(|started| view.of(&started.inputs)),
            variables: view.of(self.variables()),
            channels: view.of(&self.state.channels),
            node_states: node_states.collect(),
            compensation_status: self.compensation_status(),
            configurable: self.state.configurable.clone(),
            tags: started.and_then(|started| started.tags.as_deref()).map(Cow::Borrowed),
            metadata: started.and_then(|started| view.of(&started.metadata)),
            parent_run_id: self.state.lineage.fork.as_ref().map(|fork| fork.source.clone()),
        }
    }

    /// About the size of the snapshot, without writing it.
    pub fn snapshot_bytes(&self) -> usize {
        const NODE_BYTES: usize = 64;
        let State { started, channels, configurable, .. } = &self.state;
        let (inputs, metadata) =
            started.as_ref().map(|run| (&run.inputs, run.metadata.as_ref())).unzip();
        let values = [inputs, Some(self.variables()), channels.as_ref(), configurable.as_ref()];
        let sizes = values
            .into_iter()
            .flatten()
            .map(Value::size)
            .chain(metadata.flatten().map(Object::size));
        sizes.fold(self.plan.nodes.len() * NODE_BYTES, usize::saturating_add)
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
