//! What each type of step does when it starts, and what it makes of a result.

pub mod ai;
pub mod dialect;
pub mod http;
pub mod script;
pub mod sleep;
pub mod transform;
pub mod write;

use throughline_expr::{Budget, Template};
use throughline_json::{Object, excerpt};
use throughline_protocol::{ErrorCode, Failure};

pub(crate) use self::ai::check_model_options;
use crate::plan::Step;
use crate::run::TaskId;
pub use crate::run::calls::hosts::HostPattern;
pub(crate) use crate::run::calls::secrets::SECRETS;
pub use crate::run::calls::secrets::Secret;
use crate::run::decision::DecisionBuilder;
use crate::run::scope::{RunScope, expression_failure};

/// The name under which expressions see the tenant's vars.
pub(crate) use throughline_expr::VARS;

impl DecisionBuilder<'_> {
    /// Does the work of a unit whose start was just logged. An error fails the unit.
    pub(crate) fn begin_task(&mut self, task: TaskId) -> Result<(), Failure> {
        self.run.check_undoable(task)?;
        let plan = self.plan.clone();
        match &plan.nodes[task.node].step {
            Step::Noop => self.complete_step(task, Object::new()),
            Step::Identity(values) => {
                let outputs =
                    self.in_step(task, |scope, budget| identity(values, scope, budget))?;
                self.complete_step(task, outputs);
            }
            Step::Transform(step) => {
                let outputs =
                    self.in_step(task, |scope, budget| transform::outputs(step, scope, budget))?;
                self.complete_step(task, outputs);
            }
            Step::Fail(message) => {
                let message = self.in_step(task, |scope, budget| {
                    message.resolve(scope, budget).map_err(expression_failure("message"))
                })?;
                return Err(deliberate_failure(&message.0));
            }
            Step::Write(write) => self.write(task, write)?,
            Step::Sleep(sleep) => self.begin_sleep(task, sleep)?,
            Step::Http(_) | Step::Script(_) | Step::Publish(_) | Step::Child(_) => {
                self.begin_call(task)?
            }
            Step::Ai(_) => self.begin_ai(task)?,
            Step::Approval(approval) => self.begin_approval(task, approval)?,
            Step::Interrupt(interrupt) => self.begin_interrupt(task, interrupt)?,
        }
        Ok(())
    }

    /// Evaluates a step's settings.
    pub(crate) fn in_step<T>(
        &mut self,
        task: TaskId,
        work: impl FnOnce(&RunScope, &mut Budget) -> T,
    ) -> T {
        self.evaluate(|run, budget| work(&RunScope::of_task(run, task), budget))
    }
}

fn identity(
    values: &[(String, Template)],
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<Object, Failure> {
    let mut outputs = scope.ports(budget)?;
    for (name, template) in values {
        let value = template
            .render(scope, budget)
            .map_err(|error| expression_failure(&format!("values.{name}"))(error))?;
        outputs.insert(name.clone(), value);
    }
    Ok(outputs)
}

/// The registry has no code for a workflow that fails on purpose. The nearest says that the run
/// was not acceptable and that a retry will not help.
fn deliberate_failure(message: &str) -> Failure {
    /// A message is copied into the run's own failure and every snapshot of it.
    const LONGEST: usize = 4096;
    let message = match message {
        "" => "the workflow reached a `fail` step".to_owned(),
        long if long.len() > LONGEST => excerpt(long),
        short => short.to_owned(),
    };
    Failure::permanent(ErrorCode::ValidationError, "fail-step", message)
}
