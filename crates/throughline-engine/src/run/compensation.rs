//! Compensation: a run that fails or is cancelled undoes its steps, one at a time, from the last to
//! complete back to the first. A step that cannot be undone does not hold back the rest.

use std::cmp::Reverse;

use throughline_protocol::api::runs::{
    CompensationReport, CompensationStatus, PlannedUndo, UndoAttempt,
};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use crate::plan::{NodeIndex, ORDERING_MODEL, Role};
use crate::run::calls::side_effects::reason_of;
use crate::run::log::{
    CompensationCompleted, CompensationFailed, CompensationRequested, CompensationStarted, Payload,
    SideEffect,
};
use crate::run::{DecisionBuilder, Phase, Run, TaskId, schedule};

/// The failure reasons of a compensation that could not even be attempted.
const OUTPUTS_MISSING: &str = "outputs-missing";
const CHILD_UNSETTLED: &str = "child-unsettled";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Compensation {
    /// The steps to undo, in order, with the irreversible ones among them.
    plan: Vec<NodeIndex>,
    attempts: Vec<UndoAttempt>,
    /// How many `compensation.failed` events there are.
    failures: usize,
    is_complete: bool,
    has_tried_some: bool,
    has_untried: bool,
}

impl Run {
    pub fn compensation_status(&self) -> CompensationStatus {
        let Some(compensation) = &self.state.compensation else { return CompensationStatus::None };
        let undoing =
            || inverses(self, compensation).map(|(_, inverse)| &self.state.nodes[inverse]);
        let has_undone_a_child =
            undoing().flat_map(|inverse| &inverse.children).any(|children| children.completed > 0);
        match compensation.plan.iter().filter(|node| self.is_undone(**node)).count() {
            _ if self.state.end.is_none() && !undoing().all(|it| it.task.phase.is_settled()) => {
                CompensationStatus::Running
            }
            undone if undone == compensation.plan.len() => CompensationStatus::Completed,
            0 if !has_undone_a_child && !compensation.has_untried => CompensationStatus::Failed,
            _ => CompensationStatus::Partial,
        }
    }

    /// OpenWOP's view of what is to be undone, and of each attempt so far.
    pub fn compensation(&self) -> CompensationReport {
        let none = Compensation::default();
        let Compensation { plan, attempts, .. } = self.state.compensation.as_ref().unwrap_or(&none);
        let plan = plan.iter().enumerate().map(|(order, node)| {
            let node = &self.plan.nodes[*node];
            let irreversible_effect = node.is_irreversible.then_some(true);
            PlannedUndo { node_id: node.id.clone(), order, irreversible_effect }
        });
        let (view, mut attempts) = (self.state.mask.view().of_errors(), attempts.clone());
        attempts.iter_mut().for_each(|attempt| _ = view.hide(&mut attempt.reason));
        CompensationReport {
            run_id: self.id.clone(),
            status: self.compensation_status(),
            plan: plan.collect(),
            attempts,
        }
    }

    pub(crate) fn can_undo(&self, node: NodeIndex) -> bool {
        self.plan.nodes[node].compensation.is_some() && self.has_had_effect(node)
    }

    pub(crate) fn is_undone(&self, node: NodeIndex) -> bool {
        self.plan.nodes[node].compensation.is_some_and(|inverse| {
            matches!(self.phase(inverse), Phase::Completed(_) | Phase::Skipped)
        })
    }

    /// Whether any compensation has been attempted. If not, every effect of the run still stands.
    pub(crate) fn has_tried_undoing(&self) -> bool {
        self.state.compensation.as_ref().is_some_and(|compensation| compensation.has_tried_some)
    }

    /// Whether the step may have had an effect. A step with children and no compensation keeps only
    /// their counts, so those decide.
    pub(crate) fn has_had_effect(&self, node: NodeIndex) -> bool {
        let state = &self.state.nodes[node];
        match &state.children {
            Some(children) if self.plan.nodes[node].compensation.is_none() => {
                children.completed > 0 || state.has_side_effect(|it| it != SideEffect::Nothing)
            }
            _ => self.own_effects(node).next().is_some(),
        }
    }

