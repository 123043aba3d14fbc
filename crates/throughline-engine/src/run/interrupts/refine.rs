//! The refine loop: an approver sends the work back, and the steps up to the gate run again.
//!
//! The marker on the gate's `node.completed` is the only record of a round.

use throughline_json::{Array, Object, Value, json};
use throughline_protocol::{ErrorCode, Failure};

use crate::limits::MAX_HISTORY_ENTRY_BYTES;
use crate::plan::{NodeIndex, Refinement};
use crate::run::lifecycle::ending;
use crate::run::log::{
    CallbackRenewed, CapBreached, InterruptResolved, Rearmed, WorkflowLoopbackLimit,
};
use crate::run::schedule::start;
use crate::run::{DecisionBuilder, NodeState, Phase, Run, TaskId};
use crate::steps::approval::Action;

impl Run {
    /// The earlier rounds of the loop around a node, oldest first.
    pub(crate) fn history(&self, node: NodeIndex) -> Option<&Value> {
        static NONE: Value = Value::Array(Array::new());
        let gate = self.plan.refinement_around(node)?.gate;
        Some(self.state.histories.get(&gate).unwrap_or(&NONE))
    }

    /// The history, in the shape and within the size that OpenWOP gives a `historyInput` port.
    pub(crate) fn history_for_port(&self, node: NodeIndex) -> Option<Value> {
        let entries = self.history(node)?.as_array()?.iter().map(|entry| {
            let outputs = match entry["outputs"].size() {
                bytes if bytes > MAX_HISTORY_ENTRY_BYTES => json!({"truncated": true, "bytes": bytes}),
                _ => entry["outputs"].clone(),
            };
            json!({"round": entry["round"], "outputs": outputs, "refineFeedback": entry["refineFeedback"]})
        });
        Some(entries.collect())
    }

    /// Tells the approver which round this is, and withdraws `refine` once they are used up.
    pub(crate) fn show_rounds(&self, gate: NodeIndex, data: &mut Value) {
        let Some(refinement) = self.plan.refinement_closed_by(gate) else { return };
        let (round, most) = (self.state.nodes[gate].round, refinement.max_rounds);
        let exhausted = round >= most;
        data["loopback"] = json!({"round": round, "maxIterations": most, "exhausted": exhausted});
        if let Some(actions) = data["actions"].as_array_mut()
            && exhausted
            && !refinement.fails_when_exhausted
        {
            actions.retain(|action| action != Action::Refine.as_str());
        }
    }
}

/// Adds the round that the gate has just closed to the history, and resets the loop's steps to
/// pending.
pub(crate) fn rearm(run: &mut Run, gate: NodeIndex) {
    let Some(refinement) = run.plan.refinement_closed_by(gate) else { return };
    let nodes = &mut run.state.nodes;
    let round = nodes[gate].round + 1;
    let mut take = |node: NodeIndex| match std::mem::take(&mut nodes[node].task.phase) {
        Phase::Completed(outputs) => outputs,
        _ => Object::new(),
    };
    let (mut decision, outputs) = (take(gate), take(refinement.target));
    let (feedback, votes) = (decision.remove("feedback"), decision.remove("votes"));
    if let Value::Array(history) = run.state.histories.entry(gate).or_insert(json!([])) {
        history.push(json!({
            "round": round, "outputs": outputs, "refineFeedback": feedback,
            "votes": votes.unwrap_or(json!([])),
        }));
    }
    for &node in &refinement.region {
        for node in [Some(node), run.plan.nodes[node].notification].into_iter().flatten() {
            nodes[node] = NodeState { round, ..NodeState::default() };
        }
    }
}

/// Acts on a `refine` that has decided the gate.
pub(crate) fn send_back(
    builder: &mut DecisionBuilder,
    refinement: &Refinement,
    resolved: InterruptResolved,
    outputs: Object,
) {
    let (gate, plan) = (TaskId::step(refinement.gate), builder.plan.clone());
    super::log_resumption(builder, gate, resolved);
    let round = builder.run.state.nodes[gate.node].round + 1;
    if round > refinement.max_rounds {
        return exceed_rounds(builder, gate, refinement.max_rounds);
    }
    for &node in &refinement.region {
        let own = Some(node).filter(|node| *node != gate.node);
        for node in [own, plan.nodes[node].notification].into_iter().flatten() {
            ending::cancel_if_started(builder, node, "sent-back");
        }
    }
    let id = |node: &NodeIndex| plan.nodes[*node].id.clone();
    let marker = Rearmed {
        edge_id: refinement.edge_id.clone(),
        target_node_id: id(&refinement.target),
        round,
        rearmed: refinement.region.iter().map(id).collect(),
    };
    let outputs = start::in_dialect(builder, gate, outputs);
    if let Err(failure) = builder.complete_node(gate, outputs, Some(marker)) {
        return builder.fail_task(gate, failure);
    }
    for &wait in &refinement.renewed_callbacks {
        builder.log_at(TaskId::step(wait), CallbackRenewed { round });
    }
}

fn exceed_rounds(builder: &mut DecisionBuilder, gate: TaskId, limit: u32) {
    const KIND: &str = "loopback-iterations";
    let node_id = builder.node_id(gate);
    let reached = WorkflowLoopbackLimit { node_id: node_id.clone(), iterations: limit, limit };
    builder.log_at(gate, reached);
    let (kind, limit) = (KIND.to_owned(), u64::from(limit));
    builder.log(CapBreached { kind, limit, observed: limit + 1, node_id: Some(node_id) });
    let message = format!("the work was sent back more than {limit} times");
    let failure =
        Failure::permanent(ErrorCode::LoopLimitExceeded, KIND, message).with("limit", limit);
    builder.fail_task(gate, failure.clone());
    ending::fail_run(builder, failure, Some(gate.node));
}
