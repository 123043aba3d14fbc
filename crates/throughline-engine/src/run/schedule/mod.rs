//! Decides which steps start or are skipped, and when the run has completed or failed.

pub(super) mod conditions;
mod outputs;
mod start;
mod timers;

use throughline_expr::Budget;
use throughline_protocol::{ErrorCode, Failure};

use self::conditions::{Arrival, arrival};
use crate::plan::{Node, NodeIndex, TriggerRule};
use crate::run::decision::DecisionBuilder;
use crate::run::log::{CapBreached, ConditionFailed, NodeSkipped, NodeStarted, TaskId};
use crate::run::scope::RunScope;
use crate::run::state::{Phase, Run};
use crate::steps::api::expression_failure;

enum Readiness {
    Wait,
    Start,
    Skip(&'static str),
}

impl DecisionBuilder<'_> {
    /// Advances the run as far as it goes. Returns true if it yielded with work left.
    pub(crate) fn advance(&mut self) -> bool {
        let unfinished = !self.is_ending() && self.advance_steps();
        match self.run.state.ending.clone().filter(|_| !self.has_ended()) {
            Some(ending) => self.wind_down(*ending),
            None => unfinished && !self.has_ended(),
        }
    }

    /// Starts or skips every step that can be decided, and ends the run if nothing is left.
    fn advance_steps(&mut self) -> bool {
        if let Some(error) = self.run.state.unstartable.clone() {
            self.fail_run(error, None);
            return false;
        }
        if self.run.is_queued() {
            self.fail_if_log_is_full();
            return false;
        }
        if self.run.state.pause.is_some() {
            self.finish_draining();
            return false;
        }
        self.fail_if_unhandled();
        // Sources come before their targets, so one sweep carries a result as far as it goes.
        let plan = self.plan.clone();
        let mut moved = false;
        for &node in &plan.order {
            if self.is_ending() {
                return false;
            }
            if moved && self.should_yield() {
                return true;
            }
            moved |= self.advance_step(node);
            moved |= !self.is_ending() && self.advance_notification(node);
        }
        if self.is_ending() {
            return false;
        }
        if plan.order.iter().all(|node| self.run.state.nodes[*node].task.phase.is_settled()) {
            self.complete_run();
            return false;
        }
        self.has_yielded
    }

    /// Advances a step's `notify` while the step is suspended, and cancels it afterwards. Returns
    /// whether it advanced.
    fn advance_notification(&mut self, owner: NodeIndex) -> bool {
        let Some(node) = self.plan.nodes[owner].notification else { return false };
        if matches!(self.task(TaskId::step(owner)).phase, Phase::Suspended(_)) {
            return self.advance_step(node);
        }
        self.cancel_if_started(node, "wait-over");
        false
    }

    /// Starts, skips or retries the step if that is due. Returns whether it logged anything.
    pub(crate) fn advance_step(&mut self, node: NodeIndex) -> bool {
        let task = TaskId::step(node);
        let readiness = match self.task(task) {
            task_state if matches!(task_state.phase, Phase::Pending) => {
                self.evaluate(|run, budget| readiness_of(run, node, budget))
            }
            task_state if task_state.is_due(self.now) => Ok(Readiness::Start),
            _ => Ok(Readiness::Wait),
        };
        let mut moved = !matches!(readiness, Ok(Readiness::Wait));
        match readiness {
            Ok(Readiness::Wait) => {}
            Ok(Readiness::Skip(reason)) => {
                let node_id = self.node_id(task);
                self.log_at(task, NodeSkipped { node_id, reason: reason.to_owned() });
                if has_declined(self.run, node) {
                    let plan = self.plan.clone();
                    plan.nodes[node]
                        .incoming
                        .iter()
                        .for_each(|edge| self.fail_if_unrouted(edge.source));
                }
            }
            Ok(Readiness::Start) => self.start_step(node, None),
            Err(failure) => self.start_step(node, Some(failure)),
        }
        if self.run.is_active_parent(task) {
            let plan = self.plan.clone();
            let looping = plan.nodes[node].looping.as_deref();
            moved |= looping.is_some_and(|looping| self.advance_loop(node, looping));
        }
        if moved {
            self.fail_if_unrouted(node);
        }
        moved
    }

