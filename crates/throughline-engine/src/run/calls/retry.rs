//! Whether a failed attempt is made again, and after how long.

use std::time::Duration;

use sha2::{Digest, Sha256};
use throughline_protocol::{Failure, Timestamp};

use crate::limits::{DEFAULT_ATTEMPTS, MAX_RETRY_AFTER, OUTAGE_ATTEMPTS, THROTTLE_PATIENCE};
use crate::plan::Retry;
use crate::run::calls::at_most_once::{self, leaves_doubt};
use crate::run::calls::side_effects::{detail, had_no_effect, reason_of, status_of};
use crate::run::log::{NodeRetried, millis};
use crate::run::{DecisionBuilder, TaskId, TaskState};
use crate::steps::api::{RateLimit, retry_after_in};

/// Marks, in its details, the error of an attempt after which the step only waits for the server.
const THROTTLED: &str = "throttled";

impl NodeRetried {
    pub(crate) fn uses_attempt(&self) -> bool {
        !self.waits_out_conflict()
            && !RateLimit::is_postponement(&self.last_error)
            && detail(&self.last_error, THROTTLED).is_none()
    }
}

impl TaskState {
    pub(crate) fn count_retry(&mut self, retried: &NodeRetried, time: Timestamp) {
        self.failures += u32::from(retried.uses_attempt());
        if detail(&retried.last_error, THROTTLED).is_some() {
            self.throttled_for += Duration::from_millis(retried.delay_ms);
        }
        self.is_postponed = RateLimit::is_postponement(&retried.last_error);
        // A call that was never sent says nothing of earlier ones.
        if !self.is_postponed {
            self.was_interrupted = false;
            self.conflict_since =
                retried.waits_out_conflict().then(|| self.conflict_since.unwrap_or(time));
        }
    }
}

/// Schedules another attempt if the failure, the step's policy and the run's budget allow one,
/// and fails the step if not.
pub(crate) fn retry_or_fail(
    builder: &mut DecisionBuilder,
    task: TaskId,
    error: Failure,
    retry_after: Option<Duration>,
) {
    let retry_after = retry_after.or_else(|| retry_after_in(&error));
    if RateLimit::is_postponement(&error) {
        return log_retry(builder, task, error, retry_after.unwrap_or_default(), None);
    }
    if builder.plan.is_at_most_once(task.node) && leaves_doubt(&error) {
        return at_most_once::suspend_in_doubt(builder, task, &error.message);
    }
    if error.retryable != Some(true) {
        return builder.fail_task(task, error);
    }
    let (node, state) = (&builder.plan.nodes[task.node], builder.task(task));
    let (policy, failures, throttled_for) = (node.retry, state.failures, state.throttled_for);
    // The run's id is random, so its hash serves as jitter without the engine drawing any.
    let seed = format!("{} {} {}", builder.run.id, builder.plan.id_of(task), state.starts);
    let jitter = f64::from(Sha256::digest(seed)[0]) / 256.0;

    let is_throttled = retry_after.is_some() || status_of(&error) == Some(429);
    if is_throttled && policy.attempts.is_none() && throttled_for < THROTTLE_PATIENCE {
        let delay = throttled_delay(policy, throttled_for, retry_after.is_some(), jitter);
        return log_retry(builder, task, error.with(THROTTLED, true), delay, retry_after);
    }
    let is_outage = is_outage(&error, node.step.has_policy(|policy| policy.uses_model));
    let by_failure = if is_outage { OUTAGE_ATTEMPTS } else { DEFAULT_ATTEMPTS };
    if failures + 1 >= policy.attempts.unwrap_or(by_failure) || !builder.run.has_retries_left() {
        return builder.fail_task(task, error);
    }
    log_retry(builder, task, error, backoff(policy, failures, jitter), retry_after);
}

/// Whether the failure is one that a server gives while it restarts. A model call that broke off may
/// have been paid for.
fn is_outage(error: &Failure, uses_model: bool) -> bool {
    status_of(error).is_some()
        || had_no_effect(error)
        || (!uses_model && matches!(reason_of(error), "connect" | "timeout" | "store"))
}

/// The least wait for a server that is busy. It grows with the time already spent, and faster if the
/// server names no time.
fn throttled_delay(policy: Retry, so_far: Duration, is_named: bool, jitter: f64) -> Duration {
    const LONGEST: Duration = Duration::from_secs(60);
    let delay = (if is_named { so_far / 10 } else { so_far }).min(LONGEST.min(policy.max_delay));
    // With no wait at all, the step's patience would never run out.
    let delay = delay.max(policy.delay).max(Duration::from_millis(10));
    backoff(Retry { delay, ..policy }, 0, jitter)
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
