//! The wait that a failure asks for before its step is retried.

use std::time::Duration;

use throughline_protocol::Failure;

const DETAIL: &str = "retryAfterMs";

/// Notes in a failure that has no reply how long the step should wait.
pub fn with_retry_after(failure: Failure, wait: Duration) -> Failure {
    failure.with(DETAIL, u64::try_from(wait.as_millis()).unwrap_or(u64::MAX))
}

pub(crate) fn retry_after_in(failure: &Failure) -> Option<Duration> {
    failure.details.as_ref()?.get(DETAIL)?.as_u64().map(Duration::from_millis)
}
