//! Refusals that only mean "wait": the server is still at work on an earlier attempt whose outcome is
//! unknown. The step then asks again, which uses none of its attempts.

use std::time::Duration;

use throughline_protocol::Failure;

use crate::limits::{CONFLICT_PATIENCE, MAX_RETRY_AFTER, UNDO_PATIENCE};
use crate::run::calls::side_effects::reason_of;
use crate::run::decision::DecisionBuilder;
use crate::run::log::{NodeRetried, TaskId};

const KEY_IN_USE: &str = "key-in-use";
const NOT_THERE_YET: &str = "not-there-yet";
const SHORTEST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

impl NodeRetried {
    /// Whether the step only asks again, which uses none of its attempts.
    pub(crate) fn waits_out_conflict(&self) -> bool {
        matches!(reason_of(&self.last_error), KEY_IN_USE | NOT_THERE_YET)
    }
}

impl DecisionBuilder<'_> {
    /// `refusal` is what the reply would have meant to a first attempt.
    pub(crate) fn wait_out_conflict(
        &mut self,
        task: TaskId,
        refusal: Failure,
        retry_after: Option<Duration>,
    ) {
        let cause = format!("{}, so an earlier attempt may still be under way", refusal.message);
        if self.plan.is_at_most_once(task.node) {
            return self.suspend_in_doubt(task, &cause);
        }
        let task_state = self.task(task);
        let waited =
            task_state.conflict_since.map_or(Duration::ZERO, |since| self.now.since(since));
        if waited >= CONFLICT_PATIENCE {
            let patience = humantime::format_duration(CONFLICT_PATIENCE);
            let message = format!(
                "{} for {patience}, so the outcome of an earlier attempt is unknown",
                refusal.message
            );
            let failure = Failure { message, ..refusal }.with("reason", "outcome-unknown");
            return self.fail_task(task, failure);
        }
        let error = Failure { message: cause, ..refusal }.with("reason", KEY_IN_USE);
        self.poll_again(task, error, waited, retry_after);
    }

    /// Whether the task compensates a request that may still be under way, and has time left to wait for it.
    pub(super) fn undoes_pending_request(&self, task: TaskId) -> bool {
        let is_in_doubt = |undone: TaskId| {
            self.plan.nodes[undone.node].is_command() && self.run.is_in_doubt(undone)
        };
        self.run.undone_by(task).is_some_and(is_in_doubt)
            && self.time_spent_on(task) < UNDO_PATIENCE
    }

    pub(crate) fn wait_for_effect(&mut self, task: TaskId, refusal: Failure) {
        let message =
            format!("{}, and the request that this undoes may still be under way", refusal.message);
        let error = Failure { message, ..refusal }.with("reason", NOT_THERE_YET);
        self.poll_again(task, error, self.time_spent_on(task), None);
    }

    /// Counted from the start of the whole step, so that a loop's children share one allowance.
    fn time_spent_on(&self, task: TaskId) -> Duration {
        self.now.since(self.task(TaskId::step(task.node)).first_started_at)
    }

    fn poll_again(
        &mut self,
        task: TaskId,
        error: Failure,
        waited: Duration,
        retry_after: Option<Duration>,
    ) {
        let delay = (waited / 2)
            .clamp(SHORTEST_WAIT, LONGEST_WAIT)
            .max(retry_after.unwrap_or_default().min(MAX_RETRY_AFTER));
        let retried = NodeRetried {
            node_id: self.node_id(task),
            attempt: self.task(task).starts,
            delay_ms: u64::try_from(delay.as_millis()).unwrap_or(u64::MAX),
            last_error: Failure { retryable: Some(true), ..error },
        };
        self.log_at(task, retried);
    }
}