    /// Starts an attempt. `condition_error` is an error in a condition that should have decided the
    /// step. It fails the step, so that it is reported and can be routed like any other failure.
    fn start_step(&mut self, node: NodeIndex, condition_error: Option<Failure>) {
        let (task, plan) = (TaskId::step(node), self.plan.clone());
        let attempt = self.task(task).starts;
        if let Some(limit) = self.run.reached_execution_limit()
            && attempt == 0
            && !plan.is_inline(node)
        {
            let breach = CapBreached {
                kind: "node-executions".to_owned(),
                limit,
                observed: limit + 1,
                node_id: Some(self.node_id(task)),
            };
            let message = format!("the run may start at most {limit} steps");
            return self.breach(breach, ErrorCode::RecursionLimitExceeded, message);
        }
        let type_id = plan.nodes[node].step_type.type_id.to_owned();
        self.log_at(task, NodeStarted { node_id: self.node_id(task), type_id, attempt });
        let begun = match (condition_error, &plan.nodes[node].looping) {
            (Some(failure), _) => {
                self.log_at(task, ConditionFailed {});
                Err(failure)
            }
            (None, Some(looping)) => self.begin_loop(node, looping),
            (None, None) => self.begin_task(task),
        };
        if let Err(failure) = begun {
            self.fail_task(task, failure);
        }
    }

    /// Fails the run for the earliest failed step that no edge routes, or else for a limit.
    pub(crate) fn fail_if_unhandled(&mut self) {
        let nodes = &self.run.state.nodes;
        let mut failed: Vec<_> = (0..nodes.len())
            .filter(|node| matches!(nodes[*node].task.phase, Phase::Failed(_)))
            .collect();
        failed.sort_by_key(|node| nodes[*node].settled_sequence);
        failed.into_iter().for_each(|node| self.fail_if_unrouted(node));
        self.fail_if_overdue();
        self.fail_if_log_is_full();
    }

    fn fail_if_unrouted(&mut self, node: NodeIndex) {
        if self.is_ending() || self.plan.is_inline(node) {
            return;
        }
        if let Phase::Failed(failure) = &self.task(TaskId::step(node)).phase {
            let failure = failure.clone();
            if !self.evaluate(|run, budget| is_routed(run, node, budget)) {
                self.fail_run(failure, Some(node));
            }
        }
    }
}

/// Decides a step that has not started, by its trigger rule and then by its `when`.
fn readiness_of(run: &Run, index: NodeIndex, budget: &mut Budget) -> Result<Readiness, Failure> {
    let node = &run.plan.nodes[index];
    let all_settled =
        node.incoming.iter().all(|edge| run.state.nodes[edge.source].task.phase.is_settled());
    let fires_early = matches!(node.rule, TriggerRule::AnySuccess | TriggerRule::AnyFailed);
    if !all_settled && !fires_early {
        return Ok(Readiness::Wait);
    }
    let scope = RunScope::now(run);
    let (mut completed, mut failed) = (0, 0);
    for edge in &node.incoming {
        match arrival(&scope, edge, budget)? {
            Arrival::Completed => completed += 1,
            Arrival::Failed => failed += 1,
            Arrival::Skipped | Arrival::Unsettled => {}
        }
    }
    let met = match node.rule {
        _ if node.incoming.is_empty() => true,
        TriggerRule::AllSuccess => completed == node.incoming.len(),
        TriggerRule::AnySuccess => completed > 0,
        TriggerRule::AllComplete => true,
        TriggerRule::NoneFailed => failed == 0,
        TriggerRule::AnyFailed => failed > 0,
    };
    if !met {
        return Ok(if all_settled { Readiness::Skip("trigger-rule") } else { Readiness::Wait });
    }
    if node.disabled {
        return Ok(Readiness::Skip("disabled"));
    }
    let wanted = node.when.as_ref().map_or(Ok(true), |when| when.test(&scope, budget));
    Ok(match wanted.map_err(expression_failure("when"))? {
        true => Readiness::Start,
        false => Readiness::Skip("condition"),
    })
}

impl Node {
    pub(crate) fn handles_failures(&self) -> bool {
        matches!(self.rule, TriggerRule::AllComplete | TriggerRule::AnyFailed) && !self.disabled
    }
}

/// Whether an edge carries this step's failure to a step that expects one.
pub(crate) fn is_routed(run: &Run, failed: NodeIndex, budget: &mut Budget) -> bool {
    if run.must_be_undone(failed) {
        return false;
    }
    let scope = RunScope::now(run);
    let targets =
        run.plan.nodes[failed].targets.iter().filter(|target| !has_declined(run, **target));
    targets
        .map(|target| &run.plan.nodes[*target])
        .filter(|target| target.handles_failures())
        .flat_map(|target| &target.incoming)
        .any(|edge| edge.source == failed && arrival(&scope, edge, budget) == Ok(Arrival::Failed))
}

/// Whether a failure handler was skipped by its `when`, which leaves the failure unrouted.
fn has_declined(run: &Run, handler: NodeIndex) -> bool {
    run.plan.fails_if_unhandled
        && run.plan.nodes[handler].may_decline_failure()
        && matches!(run.state.nodes[handler].task.phase, Phase::Skipped)
}