    /// The step, or those of its children, that have settled and may have had their effect. What a
    /// branch inherited is left out.
    pub(crate) fn own_effects(&self, node: NodeIndex) -> impl DoubleEndedIterator<Item = TaskId> {
        let started =
            self.state.nodes[node].children.as_ref().map(|children| children.results.len());
        let step = started.is_none().then(|| TaskId::step(node));
        let children =
            (0..started.unwrap_or(0) as u32).map(move |child| TaskId::child(node, child));
        step.into_iter().chain(children).filter(|task| {
            let has_ended =
                self.find_task(*task).is_none_or(|task_state| task_state.phase.is_settled());
            let may_have_had_effect = match self.side_effect(*task) {
                Some(side_effect) => side_effect != SideEffect::Nothing,
                None => has_outputs(self, *task),
            };
            has_ended && may_have_had_effect && !self.state.lineage.inherited_effects.contains(task)
        })
    }

    /// The task that this one undoes, if it is a `compensate` or a child of one.
    pub(crate) fn undone_by(&self, task: TaskId) -> Option<TaskId> {
        let Role::Compensation { owner } = self.plan.nodes[task.node].role else { return None };
        if !self.plan.nodes[owner].has_children() {
            return Some(TaskId::step(owner));
        }
        // A compensating loop has the indexes of the children to undo as its items.
        Some(TaskId::child(owner, self.pass(task)?.item?.as_u64()? as u32))
    }

    pub(crate) fn check_undoable(&self, task: TaskId) -> Result<(), Failure> {
        let is_unsettled = |owner: &TaskId| self.side_effect(*owner) == Some(SideEffect::Unsettled);
        let Some(owner) = self.undone_by(task).filter(is_unsettled) else { return Ok(()) };
        let message = format!(
            "`{}` is not undone, since its child goes on, or has undone only a part of its work",
            self.plan.id_of(owner)
        );
        Err(Failure::permanent(ErrorCode::RunStateConflict, CHILD_UNSETTLED, message))
    }

    /// Names the cause where a `compensate` cannot be rendered for a step that never completed.
    pub(crate) fn explain_undoing(&self, task: TaskId, error: Failure) -> Failure {
        match self.undone_by(task) {
            Some(owner) if reason_of(&error) == "expression" && !has_outputs(self, owner) => {
                let message = format!(
                    "`{}` may have had its effect, and gave no outputs to undo it with: {}",
                    self.plan.id_of(owner),
                    // Drops the advice to use `default`: a made-up id would undo nothing, and report
                    // success.
                    error.problem()
                );
                Failure::permanent(error.code, OUTPUTS_MISSING, message)
            }
            _ => error,
        }
    }

    /// Keeps a branch from compensating what it inherited, since the source run may still rely on
    /// those steps or have undone them. A branch that begins in the middle of a compensation does
    /// finish it.
    pub(crate) fn leave_undoing_to_source(&mut self) {
        if self.state.compensation.is_none() {
            let undoable = self.plan.order.iter().filter(|node| self.can_undo(**node));
            let done = Vec::from_iter(undoable.flat_map(|node| self.own_effects(*node)));
            self.state.lineage.inherited_effects.extend(done);
        }
    }
}

fn has_outputs(run: &Run, task: TaskId) -> bool {
    let state = &run.state.nodes[task.node];
    match task.child.zip(state.children.as_ref()) {
        Some((child, children)) => children.result(child).is_some(),
        None => matches!(state.task.phase, Phase::Completed(_)),
    }
}

/// Each step of the plan that can be undone, with the node that undoes it.
fn inverses(
    run: &Run,
    compensation: &Compensation,
) -> impl Iterator<Item = (NodeIndex, NodeIndex)> {
    let plan = compensation.plan.iter();
    plan.filter_map(|node| Some((*node, run.plan.nodes[*node].compensation?)))
}

