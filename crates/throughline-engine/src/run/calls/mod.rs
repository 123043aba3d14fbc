//! Calls: the work that a decision asks of the host, to be done once that decision is committed.
//!
//! A call can be lost to a crash, or get no reply. It is then made again under the same idempotency
//! key, unless its step is `at_most_once`.

mod at_most_once;
mod conflict;
mod deferral;
pub(super) mod effect;
pub(super) mod hosts;
mod publish;
mod retry;
pub(super) mod secrets;
pub(super) mod side_effects;
mod streaming;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use throughline_protocol::{ErrorCode, Failure};

use self::effect::{Call, CallResult, Effect};
use crate::limits::DEFAULT_CALL_TIMEOUT;
use crate::run::decision::DecisionBuilder;
use crate::run::log::{Attempt, ProviderUsage, TaskId};
use crate::run::scope::RunScope;
use crate::run::state::Run;
use crate::steps::api::{Disposition, ModelUsage, ReplyContext, StepContext};
use crate::steps::{Reply, Step};

impl Run {
    /// The idempotency key of an attempt. It leaves out the attempt's number, so no retry or restart
    /// changes it.
    pub fn effect_key(&self, Attempt { task, round, .. }: Attempt) -> String {
        let mut identity =
            format!("{}\n{}", self.identity_of(Some(task)).run, self.plan.id_of(task));
        if round > 0 {
            identity += &format!("\n{round}");
        }
        HEXLOWER.encode(&Sha256::digest(identity)[..16])
    }

    fn effect(&self, task: TaskId, context: &mut StepContext) -> Result<Effect, Failure> {
        Ok(match &self.plan.nodes[task.node].step {
            Step::Call(step) => Effect::Execute(step.request(context)?),
            Step::Publish(step) => Effect::Publish(self.publication(step, context)?.into()),
            Step::Workflow(step) => {
                Effect::Child(self.child_run_request(task, step, context)?.into())
            }
            _ => return Err(internal_error("the step makes no call")),
        })
    }
}

impl DecisionBuilder<'_> {
    /// A call that reads secrets is only named here, since the engine cannot fetch them.
    pub(crate) fn begin_call(&mut self, task: TaskId) -> Result<(), Failure> {
        let (attempt, plan) = (self.run.latest_attempt(task), self.plan.clone());
        let node = &plan.nodes[task.node];
        self.abandon_stream(task);
        if node.step.has_policy(|policy| policy.uses_model) {
            self.run.check_tokens_left()?;
        }
        let effect = match node.secrets.as_slice() {
            [] => self.evaluate(|run, budget| {
                let scope = RunScope::of_task(run, task);
                let effect = run.effect(task, &mut StepContext { run: &scope, budget })?;
                run.check_plain_call(&node.step, &effect, &scope).map(|()| effect)
            })?,
            names => Effect::Sealed(names.to_vec()),
        };
        let timeout = node.timeout.unwrap_or(match &node.step {
            Step::Call(step) => step.policy().default_timeout,
            _ => DEFAULT_CALL_TIMEOUT,
        });
        self.calls.push(Call { attempt, timeout, effect });
        Ok(())
    }

    /// The result of an attempt that has been cancelled or replaced is dropped.
    pub(crate) fn end_call(&mut self, attempt: Attempt, result: &Result<CallResult, Failure>) {
        if !self.run.awaits(attempt) {
            return;
        }
        match result {
            Ok(CallResult::Executed(reply)) => self.handle_reply(attempt.task, reply),
            Ok(CallResult::Child(start)) => self.handle_child_run_start(attempt, start),
            Err(failure) => self.retry_or_fail(attempt.task, failure.clone(), None),
        }
    }

    fn handle_reply(&mut self, task: TaskId, reply: &Reply) {
        let plan = self.plan.clone();
        let node = &plan.nodes[task.node];
        let context = ReplyContext {
            now: self.now,
            options: self.run.options(),
            key_may_be_in_use: self.run.may_find_key_in_use(task),
            undoes_pending_request: self.undoes_pending_request(task),
            is_collected: node.collect.is_some(),
        };
        let outcome = match &node.step {
            Step::Call(step) => step.outcome(reply, &context),
            _ => None,
        };
        let Some(outcome) = outcome else {
            return self.fail_task(task, internal_error("the reply is not to this step's request"));
        };
        self.hide_fetched(outcome.credentials.into_iter());
        self.end_stream(task, outcome.stream_meta);
        if let Some(ModelUsage { provider, model, input_tokens, output_tokens }) = outcome.usage {
            let (node_id, provider) = (self.node_id(task), provider.to_owned());
            let total_tokens = input_tokens.saturating_add(output_tokens);
            self.log_at(
                task,
                ProviderUsage {
                    node_id,
                    provider,
                    model,
                    input_tokens,
                    output_tokens,
                    total_tokens,
                },
            );
        }
        match outcome.disposition {
            Disposition::Completed(outputs) => self.complete_task(task, outputs),
            Disposition::Failed(failure) => self.retry_or_fail(task, failure, outcome.retry_after),
            Disposition::KeyInUse(refusal) => {
                self.wait_out_conflict(task, refusal, outcome.retry_after)
            }
            Disposition::NothingToUndoYet(refusal) => self.wait_for_effect(task, refusal),
        }
        if node.step.has_policy(|policy| policy.uses_model) {
            self.fail_if_overspent(task);
        }
    }
}

fn internal_error(message: &str) -> Failure {
    Failure::permanent(ErrorCode::InternalError, "no-call", message)
}
