//! Refusals that only mean "wait": the server is still working on an earlier attempt whose outcome
//! is unknown. The step then polls, which uses none of its attempts.

use std::time::Duration;

use throughline_protocol::Failure;

use crate::limits::{CONFLICT_PATIENCE, UNDO_PATIENCE};
use crate::run::calls::at_most_once;
use crate::run::calls::retry::log_retry;
use crate::run::calls::side_effects::reason_of;
use crate::run::log::NodeRetried;
use crate::run::{DecisionBuilder, TaskId};

const KEY_IN_USE: &str = "key-in-use";
const NOT_THERE_YET: &str = "not-there-yet";
const SHORTEST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

impl NodeRetried {
    /// Whether this retry is such a poll.
    pub(crate) fn waits_out_conflict(&self) -> bool {
        matches!(reason_of(&self.last_error), KEY_IN_USE | NOT_THERE_YET)
    }
}

/// Polls until the idempotency key is free. `refusal` is the failure that the reply would have been
/// for a first attempt.
pub(crate) fn wait_out_conflict(
    builder: &mut DecisionBuilder,
    task: TaskId,
    refusal: Failure,
    retry_after: Option<Duration>,
) {
    let cause = format!("{}, so an earlier attempt may still be under way", refusal.message);
    if builder.plan.is_at_most_once(task.node) {
        return at_most_once::suspend_in_doubt(builder, task, &cause);
    }
    let waited = builder.now.since(builder.task(task).conflict_since.unwrap_or(builder.now));
    if waited >= CONFLICT_PATIENCE {
        let (said, patience) = (&refusal.message, humantime::format_duration(CONFLICT_PATIENCE));
        let message =
            format!("{said} for {patience}, so the outcome of an earlier attempt is unknown");
        let failure = Failure { message, ..refusal }.with("reason", "outcome-unknown");
        return builder.fail_task(task, failure);
    }
    let error = Failure { message: cause, retryable: Some(true), ..refusal };
    log_retry(builder, task, error.with("reason", KEY_IN_USE), poll_delay(waited), retry_after);
}

/// Whether the task compensates a request that may still be running, and has time left to wait for
/// it.
pub(super) fn undoes_pending_request(builder: &DecisionBuilder, task: TaskId) -> bool {
    let is_in_doubt = |undone: TaskId| {
        builder.plan.nodes[undone.node].is_command() && builder.run.is_in_doubt(undone)
    };
    builder.run.undone_by(task).is_some_and(is_in_doubt)
        && time_spent_on(builder, task) < UNDO_PATIENCE
}

pub(crate) fn wait_for_effect(builder: &mut DecisionBuilder, task: TaskId, refusal: Failure) {
    let message =
        format!("{}, and the request that this undoes may still be under way", refusal.message);
    let error = Failure { message, retryable: Some(true), ..refusal }.with("reason", NOT_THERE_YET);
    log_retry(builder, task, error, poll_delay(time_spent_on(builder, task)), None);
}

/// How long the step has run. Its children share this one allowance.
fn time_spent_on(builder: &DecisionBuilder, task: TaskId) -> Duration {
    builder.now.since(builder.task(TaskId::step(task.node)).first_started_at)
}

fn poll_delay(waited: Duration) -> Duration {
    (waited / 2).clamp(SHORTEST_WAIT, LONGEST_WAIT)
}
