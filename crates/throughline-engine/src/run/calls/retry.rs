//! Whether a failed attempt is made again, and after how long.

use std::time::Duration;

use sha2::{Digest, Sha256};
use throughline_protocol::Failure;

use crate::limits::MAX_RETRY_AFTER;
use crate::plan::Retry;
use crate::run::calls::at_most_once::{self, leaves_doubt};
use crate::run::log::{NodeRetried, millis};
use crate::run::{DecisionBuilder, TaskId};

/// Schedules another attempt if the failure, the step's policy and the run's budget allow one,
/// and fails the step if not.
pub(crate) fn retry_or_fail(
    builder: &mut DecisionBuilder,
    task: TaskId,
    error: Failure,
    retry_after: Option<Duration>,
) {
    if builder.plan.is_at_most_once(task.node) && leaves_doubt(&error) {
        return at_most_once::suspend_in_doubt(builder, task, &error.message);
    }
    let (policy, state) = (builder.plan.nodes[task.node].retry, builder.task(task));
    let may_retry = error.retryable == Some(true)
        && state.failures + 1 < policy.attempts
        && builder.run.has_retries_left();
    if !may_retry {
        return builder.fail_task(task, error);
    }
    let node_id = builder.plan.id_of(task);
    // The run's id is random, so its hash serves as jitter without the engine drawing any.
    let jitter = Sha256::digest(format!("{} {node_id} {}", builder.run.id, state.failures))[0];
    let delay = backoff(policy, state.failures, f64::from(jitter) / 256.0);
    log_retry(builder, task, error, delay, retry_after);
}

/// Schedules the next attempt after `delay`, or later if the server has asked for that.
pub(super) fn log_retry(
    builder: &mut DecisionBuilder,
    task: TaskId,
    last_error: Failure,
    delay: Duration,
    retry_after: Option<Duration>,
) {
    let delay_ms = millis(delay.max(retry_after.unwrap_or_default().min(MAX_RETRY_AFTER)));
    let (node_id, attempt) = (builder.node_id(task), builder.task(task).starts);
    builder.log_at(task, NodeRetried { node_id, attempt, delay_ms, last_error });
}

/// The wait after `earlier_failures` + 1 failures. Jitter, from 0 to 1, adds up to a quarter, so a
/// wait is never shorter than the one that was asked for.
fn backoff(policy: Retry, earlier_failures: u32, jitter: f64) -> Duration {
    let growth = policy.factor.powf(f64::from(earlier_failures));
    let longest = policy.max_delay.max(policy.delay).as_secs_f64();
    let seconds = (policy.delay.as_secs_f64() * growth).min(longest) * (1.0 + jitter / 4.0);
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_the_longest_and_jitter_adds_at_most_a_quarter() {
        let policy = Retry { max_delay: Duration::from_secs(3), ..Retry::default() };
        let waits = |jitter| [0, 1, 2, 3, 99].map(|n| backoff(policy, n, jitter).as_millis());
        assert_eq!(waits(0.0), [500, 1000, 2000, 3000, 3000]);
        assert_eq!(waits(1.0), [625, 1250, 2500, 3750, 3750]);
    }
}
