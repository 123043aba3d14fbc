//! Cancel, pause, resume and recovery.

use throughline_protocol::{ApiError, DrainPolicy, ErrorCode, Failure, RunId, RunStatus};

use crate::limits::MAX_LOST_CALLS;
use crate::run::decision::DecisionBuilder;
use crate::run::log::{
    Attempt, CallLost, Draining, RunCancelled, RunPaused, RunResumed, WorkflowRestored,
};
use crate::run::state::{Pause, Phase, Run};

pub(crate) const PARENT_CANCELLED: &str = "parent-cancelled";

/// Each check gives the error with which the run would refuse that request now.
impl Run {
    pub fn check_cancel(&self) -> Result<(), ApiError> {
        let status = self.live_status()?;
        if self.failure().is_some() {
            return Err(conflict(status, "the run has failed, and is winding down".to_owned()));
        }
        Ok(())
    }

    pub fn check_pause(&self) -> Result<(), ApiError> {
        self.require_status(RunStatus::Running, "paused")?;
        if self.is_winding_down() {
            let message = "a run that is winding down cannot be paused".to_owned();
            return Err(conflict(self.status(), message));
        }
        Ok(())
    }

    pub fn check_resume(&self) -> Result<(), ApiError> {
        self.require_status(RunStatus::Paused, "resumed")
    }

    fn live_status(&self) -> Result<RunStatus, ApiError> {
        match self.status() {
            ended if ended.is_terminal() => {
                let message = format!("the run has already ended as {ended}");
                Err(ApiError::new(ErrorCode::RunTerminal, message)
                    .with("runStatus", ended.as_str()))
            }
            live => Ok(live),
        }
    }

    fn require_status(&self, needed: RunStatus, verb: &str) -> Result<(), ApiError> {
        match self.live_status()? {
            status if status == needed => Ok(()),
            status => Err(conflict(status, format!("a run that is {status} cannot be {verb}"))),
        }
    }
}

impl DecisionBuilder<'_> {
    pub(crate) fn cancel(&mut self, reason: &Option<String>, by: &str) -> Result<(), ApiError> {
        self.run.check_cancel()?;
        self.cancel_run(RunCancelled {
            cancelled_by: by.to_owned(),
            duration_ms: 0,
            reason: reason.clone(),
            parent_run_id: self.run.parent().filter(|parent| parent.to_string() == by).cloned(),
        });
        Ok(())
    }

    pub(crate) fn cancel_for_parent(&mut self) -> Result<(), ApiError> {
        let parent = self.run.parent().map(RunId::to_string).unwrap_or_default();
        self.cancel(&Some(PARENT_CANCELLED.to_owned()), &parent)
    }

    pub(crate) fn pause(
        &mut self,
        reason: &Option<String>,
        policy: DrainPolicy,
    ) -> Result<(), ApiError> {
        self.run.check_pause()?;
        let reason = reason.clone();
        if policy == DrainPolicy::DrainCurrentNode {
            self.log(Draining { reason });
            return Ok(());
        }
        let interrupted = self.run.tasks().find(|(task, task_state)| {
            task_state.phase == Phase::Running && !self.plan.is_at_most_once(task.node)
        });
        self.log(RunPaused {
            drain_policy: policy,
            reason,
            interrupted_node_id: interrupted.map(|(task, _)| self.node_id(task)),
            interrupted_attempt: interrupted.map(|(_, task_state)| task_state.starts),
        });
        Ok(())
    }

    pub(crate) fn resume(&mut self, reason: &Option<String>) -> Result<(), ApiError> {
        self.run.check_resume()?;
        self.log_drained_pause();
        self.log(RunResumed { reason: reason.clone() });
        Ok(())
    }

    pub(crate) fn lift_pause(&mut self) {
        if self.run.state.pause.is_some() {
            self.log_drained_pause();
            self.log(RunResumed { reason: Some("to wind down".to_owned()) });
        }
    }

    /// Completes a draining pause once no call is in flight. A sleep is not waited for.
    pub(crate) fn finish_draining(&mut self) {
        if self.run.calls_in_flight().next().is_none() {
            self.log_drained_pause();
        }
    }

    fn log_drained_pause(&mut self) {
        if let Some(Pause::Draining(Draining { reason })) = &self.run.state.pause {
            self.log(RunPaused {
                drain_policy: DrainPolicy::DrainCurrentNode,
                reason: reason.clone(),
                interrupted_node_id: None,
                interrupted_attempt: None,
            });
        }
    }

    pub(crate) fn recover(&mut self, alive: &[Attempt]) {
        if self.has_ended() {
            return;
        }
        self.log(WorkflowRestored {
            from_snapshot_seq: self.run.next_sequence().saturating_sub(1),
        });
        let lost: Vec<_> =
            self.run.calls_in_flight().filter(|call| !alive.contains(call)).collect();
        for Attempt { task, .. } in lost {
            if self.plan.is_at_most_once(task.node) {
                self.suspend_in_doubt(task, "the host stopped before a reply came");
            } else if self.task(task).lost_calls < MAX_LOST_CALLS {
                self.log_at(task, CallLost {});
            } else {
                let message = format!("the host stopped during this call {MAX_LOST_CALLS} times");
                self.fail_task(
                    task,
                    Failure::permanent(ErrorCode::InternalError, "call-lost", message),
                );
            }
        }
    }
}

fn conflict(status: RunStatus, message: String) -> ApiError {
    ApiError::new(ErrorCode::RunStateConflict, message).with("runStatus", status.as_str())
}
