//! Decides which steps start or are skipped, and when the run has completed or failed.

pub(super) mod conditions;
mod outputs;
mod races;
pub(super) mod start;
pub(super) mod timers;

use throughline_expr::Budget;
use throughline_protocol::{ErrorCode, Failure};

use self::conditions::{Arrival, arrival};
use crate::plan::{Node, NodeIndex, TriggerRule};
use crate::run::lifecycle::{control, ending};
use crate::run::log::{CapBreached, ConditionFailed, NodeSkipped, NodeStarted};
use crate::run::watches::cancel_on;
use crate::run::{DecisionBuilder, Phase, Run, RunScope, TaskId, loops};
use crate::steps::Step;
use crate::steps::api::expression_failure;

enum Readiness {
    Wait,
    Start,
    Skip(&'static str),
}

/// Advances the run as far as it goes. Returns true if it yielded with work left.
pub(crate) fn advance(builder: &mut DecisionBuilder) -> bool {
    let unfinished = !builder.is_ending() && advance_steps(builder);
    match builder.run.state.ending.clone().filter(|_| !builder.has_ended()) {
        Some(ending) => ending::wind_down(builder, *ending),
        None => unfinished && !builder.has_ended(),
    }
}

/// Starts or skips every step that can be decided, and ends the run if nothing is left.
fn advance_steps(builder: &mut DecisionBuilder) -> bool {
    if let Some(error) = builder.run.state.unstartable.clone() {
        ending::fail_run(builder, error, None);
        return false;
    }
    if builder.run.is_queued() {
        builder.fail_if_log_is_full();
        return false;
    }
    races::stop_losers(builder);
    arm_rules(builder);
    if builder.run.is_looking_back() {
        return true;
    }
    if builder.run.state.pause.is_some() {
        control::finish_draining(builder);
        return false;
    }
    fail_if_unhandled(builder);
    let mut moved = begin_urgent_waits(builder);
    if moved && builder.run.is_looking_back() {
        return true;
    }
    // Sources come before their targets, so one sweep carries a result as far as it goes.
    let plan = builder.plan.clone();
    let mut sweep = plan.order.iter();
    while let Some(&node) = sweep.next() {
        if builder.is_ending() {
            return false;
        }
        if moved && builder.should_yield() {
            return true;
        }
        let has_moved = match builder.run.has_lost_race(node) {
            true => advance_loser(builder, node),
            false => advance_step(builder, node),
        };
        moved |= has_moved;
        let may_notify = !builder.is_ending() && !builder.run.is_looking_back();
        moved |= may_notify && advance_notification(builder, node);
        if !has_moved {
            continue;
        }
        // What follows a loser can lie behind the sweep.
        if races::stop_losers(builder) | watch_what_is_ready(builder) {
            sweep = plan.order.iter();
        }
        if builder.run.is_looking_back() {
            return true;
        }
    }
    if builder.is_ending() {
        return false;
    }
    if plan.order.iter().all(|node| builder.run.phase(*node).is_settled()) {
        outputs::complete_run(builder);
        return false;
    }
    builder.has_yielded
}

/// Advances the waits for published events and the steps that end at once, and heeds no deadline.
pub(crate) fn advance_without_calls(builder: &mut DecisionBuilder) {
    if builder.run.state.unstartable.is_some() {
        return;
    }
    races::stop_losers(builder);
    fail_for_steps(builder);
    watch_what_is_ready(builder);
    let plan = builder.plan.clone();
    let mut sweep = plan.order.iter();
    while let Some(&node) = sweep.next().filter(|_| !builder.is_ending()) {
        let ends_at_once = matches!(plan.nodes[node].step, Step::Compute(_) | Step::Write(_));
        let may_advance = plan.nodes[node].event_source.is_some()
            || ends_at_once && !builder.run.is_looking_back() && !builder.should_yield();
        if may_advance
            && !builder.run.has_lost_race(node)
            && advance_step(builder, node)
            && races::stop_losers(builder) | watch_what_is_ready(builder)
        {
            sweep = plan.order.iter();
        }
    }
    let has_settled = plan.order.iter().all(|node| builder.run.phase(*node).is_settled());
    if has_settled && !builder.is_ending() && !builder.run.is_looking_back() {
        outputs::complete_run(builder);
    }
}

/// Begins the watches that must come before any further step. Returns whether a step has moved.
fn watch_what_is_ready(builder: &mut DecisionBuilder) -> bool {
    arm_rules(builder);
    !builder.run.is_looking_back() && begin_urgent_waits(builder)
}

fn arm_rules(builder: &mut DecisionBuilder) {
    if !builder.is_ending()
        && let Err(failure) = cancel_on::arm_rules(builder)
    {
        ending::fail_run(builder, failure, None);
    }
}

/// Returns whether any has moved.
fn begin_urgent_waits(builder: &mut DecisionBuilder) -> bool {
    let mut moved = false;
    for node in builder.plan.urgent_waits.clone() {
        let is_in_play = !builder.is_ending() && !builder.run.has_lost_race(node);
        if is_in_play && !(moved && builder.should_yield()) && advance_step(builder, node) {
            moved = true;
            races::stop_losers(builder);
            arm_rules(builder);
        }
    }
    moved
}

fn advance_loser(builder: &mut DecisionBuilder, node: NodeIndex) -> bool {
    let logged = builder.run.state.log_bytes;
    ending::learn_outcome(builder, node);
    builder.run.state.log_bytes > logged
}

/// Advances a step's `notify` while the step is suspended, and cancels it afterwards. Returns
/// whether it advanced.
fn advance_notification(builder: &mut DecisionBuilder, owner: NodeIndex) -> bool {
    let Some(node) = builder.plan.nodes[owner].notification else { return false };
    if matches!(builder.run.phase(owner), Phase::Suspended(_)) {
        return advance_step(builder, node);
    }
    ending::cancel_if_started(builder, node, "wait-over");
    false
}

/// Starts, skips or retries the step if that is due. Returns whether it logged anything.
pub(crate) fn advance_step(builder: &mut DecisionBuilder, node: NodeIndex) -> bool {
    let task = TaskId::step(node);
    let readiness = match builder.task(task) {
        task_state if matches!(task_state.phase, Phase::Pending) => {
            builder.evaluate(|run, budget| readiness_of(run, node, budget))
        }
        task_state if task_state.is_due(builder.now) => Ok(Readiness::Start),
        _ => Ok(Readiness::Wait),
    };
    let mut moved = !matches!(readiness, Ok(Readiness::Wait));
    match readiness {
        Ok(Readiness::Wait) => {}
        Ok(Readiness::Skip(reason)) => {
            let node_id = builder.node_id(task);
            builder.log_at(task, NodeSkipped { node_id, reason: reason.to_owned() });
            if has_declined(builder.run, node) {
                for edge in &builder.plan.clone().nodes[node].incoming {
                    fail_if_unrouted(builder, edge.source);
                }
            }
        }
        Ok(Readiness::Start) => start_step(builder, node, None),
        Err(failure) => start_step(builder, node, Some(failure)),
    }
    if builder.run.is_active_parent(task) {
        let plan = builder.plan.clone();
        let looping = plan.nodes[node].looping.as_deref();
        moved |= looping.is_some_and(|looping| loops::advance_loop(builder, node, looping));
    }
    if moved {
        fail_if_unrouted(builder, node);
    }
    moved
}

/// Starts an attempt. `condition_error` is an error in a condition that should have decided the
/// step. It fails the step, so that it is reported and can be routed like any other failure.
fn start_step(builder: &mut DecisionBuilder, node: NodeIndex, condition_error: Option<Failure>) {
    let (task, plan) = (TaskId::step(node), builder.plan.clone());
    let attempt = builder.task(task).starts;
    if let Some(limit) = builder.run.reached_execution_limit()
        && attempt == 0
        && !plan.is_inline(node)
    {
        let (kind, node_id) = ("node-executions".to_owned(), Some(builder.node_id(task)));
        let breach = CapBreached { kind, limit, observed: limit + 1, node_id };
        let message = format!("the run may start at most {limit} steps");
        return builder.breach(breach, ErrorCode::RecursionLimitExceeded, message);
    }
    let type_id = plan.nodes[node].step_type.type_id.to_owned();
    builder.log_at(task, NodeStarted { node_id: builder.node_id(task), type_id, attempt });
    let begun = match (condition_error, &plan.nodes[node].looping) {
        (Some(failure), _) => {
            builder.log_at(task, ConditionFailed {});
            Err(failure)
        }
        (None, Some(looping)) => loops::begin_loop(builder, node, looping),
        (None, None) => return start::begin_task(builder, task),
    };
    begun.unwrap_or_else(|failure| builder.fail_task(task, failure));
}

/// Fails the run for the earliest failed step that no edge routes, or else for a limit.
pub(crate) fn fail_if_unhandled(builder: &mut DecisionBuilder) {
    fail_for_steps(builder);
    timers::fail_if_overdue(builder);
    builder.fail_if_log_is_full();
}

fn fail_for_steps(builder: &mut DecisionBuilder) {
    let nodes = &builder.run.state.nodes;
    let has_failed = |node: &NodeIndex| matches!(nodes[*node].task.phase, Phase::Failed(_));
    let mut failed = Vec::from_iter((0..nodes.len()).filter(has_failed));
    failed.sort_by_key(|node| nodes[*node].settled_sequence);
    failed.into_iter().for_each(|node| fail_if_unrouted(builder, node));
}

fn fail_if_unrouted(builder: &mut DecisionBuilder, node: NodeIndex) {
    if builder.is_ending() || builder.plan.is_inline(node) {
        return;
    }
    if let Phase::Failed(failure) = builder.run.phase(node) {
        let failure = failure.clone();
        if !builder.evaluate(|run, budget| is_routed(run, node, budget)) {
            ending::fail_run(builder, failure, Some(node));
        }
    }
}

/// Decides a step that has not started, by its trigger rule and then by its `when`.
fn readiness_of(run: &Run, index: NodeIndex, budget: &mut Budget) -> Result<Readiness, Failure> {
    let node = &run.plan.nodes[index];
    let all_settled = node.incoming.iter().all(|edge| run.phase(edge.source).is_settled());
    let fires_early = matches!(node.rule, TriggerRule::AnySuccess | TriggerRule::AnyFailed);
    if !all_settled && (!fires_early || run.awaits_losers(index)) {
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

/// Whether an edge carries this step's failure to a step that expects one. The failure of a step
/// that has lost a race needs none, unless its effect may have to be undone.
pub(crate) fn is_routed(run: &Run, failed: NodeIndex, budget: &mut Budget) -> bool {
    if run.has_lost_race(failed) {
        return !run.is_loser_in_doubt(failed);
    }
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
        && matches!(run.phase(handler), Phase::Skipped)
}