/// Folds the records that concern compensation. It must see the state from before the record.
pub(crate) fn apply(run: &mut Run, task: Option<TaskId>, payload: &Payload, at: Timestamp) {
    if let Payload::CompensationRequested(_) = payload {
        let mut plan = run.plan.order.clone();
        plan.retain(|node| {
            let is_irreversible = run.plan.nodes[*node].is_irreversible;
            run.can_undo(*node) || (is_irreversible && run.has_had_effect(*node))
        });
        plan.sort_by_key(|node| Reverse(run.state.nodes[*node].settled_sequence));
        run.state.compensation = Some(Compensation { plan, ..Compensation::default() });
    }
    let Some(compensation) = &mut run.state.compensation else { return };
    let (outcome, error) = match payload {
        Payload::CompensationFailed(_) => return compensation.failures += 1,
        Payload::CompensationCompleted(_) => return compensation.is_complete = true,
        Payload::NodeCompleted(_) | Payload::ChildCompleted(_) => ("succeeded", None),
        Payload::NodeRetried(retried) if !retried.uses_attempt() => return,
        Payload::NodeSkipped(_) => ("skipped", None),
        Payload::NodeCancelled(_) => ("failed", None),
        Payload::NodeRetried(retried) => ("failed", Some(&retried.last_error)),
        Payload::NodeFailed(failed) => ("failed", Some(&failed.error)),
        _ => return,
    };
    let Some(TaskId { node, child }) = task else { return };
    let Role::Compensation { owner } = run.plan.nodes[node].role else { return };
    match error.map(reason_of) {
        Some(OUTPUTS_MISSING | CHILD_UNSETTLED) => compensation.has_untried = true,
        _ => compensation.has_tried_some = true,
    }
    if child.is_none() {
        compensation.attempts.push(UndoAttempt {
            node_id: run.plan.nodes[owner].id.clone(),
            attempt: run.state.nodes[node].task.starts.max(1),
            outcome,
            at,
            reason: error.map(|error| error.message.clone()),
        });
    }
}

/// Advances the compensation. Returns whether every step's has been attempted.
pub(crate) fn unwind(builder: &mut DecisionBuilder) -> bool {
    let id = builder.run.id.to_string().replacen("/run_", "/cmp_", 1);
    let ids = || (id.clone(), ORDERING_MODEL.to_owned());
    if builder.run.state.compensation.is_none()
        && builder.plan.order.iter().any(|node| builder.run.can_undo(*node))
    {
        let (compensation_id, ordering_model) = ids();
        builder.log(CompensationRequested { compensation_id, ordering_model });
        let (compensation_id, ordering_model) = ids();
        builder.log(CompensationStarted { compensation_id, ordering_model });
    }
    let Some(compensation) = &builder.run.state.compensation else { return true };
    let (mut reported, was_complete) = (compensation.failures, compensation.is_complete);
    let mut moved = false;
    for (owner, inverse) in Vec::from_iter(inverses(builder.run, compensation)) {
        let task = TaskId::step(inverse);
        if moved && builder.should_yield() {
            builder.has_yielded = true;
            return false;
        }
        moved |= schedule::advance_step(builder, inverse);
        match builder.task(task).phase {
            Phase::Failed(_) if reported > 0 => reported -= 1,
            Phase::Failed(_) => {
                let (compensation_id, ordering_model) = ids();
                builder.log(CompensationFailed {
                    compensation_id,
                    ordering_model,
                    node_id: builder.node_id(TaskId::step(owner)),
                    attempt: builder.task(task).starts,
                    reason: "retries-exhausted".to_owned(),
                });
            }
            ref phase if phase.is_settled() => {}
            _ => return false,
        }
    }
    if !was_complete && builder.run.compensation_status() == CompensationStatus::Completed {
        let (compensation_id, ordering_model) = ids();
        builder.log(CompensationCompleted { compensation_id, ordering_model });
    }
    true
}
