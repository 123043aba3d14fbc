//! Calls: the work that a decision asks of the host, to be done once that decision is committed.
//!
//! A call can be lost to a crash, or get no reply. It is then made again under the same idempotency
//! key, unless its step is `at_most_once`.

pub(super) mod at_most_once;
mod conflict;
pub(super) mod deferral;
pub(super) mod effect;
pub(super) mod hosts;
mod publish;
mod retry;
pub(super) mod secrets;
pub(super) mod side_effects;
pub(super) mod streaming;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use throughline_protocol::{ErrorCode, Failure};

use self::effect::{Call, CallResult, Effect};
use crate::limits::DEFAULT_CALL_TIMEOUT;
use crate::run::log::ProviderUsage;
use crate::run::related::{budget, parent};
use crate::run::{Attempt, DecisionBuilder, Run, RunScope, TaskId};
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

/// A call that reads secrets is only named here, since the engine cannot fetch them.
pub(crate) fn begin_call(builder: &mut DecisionBuilder, task: TaskId) -> Result<(), Failure> {
    let (attempt, plan) = (builder.run.latest_attempt(task), builder.plan.clone());
    let node = &plan.nodes[task.node];
    streaming::end_stream(builder, task, None);
    if node.step.has_policy(|policy| policy.uses_model) {
        builder.run.check_tokens_left()?;
    }
    let effect = match node.secrets.as_slice() {
        [] => builder.evaluate(|run, budget| {
            let scope = RunScope::of_task(run, task);
            let effect = run.effect(task, &mut StepContext { run: &scope, budget })?;
            secrets::check_plain_call(&node.step, &effect, &scope).map(|()| effect)
        })?,
        names => Effect::NeedsSecrets(names.to_vec()),
    };
    let timeout = node.timeout.unwrap_or(match &node.step {
        Step::Call(step) => step.policy().default_timeout,
        _ => DEFAULT_CALL_TIMEOUT,
    });
    let (has_own_timeout, was_postponed) =
        (node.timeout.is_some(), builder.task(task).is_postponed);
    builder.calls.push(Call { attempt, timeout, has_own_timeout, was_postponed, effect });
    Ok(())
}

/// The result of an attempt that has been cancelled or replaced is dropped.
pub(crate) fn end_call(
    builder: &mut DecisionBuilder,
    attempt: Attempt,
    result: &Result<CallResult, Failure>,
) {
    if !builder.run.awaits(attempt) {
        return;
    }
    match result {
        Ok(CallResult::Executed(reply)) => handle_reply(builder, attempt.task, reply),
        Ok(CallResult::Child(start)) => parent::handle_child_run_start(builder, attempt, start),
        Err(failure) => retry::retry_or_fail(builder, attempt.task, failure.clone(), None),
    }
}

fn handle_reply(builder: &mut DecisionBuilder, task: TaskId, reply: &Reply) {
    let plan = builder.plan.clone();
    let node = &plan.nodes[task.node];
    let context = ReplyContext {
        now: builder.now,
        options: builder.run.options(),
        key_may_be_in_use: builder.run.may_find_key_in_use(task),
        undoes_pending_request: conflict::undoes_pending_request(builder, task),
        is_collected: node.collect.is_some(),
    };
    let outcome =
        if let Step::Call(step) = &node.step { step.outcome(reply, &context) } else { None };
    let Some(outcome) = outcome else {
        return builder.fail_task(task, internal_error("the reply is not to this step's request"));
    };
    builder.hide_fetched(outcome.credentials.into_iter());
    streaming::end_stream(builder, task, outcome.stream_meta);
    if let Some(ModelUsage { provider, model, input_tokens, output_tokens }) = outcome.usage {
        let (node_id, provider) = (builder.node_id(task), provider.to_owned());
        let total_tokens = input_tokens.saturating_add(output_tokens);
        let usage =
            ProviderUsage { node_id, provider, model, input_tokens, output_tokens, total_tokens };
        builder.log_at(task, usage);
    }
    match outcome.disposition {
        Disposition::Completed(outputs) => builder.complete_task(task, outputs),
        Disposition::Failed(failure) => {
            retry::retry_or_fail(builder, task, failure, outcome.retry_after)
        }
        Disposition::KeyInUse(refusal) => {
            conflict::wait_out_conflict(builder, task, refusal, outcome.retry_after)
        }
        Disposition::NothingToUndoYet(refusal) => conflict::wait_for_effect(builder, task, refusal),
    }
    if node.step.has_policy(|policy| policy.uses_model) {
        budget::fail_if_overspent(builder, task);
    }
}

fn internal_error(message: &str) -> Failure {
    Failure::permanent(ErrorCode::InternalError, "no-call", message)
}
