//! The parent's side of a `workflow` step: the child run that it requests, and what follows from
//! that run's end.

use throughline_json::{self as json, Object, Value};
use throughline_protocol::{ErrorCode, Failure, Position, RunId, RunStatus};

use crate::limits::MAX_CHILD_DEPTH;
use crate::run::log::{ChildRunEnded, NodeDispatched, ParentLink, VariableChanged};
use crate::run::related::{budget, cancellation};
use crate::run::{
    Attempt, ChildRunReport, ChildRunRequest, ChildRunStart, DecisionBuilder, Phase, Run, TaskId,
};
use crate::steps::Step;
use crate::steps::api::StepContext;
use crate::steps::workflow::Workflow;

impl Run {
    pub(crate) fn child_run_request(
        &self,
        task: TaskId,
        step: &Workflow,
        context: &mut StepContext,
    ) -> Result<ChildRunRequest, Failure> {
        let depth = self.state.lineage.depth() + 1;
        let Some(started) = self.state.started.as_ref().filter(|_| depth <= MAX_CHILD_DEPTH) else {
            let message = format!("child workflows nest at most {MAX_CHILD_DEPTH} deep");
            let failure =
                Failure::permanent(ErrorCode::RecursionLimitExceeded, "child-depth", message);
            return Err(failure.with("limit", MAX_CHILD_DEPTH));
        };
        let inputs = step.inputs(context)?;
        // An inline step, such as a compensation, runs while its run is ending, so that ending must
        // not cancel its child run.
        let is_inline = self.plan.is_inline(task.node);
        let follows_parent = step.propagates_cancellation && !is_inline;
        let own_slot = self.state.queue_entry.as_ref().map(|_| &self.id);
        let holders = Vec::from_iter(self.slot_holding_ancestors().iter().chain(own_slot).cloned());
        let link = ParentLink {
            parent: self.id.clone(),
            depth,
            follows: follows_parent
                .then(|| self.state.lineage.follows().unwrap_or(&self.id).clone()),
            holders: Some(holders).filter(|holders| !holders.is_empty()),
            account: self.account().cloned(),
            deadline: self.tree_deadline().filter(|_| !is_inline),
        };
        let revealed = self.mask().revealed_in(&context.budget.revealed);
        Ok(ChildRunRequest {
            hidden: self.hidden_in(self.mask().view_with(&revealed), inputs.values()),
            vars: Object::new(),
            events_after: Position::START,
            workflow_id: step.workflow_id.clone(),
            inputs,
            owner: started.owner.clone(),
            co_starters: self.state.co_starters.clone(),
            link,
            configurable: self.configurable_for_child(is_inline),
            chain: self.chain(),
            predecessor: self.task(task).earlier.as_ref().and_then(|earlier| earlier.child.clone()),
        })
    }

    pub fn awaits_child_runs(&self) -> bool {
        self.tasks().any(|(_, task_state)| matches!(task_state.phase, Phase::AwaitingChildRun(_)))
    }

    /// The task that waits for this child run, if one still does.
    pub fn task_awaiting(&self, child: &RunId) -> Option<TaskId> {
        let waits = |phase: &Phase| matches!(phase, Phase::AwaitingChildRun(id) if id == child);
        self.tasks().find(|(_, task_state)| waits(&task_state.phase)).map(|(task, _)| task)
    }
}

pub(crate) fn handle_child_run_start(
    builder: &mut DecisionBuilder,
    attempt: Attempt,
    start: &ChildRunStart,
) {
    let Step::Workflow(step) = &builder.plan.nodes[attempt.task.node].step else { return };
    let dispatched = |id: &RunId| NodeDispatched {
        child_run_id: id.clone(),
        child_workflow_id: step.workflow_id.clone(),
    };
    match start {
        ChildRunStart::New(id) => {
            builder.log_at(attempt.task, dispatched(id));
            builder.atomic_calls.push(attempt);
        }
        ChildRunStart::Completed(report) => {
            builder.log_at(attempt.task, dispatched(&report.id));
            handle_report(builder, report);
        }
    }
}

/// Settles the task that waits for a child run. A report that no task awaits changes nothing, so it
/// may be sent twice.
pub(crate) fn handle_report(builder: &mut DecisionBuilder, report: &ChildRunReport) {
    let Some(task) = builder.run.task_awaiting(&report.id) else { return };
    let plan = builder.plan.clone();
    let Step::Workflow(step) = &plan.nodes[task.node].step else { return };
    let was_cancel_requested = builder.task(task).is_cancel_requested;
    builder.hide(report.hidden.clone());
    builder.log_at(task, ChildRunEnded { side_effect: Some(report.side_effect) });
    let outcome = match report.status {
        RunStatus::Completed => map_outputs(builder, task, step, report),
        _ if was_cancel_requested && builder.run.is_stopping(task.node) => return,
        _ if was_cancel_requested => Err(timeout_failure()),
        _ if step.absorbs_failure => Ok(()),
        _ => Err(child_failure(step, report)),
    };
    match outcome {
        Ok(()) => builder.complete_task(task, outputs(report)),
        Err(failure) => builder.fail_task(task, failure),
    }
    // The token budget is shared with the child run, so the step cannot absorb or route its
    // exhaustion.
    if report.error.as_ref().is_some_and(|error| error.code == ErrorCode::BudgetExhausted) {
        budget::fail_if_overspent(builder, task);
    }
}

fn map_outputs(
    builder: &mut DecisionBuilder,
    task: TaskId,
    step: &Workflow,
    report: &ChildRunReport,
) -> Result<(), Failure> {
    let mapped = step.output_mapping.iter().filter_map(|(name, theirs)| {
        Some((name, report.variables.get(theirs).or(report.outputs.get(theirs))?))
    });
    let size = mapped.clone().map(|(_, value)| json::storable_size(value)).sum();
    builder.check_loggable("what `outputMapping` copies", size)?;
    for (name, value) in mapped {
        let node_id = builder.node_id(task);
        builder.log_at(task, VariableChanged { name: name.clone(), next: value.clone(), node_id });
    }
    Ok(())
}

pub(crate) fn expire_child_run(builder: &mut DecisionBuilder, task: TaskId) {
    match builder.plan.awaits_cancelled_child_runs(task.node) {
        true => cancellation::request_child_run_cancels(builder, task),
        false => builder.fail_task(task, timeout_failure()),
    }
}

fn timeout_failure() -> Failure {
    let message = "the child run did not end within the step's timeout";
    Failure::permanent(ErrorCode::RunTimeout, "timeout", message)
}

fn outputs(report: &ChildRunReport) -> Object {
    let members = [
        ("childRunId", Some(report.id.to_string().into())),
        ("childStatus", Some(report.status.as_str().into())),
        ("outputs", Some(report.outputs.clone().into())),
        ("childError", report.error.as_ref().map(json::to_value)),
        ("childSkippedTerminals", report.skipped_terminals.clone().map(Value::from)),
    ];
    members.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// The step's failure keeps the child run's error code, so that the parent can route on the cause.
fn child_failure(step: &Workflow, report: &ChildRunReport) -> Failure {
    let workflow = &step.workflow_id;
    let failure = match &report.error {
        Some(error) => {
            let message = format!("`{workflow}` failed: {}", error.message);
            Failure::permanent(error.code, "child-failed", message)
        }
        None => {
            let message = format!("the run of `{workflow}` was cancelled");
            Failure::permanent(ErrorCode::RunTerminal, "child-cancelled", message)
        }
    };
    failure.with("childRunId", report.id.to_string())
}
