//! How a run fails or is cancelled. Nothing may follow its terminal event, so it first learns the
//! outcome of the calls that it may have to undo, then undoes its steps, and then runs `on_failure`.

use throughline_protocol::Failure;

use crate::limits::LOG_TOO_LARGE;
use crate::plan::{NodeIndex, UnwindTrigger};
use crate::run::lifecycle::control;
use crate::run::log::{Ending, NodeCancelled, RunCancelled, RunFailed};
use crate::run::related::cancellation;
use crate::run::{
    DecisionBuilder, Phase, Run, TaskId, TaskState, children, compensation, schedule,
};

impl Run {
    /// Whether the run has failed or been cancelled, and has work to do before its terminal event.
    pub fn is_winding_down(&self) -> bool {
        self.state.ending.is_some() && self.state.end.is_none()
    }

    /// Whether a step that has a compensation still has a call or a child run in flight. The run
    /// must wait for that, since the compensation has to come after the effect and needs its
    /// outputs.
    pub(crate) fn awaits_outcome(&self, index: NodeIndex) -> bool {
        let (node, state) = (&self.plan.nodes[index], &self.state.nodes[index]);
        let is_in_flight = |task_state: &TaskState| match task_state.phase {
            Phase::AwaitingChildRun(_) => self.plan.awaits_cancelled_child_runs(index),
            _ if !node.is_command() => false,
            Phase::Deferred(_) => task_state.has_earlier_attempts(),
            Phase::Running | Phase::Suspended(_) => true,
            _ => self.must_repeat_call(index, task_state),
        };
        node.compensation.is_some()
            && match &state.children {
                Some(children) => children.active.values().any(is_in_flight),
                None => is_in_flight(&state.task),
            }
    }

    /// Whether a step that is stopping must still repeat this call, under the same idempotency key,
    /// to learn whether it had its effect.
    pub(crate) fn must_repeat_call(&self, node: NodeIndex, task_state: &TaskState) -> bool {
        let planned = &self.plan.nodes[node];
        planned.compensation.is_some()
            && planned.is_command()
            && match task_state.phase {
                Phase::Interrupted => true,
                Phase::Backoff(_) => {
                    task_state.waits_out_conflict()
                        || task_state.was_interrupted
                        || (self.state.ending.is_none() && self.is_loser_in_doubt(node))
                }
                _ => false,
            }
    }

    /// Whether the run would wait for the step even after its own time limit.
    pub(crate) fn outlasts_time_limit(&self, node: NodeIndex) -> bool {
        self.plan.unwinds_on.contains(&UnwindTrigger::CapBreach) && self.awaits_outcome(node)
    }

    /// Whether the step only waits for its calls in flight, and starts no new retry or child.
    pub(crate) fn is_stopping(&self, node: NodeIndex) -> bool {
        (self.state.ending.is_some() && !self.plan.is_inline(node))
            || self.is_failing_loop(node)
            || self.has_lost_race(node)
    }

    pub(crate) fn failure(&self) -> Option<&RunFailed> {
        self.state.ending.as_ref()?.failed.as_ref()
    }
}

/// Fails the run, unless it is ending already. A failure without a `node` counts as a breached
/// limit.
pub(crate) fn fail_run(builder: &mut DecisionBuilder, error: Failure, node: Option<NodeIndex>) {
    let trigger = node.map_or(UnwindTrigger::CapBreach, |_| UnwindTrigger::NodeFailure);
    let failed_node_id = node.map(|node| builder.node_id(TaskId::step(node)));
    let failed = RunFailed { error, duration_ms: 0, failed_node_id };
    end_run(builder, trigger, Ending { unwinds: false, failed: Some(failed), cancelled: None });
}

pub(crate) fn cancel_run(builder: &mut DecisionBuilder, cancelled: RunCancelled) {
    let ending = Ending { unwinds: false, failed: None, cancelled: Some(cancelled) };
    end_run(builder, UnwindTrigger::RunCancel, ending);
}

fn end_run(builder: &mut DecisionBuilder, trigger: UnwindTrigger, mut ending: Ending) {
    if builder.is_ending() {
        return;
    }
    let may_unwind = builder.plan.unwinds_on.contains(&trigger);

    for node in 0..builder.plan.nodes.len() {
        let is_awaited = may_unwind && builder.run.awaits_outcome(node);
        if !is_awaited {
            cancel_if_started(builder, node, ending.reason());
        }
        ending.unwinds |= is_awaited || (may_unwind && builder.run.can_undo(node));
    }
    if ending.unwinds || (ending.failed.is_some() && builder.plan.on_failure.is_some()) {
        control::lift_pause(builder, Some("to wind down"));
        builder.log(ending);
    } else {
        log_end(builder, ending);
    }
}

/// Advances a run that is winding down. Returns true if it yielded with work left.
pub(crate) fn wind_down(builder: &mut DecisionBuilder, ending: Ending) -> bool {
    if builder.run.state.log_bytes > builder.run.log_limit() {
        (0..builder.plan.nodes.len())
            .for_each(|node| cancel_if_started(builder, node, LOG_TOO_LARGE));
    } else if ending.unwinds
        && !(drain_calls(builder, ending.reason()) && compensation::unwind(builder))
    {
        return builder.has_yielded;
    } else if let Some(node) = builder.plan.on_failure.filter(|_| ending.failed.is_some()) {
        schedule::advance_step(builder, node);
        if !builder.run.phase(node).is_settled() {
            return builder.has_yielded;
        }
    }
    log_end(builder, ending);
    false
}

/// Cancels each step as soon as its outcome need no longer be awaited. Returns whether every
/// step has settled.
fn drain_calls(builder: &mut DecisionBuilder, reason: &str) -> bool {
    let mut all_settled = true;
    for &node in &builder.plan.clone().order {
        learn_outcome(builder, node);
        match builder.run.awaits_outcome(node) {
            true => all_settled = false,
            false => cancel_if_started(builder, node, reason),
        }
    }
    all_settled
}

/// Advances a step that is stopping: repeats the calls whose outcome it must learn, and asks its
/// child runs to cancel.
pub(crate) fn learn_outcome(builder: &mut DecisionBuilder, node: NodeIndex) {
    if builder.run.is_active_parent(TaskId::step(node)) {
        children::retry_due_children(builder, node);
    } else if builder.run.must_repeat_call(node, builder.task(TaskId::step(node))) {
        schedule::advance_step(builder, node);
    } else if builder.plan.awaits_cancelled_child_runs(node) {
        cancellation::request_child_run_cancels(builder, TaskId::step(node));
    }
}

fn log_end(builder: &mut DecisionBuilder, Ending { failed, cancelled, .. }: Ending) {
    let duration_ms = builder.elapsed_ms();
    if let Some(failed) = failed {
        builder.log(RunFailed { duration_ms, ..failed });
    } else if let Some(cancelled) = cancelled {
        builder.log(RunCancelled { duration_ms, ..cancelled });
    }
}

pub(crate) fn cancel_if_started(builder: &mut DecisionBuilder, node: NodeIndex, reason: &str) {
    let (task, phase) = (TaskId::step(node), builder.run.phase(node));
    if phase.is_active() {
        let node_id = builder.node_id(task);
        builder.log_at(task, NodeCancelled { node_id, reason: reason.to_owned() });
    }
}

impl Ending {
    fn reason(&self) -> &'static str {
        if self.failed.is_some() { "run-failed" } else { "run-cancelled" }
    }
}
