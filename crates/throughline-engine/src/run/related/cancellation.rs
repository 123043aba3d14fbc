//! Cancelling the child run of a `workflow` step that has a compensation. The step must wait for
//! that run's report, since the run may have completed first, or done a part of its work.

use crate::plan::{Node, NodeIndex, Plan};
use crate::run::lifecycle::control;
use crate::run::log::{CancelRequested, ReportRequested, SideEffect};
use crate::run::{DecisionBuilder, Phase, Run, TaskId};
use crate::steps::Step;
use crate::steps::api::EffectClass;

impl Plan {
    pub(crate) fn awaits_cancelled_child_runs(&self, node: NodeIndex) -> bool {
        let node = &self.nodes[node];
        node.compensation.is_some()
            && matches!(&node.step, Step::Workflow(child) if child.propagates_cancellation)
    }
}

impl Node {
    /// Whether the step can have a side effect. A request with a safe method, such as `GET`,
    /// cannot, unless the step has a compensation or is marked irreversible.
    fn may_have_side_effects(&self) -> bool {
        match self.step_type.effect {
            _ if self.compensation.is_some() || self.is_irreversible => true,
            EffectClass::Command(_) => !self.step.has_policy(|policy| policy.is_read_only),
            EffectClass::Transactional(_) => true,
            EffectClass::Pure | EffectClass::Internal | EffectClass::Query(_) => false,
        }
    }
}

impl Run {
    /// What a run that has failed or been cancelled leaves for its parent to undo.
    pub(crate) fn remaining_side_effect(&self) -> SideEffect {
        let stands = |node: &NodeIndex| {
            self.plan.nodes[*node].may_have_side_effects()
                && (self.has_had_effect(*node) || self.state.nodes[*node].round > 0)
                && !self.is_undone(*node)
        };
        let mut standing = self.plan.order.iter().copied().filter(stands).peekable();
        let is_unsettled = |node: NodeIndex| {
            self.state.nodes[node].has_side_effect(|it| it == SideEffect::Unsettled)
        };
        if standing.peek().is_none() {
            SideEffect::Nothing
        } else if self.has_tried_undoing() || standing.any(is_unsettled) {
            SideEffect::Unsettled
        } else {
            SideEffect::Possible
        }
    }
}

/// Asks the child runs that the task and its children wait for to cancel and report.
pub(crate) fn request_child_run_cancels(builder: &mut DecisionBuilder, task: TaskId) {
    let waiting = builder.run.tasks_within(task).filter_map(|(task, task_state)| {
        (matches!(task_state.phase, Phase::AwaitingChildRun(_)) && !task_state.is_cancel_requested)
            .then_some(task)
    });
    for task in Vec::from_iter(waiting) {
        builder.log_at(task, CancelRequested {});
    }
}

/// Handles that request in the child run, which reports its end even if it has been cancelled
/// already.
pub(crate) fn cancel_and_report(builder: &mut DecisionBuilder) {
    if !builder.run.state.lineage.outbox.is_report_requested {
        builder.log(ReportRequested {});
    }
    // A run that has ended or failed refuses, and needs no cancelling.
    let _ = control::cancel_for_parent(builder);
}
