//! Cancel, pause, resume and recovery.

use throughline_protocol::{ApiError, DrainPolicy, ErrorCode, Failure, RunId, RunStatus};

use crate::limits::MAX_LOST_CALLS;
use crate::run::calls::at_most_once;
use crate::run::lifecycle::ending;
use crate::run::log::{CallLost, Draining, RunCancelled, RunPaused, RunResumed, WorkflowRestored};
use crate::run::state::Pause;
use crate::run::{Attempt, DecisionBuilder, Phase, Run};

pub(crate) const PARENT_CANCELLED: &str = "parent-cancelled";

/// Each check gives the error with which the run would refuse that request now.
impl Run {
    pub fn check_cancel(&self) -> Result<(), ApiError> {
        live_status(self)?;
        if self.failure().is_some() {
            return Err(self.conflict("the run has failed, and is winding down"));
        }
        Ok(())
    }

    pub fn check_pause(&self) -> Result<(), ApiError> {
        require_status(self, RunStatus::Running, "paused")?;
        if self.is_winding_down() {
            return Err(self.conflict("a run that is winding down cannot be paused"));
        }
        Ok(())
    }

    pub fn check_resume(&self) -> Result<(), ApiError> {
        require_status(self, RunStatus::Paused, "resumed")
    }
}

fn live_status(run: &Run) -> Result<RunStatus, ApiError> {
    match run.status() {
        ended if ended.is_terminal() => {
            let message = format!("the run has already ended as {ended}");
            Err(ApiError::new(ErrorCode::RunTerminal, message).with("runStatus", ended.as_str()))
        }
        live => Ok(live),
    }
}

fn require_status(run: &Run, needed: RunStatus, verb: &str) -> Result<(), ApiError> {
    match live_status(run)? {
        status if status == needed => Ok(()),
        status => Err(run.conflict(format!("a run that is {status} cannot be {verb}"))),
    }
}

pub(crate) fn cancel(
    builder: &mut DecisionBuilder,
    reason: Option<&str>,
    by: &str,
) -> Result<(), ApiError> {
    builder.run.check_cancel()?;
    let parent_run_id = builder.run.parent().filter(|parent| parent.to_string() == by).cloned();
    let (cancelled_by, reason) = (by.to_owned(), reason.map(str::to_owned));
    ending::cancel_run(
        builder,
        RunCancelled { cancelled_by, duration_ms: 0, reason, parent_run_id },
    );
    Ok(())
}

pub(crate) fn cancel_for_parent(builder: &mut DecisionBuilder) -> Result<(), ApiError> {
    let parent = builder.run.parent().map(RunId::to_string).unwrap_or_default();
    cancel(builder, Some(PARENT_CANCELLED), &parent)
}

pub(crate) fn pause(
    builder: &mut DecisionBuilder,
    reason: Option<String>,
    policy: DrainPolicy,
) -> Result<(), ApiError> {
    builder.run.check_pause()?;
    if policy == DrainPolicy::DrainCurrentNode {
        builder.log(Draining { reason });
        return Ok(());
    }
    let interrupted = builder.run.tasks().find(|(task, task_state)| {
        task_state.phase == Phase::Running && !builder.plan.is_at_most_once(task.node)
    });
    builder.log(RunPaused {
        drain_policy: policy,
        reason,
        interrupted_node_id: interrupted.map(|(task, _)| builder.node_id(task)),
        interrupted_attempt: interrupted.map(|(_, task_state)| task_state.starts),
    });
    Ok(())
}

pub(crate) fn resume(builder: &mut DecisionBuilder, reason: Option<&str>) -> Result<(), ApiError> {
    builder.run.check_resume().map(|()| lift_pause(builder, reason))
}

/// Does nothing unless the run is paused.
pub(crate) fn lift_pause(builder: &mut DecisionBuilder, reason: Option<&str>) {
    if builder.run.state.pause.is_some() {
        log_drained_pause(builder);
        builder.log(RunResumed { reason: reason.map(str::to_owned) });
    }
}

/// Completes a draining pause once no call is in flight. A sleep is not waited for.
pub(crate) fn finish_draining(builder: &mut DecisionBuilder) {
    if builder.run.calls_in_flight().next().is_none() {
        log_drained_pause(builder);
    }
}

fn log_drained_pause(builder: &mut DecisionBuilder) {
    if let Some(Pause::Draining(Draining { reason })) = &builder.run.state.pause {
        builder.log(RunPaused {
            drain_policy: DrainPolicy::DrainCurrentNode,
            reason: reason.clone(),
            interrupted_node_id: None,
            interrupted_attempt: None,
        });
    }
}

pub(crate) fn recover(builder: &mut DecisionBuilder, alive: &[Attempt]) {
    if builder.has_ended() {
        return;
    }
    let from_snapshot_seq = builder.run.next_sequence().saturating_sub(1);
    builder.log(WorkflowRestored { from_snapshot_seq });
    let lost: Vec<_> = builder.run.calls_in_flight().filter(|call| !alive.contains(call)).collect();
    for Attempt { task, .. } in lost {
        if builder.plan.is_at_most_once(task.node) {
            at_most_once::suspend_in_doubt(builder, task, "the host stopped before a reply came");
        } else if builder.task(task).lost_calls < MAX_LOST_CALLS {
            builder.log_at(task, CallLost {});
        } else {
            let message = format!("the host stopped during this call {MAX_LOST_CALLS} times");
            let failure = Failure::permanent(ErrorCode::InternalError, "call-lost", message);
            builder.fail_task(task, failure);
        }
    }
}
