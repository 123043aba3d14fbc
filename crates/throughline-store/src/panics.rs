//! Catches panics, so that a bug ends one piece of work and not the task that would do the next.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures_util::FutureExt;

use crate::{Result, StoreError};

/// Logs a panic in `work`, and turns it into an error. `task` names the work in the log.
pub fn catch_panic<T>(
    task: &str,
    work: impl Future<Output = T>,
) -> impl Future<Output = Result<T>> {
    AssertUnwindSafe(work).catch_unwind().map(|ended| ended.map_err(|panic| report(task, panic)))
}

pub(crate) fn catch_blocking_panic<T>(task: &str, work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| report(task, panic))
}

fn report(task: &str, panic: Box<dyn Any + Send>) -> StoreError {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let cause = formatted.or(panic.downcast_ref().copied()).unwrap_or("a panic");
    tracing::error!("a bug in the host interrupted {task}: {cause}");
    StoreError::Unavailable(format!("a bug in the host interrupted {task}"))
}
