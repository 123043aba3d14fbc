//! The `sleep` step.

use std::time::Duration;

use throughline_expr::ExprError;
use throughline_json::{Object, Value};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use crate::plan::Sleep;
use crate::run::Unit;
use crate::run::facts::SleepSet;
use crate::run::scope::expression_failure;
use crate::run::turn::Turn;

impl Turn<'_> {
    /// The end is counted from the first start, so a pause does not lengthen a sleep.
    pub(super) fn begin_sleep(&mut self, unit: Unit, sleep: &Sleep) -> Result<(), Failure> {
        let from = self.work(unit).first_started_at;
        let until = self.in_step(unit, |scope, budget| match sleep {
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
        self.log_at(unit, SleepSet { until });
        let end = self.run.wait_ends_at(unit, self.work(unit));
        if let Some(end) = end.filter(|end| *end <= self.now) {
            self.end_sleep(unit, end);
        }
        Ok(())
    }

    /// `at` is the deadline that came due: the sleep's end, or an earlier timeout.
    pub(crate) fn end_sleep(&mut self, unit: Unit, at: Timestamp) {
        let state = self.work(unit);
        if state.sleep_until.is_some_and(|until| at < until) {
            let message = "the step's timeout came before the end of its sleep";
            return self
                .fail_step(unit, Failure::permanent(ErrorCode::RunTimeout, "timeout", message));
        }
        let slept = at.millis_since(state.first_started_at);
        let outputs = Object::from_iter([("sleptMs".to_owned(), slept.into())]);
        self.complete_step(unit, self.in_dialect(unit, outputs));
    }
}
