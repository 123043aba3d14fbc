//! The `sleep` step.

use std::time::Duration;

use throughline_expr::ExprError;
use throughline_json::{Object, Value};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use crate::plan::Sleep;
use crate::run::TaskId;
use crate::run::decision::DecisionBuilder;
use crate::run::payloads::SleepSet;
use crate::run::scope::expression_failure;

impl DecisionBuilder<'_> {
    /// The end is counted from the first start, so a pause does not lengthen a sleep.
    pub(crate) fn begin_sleep(&mut self, task: TaskId, sleep: &Sleep) -> Result<(), Failure> {
        let from = self.task(task).first_started_at;
        let until = self.in_step(task, |scope, budget| match sleep {
            Sleep::For(span) => span
                .resolve(scope, budget)
                .map(|span| from + span)
                .map_err(expression_failure("for")),
            Sleep::Until(until) => {
                until.resolve(scope, budget).map_err(expression_failure("until"))
            }
            Sleep::ForPort => {
                let millis = scope.ports(budget)?.get("delayMs").and_then(Value::as_f64);
                millis
                    .filter(|millis| *millis >= 0.0)
                    .map(|millis| from + Duration::from_millis(millis.ceil() as u64))
                    .ok_or_else(|| ExprError::new("expected a number of milliseconds, from 0 up"))
                    .map_err(expression_failure("delayMs"))
            }
        })?;
        self.log_at(task, SleepSet { until });
        let end = self.run.wait_ends_at(task, self.task(task));
        if let Some(end) = end.filter(|end| *end <= self.now) {
            self.end_sleep(task, end);
        }
        Ok(())
    }

    /// `at` is the deadline that came due: the sleep's end, or an earlier timeout.
    pub(crate) fn end_sleep(&mut self, task: TaskId, at: Timestamp) {
        let state = self.task(task);
        if state.sleep_until.is_some_and(|until| at < until) {
            let message = "the step's timeout came before the end of its sleep";
            return self
                .fail_step(task, Failure::permanent(ErrorCode::RunTimeout, "timeout", message));
        }
        let slept = at.millis_since(state.first_started_at);
        let outputs = Object::from_iter([("sleptMs".to_owned(), slept.into())]);
        self.complete_step(task, self.in_dialect(task, outputs));
    }
}
