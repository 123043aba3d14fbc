//! What all the steps that make a call have in common.

pub(crate) mod at_most_once;
pub(crate) mod conflict;
pub(crate) mod deferral;
pub(crate) mod effect;
pub(crate) mod hosts;
pub(crate) mod retry;
pub(crate) mod secrets;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use throughline_expr::Budget;
use throughline_protocol::{ErrorCode, Failure};

use super::decision::DecisionBuilder;
use super::scope::RunScope;
use super::{Attempt, Call, CallResult, Effect, Run, TaskId, publish};
use crate::limits::{DEFAULT_CALL_TIMEOUT, DEFAULT_MODEL_TIMEOUT, DEFAULT_SCRIPT_TIMEOUT};
use crate::plan::Step;
use crate::steps::{ai, http, script};

impl Run {
    /// The identity of an effect. It leaves out the attempt's number, so no retry or restart
    /// changes it.
    pub fn effect_key(&self, Attempt { task, round, .. }: Attempt) -> String {
        let mut identity =
            format!("{}\n{}", self.identity_of(Some(task)).run, self.plan.id_of(task));
        if round > 0 {
            identity += &format!("\n{round}");
        }
        HEXLOWER.encode(&Sha256::digest(identity)[..16])
    }

    pub(crate) fn effect(
        &self,
        attempt: Attempt,
        scope: &RunScope,
        budget: &mut Budget,
    ) -> Result<Effect, Failure> {
        let node = &self.plan.nodes[attempt.task.node];
        Ok(match &node.step {
            Step::Http(step) => {
                Effect::Http(http::render(step, self.effect_key(attempt), scope, budget)?)
            }
            Step::Script(step) => Effect::Script(script::program(step, scope, budget)?),
            Step::Ai(step) => Effect::Ai(ai::question(self, node, step, scope, budget)?.into()),
            Step::Publish(step) => {
                Effect::Publish(publish::publication(self, step, scope, budget)?.into())
            }
            Step::Child(step) => {
                Effect::Child(self.child_request(attempt.task, step, scope, budget)?.into())
            }
            _ => {
                let message = "the step makes no call";
                return Err(Failure::permanent(ErrorCode::InternalError, "no-call", message));
            }
        })
    }
}

impl DecisionBuilder<'_> {
    pub(crate) fn begin_call(&mut self, task: TaskId) -> Result<(), Failure> {
        let (attempt, plan) = (self.run.latest_attempt(task), self.plan.clone());
        let node = &plan.nodes[task.node];
        let effect = match node.step.secrets() {
            [] => self.evaluate(|run, budget| {
                let scope = RunScope::of_task(run, task);
                let effect = run.effect(attempt, &scope, budget)?;
                run.check_plain_call(&node.step, &effect, &scope).map(|()| effect)
            })?,
            names => Effect::Sealed(names.to_vec()),
        };
        let timeout = node.timeout.unwrap_or(match node.step {
            Step::Script(_) => DEFAULT_SCRIPT_TIMEOUT,
            Step::Ai(_) => DEFAULT_MODEL_TIMEOUT,
            _ => DEFAULT_CALL_TIMEOUT,
        });
        self.calls.push(Call { attempt, timeout, effect });
        Ok(())
    }

    pub(crate) fn end_call(&mut self, attempt: Attempt, result: &Result<CallResult, Failure>) {
        if !self.run.awaits(attempt) {
            return;
        }
        match result {
            Ok(CallResult::Http(reply)) => self.take_reply(attempt.task, reply),
            Ok(CallResult::Script(outputs)) => self.complete_step(attempt.task, outputs.clone()),
            Ok(CallResult::Ai(reply)) => self.take_model_reply(attempt.task, reply),

            Ok(CallResult::Child(start)) => self.take_child(attempt, start),
            Err(failure) => self.retry_or_fail(attempt.task, failure.clone(), None),
        }
    }
}
