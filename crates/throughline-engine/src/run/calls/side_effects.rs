//! Tracks the side effects that a task may have had where its result does not tell. A call that
//! timed out can have been served, and a child run that failed can have done half of its work. Such
//! a task is "in doubt".

use std::collections::BTreeSet;

use throughline_expr::Expr;
use throughline_json::Value;
use throughline_protocol::{DrainPolicy, ErrorCode, Failure};

use crate::plan::{Node, NodeIndex, UnwindTrigger};
use crate::run::log::{NodeFailed, NodeRetried, Payload, SideEffect};
use crate::run::loops::results::COLLECT_FAILED;
use crate::run::{Phase, Run, TaskId};
use crate::steps::Step;

pub(super) fn detail<'a>(error: &'a Failure, name: &str) -> Option<&'a Value> {
    error.details.as_ref()?.get(name)
}

pub(crate) fn reason_of(error: &Failure) -> &str {
    detail(error, "reason").and_then(Value::as_str).unwrap_or_default()
}

pub(crate) fn status_of(error: &Failure) -> Option<u64> {
    detail(error, "status")?.as_u64()
}

/// Whether the attempt was never sent, or was refused before any work. A 408 can come in the middle
/// of the work, and a 302 or a 303 after it, as does whatever they lead to.
pub(crate) fn had_no_effect(error: &Failure) -> bool {
    match (status_of(error), reason_of(error)) {
        _ if detail(error, "redirected").is_some() => false,
        (Some(status), _) => matches!(status, 301 | 307 | 308 | 400..=407 | 409..=499),
        (None, COLLECT_FAILED) => false,
        (None, "dns" | "request-too-large" | "input-too-large") => true,
        (None, "declared-failed" | "secret-unreadable") => true,
        _ => {
            detail(error, "sent").is_some_and(|sent| *sent == false)
                || matches!(error.code, ErrorCode::NodeConfigInvalid | ErrorCode::EgressDenied)
        }
    }
}

impl Run {
    pub(crate) fn side_effect(&self, task: TaskId) -> Option<SideEffect> {
        self.state.nodes[task.node].side_effects.get(&task.child).copied()
    }

    /// Whether an earlier attempt under the task's idempotency key may have been served, or still
    /// be running.
    pub(crate) fn is_in_doubt(&self, task: TaskId) -> bool {
        self.side_effect(task) == Some(SideEffect::Possible)
    }

    /// Whether a request with the task's idempotency key, from this run or its source, may still be
    /// running.
    pub(crate) fn may_find_key_in_use(&self, task: TaskId) -> bool {
        self.is_in_doubt(task) || self.state.shared_keys.contains(&task)
    }

    /// The tasks that set their own idempotency key, which a branch would send too, and whose
    /// request may still be running.
    pub(crate) fn own_keys_in_use(&self) -> BTreeSet<TaskId> {
        let in_doubt = self.state.nodes.iter().enumerate().flat_map(|(node, state)| {
            state.side_effects.keys().map(move |&child| TaskId { node, child })
        });
        let in_flight = self.calls_in_flight().map(|call| call.task);
        let tasks = in_doubt.chain(in_flight).chain(self.state.shared_keys.iter().copied());
        let sets_own_key = |task: &TaskId| {
            self.plan.nodes[task.node].step.has_policy(|policy| policy.sets_own_key)
        };
        tasks.filter(sets_own_key).collect()
    }

    /// Adds `mayHaveHadEffect` to the error of a task in doubt, so that a handler can tell whether
    /// it is safe to do the work another way.
    pub(crate) fn mark_doubt(&self, task: TaskId, error: Failure) -> Failure {
        let is_in_doubt = match self.plan.nodes[task.node].step {
            Step::Workflow(_) => {
                self.side_effect(task).is_some_and(|side_effect| side_effect != SideEffect::Nothing)
                    || matches!(self.task(task).phase, Phase::AwaitingChildRun(_))
            }
            _ => sends_requests(self, task) && ends_in_doubt(self, task, &error),
        };
        if is_in_doubt { error.with("mayHaveHadEffect", true) } else { error }
    }

    /// Whether a step that failed in doubt must be compensated although it has handlers. That is so
    /// if a handler does not read the error, since it could then do the work a second time.
    pub(crate) fn must_be_undone(&self, failed: NodeIndex) -> bool {
        let node = &self.plan.nodes[failed];
        let asks = |handler: &Node| {
            let reads = handler.when.iter().flat_map(Expr::reads);
            let mut own =
                reads.filter(|read| read.root == "steps" && read.member.as_ref() == Some(&node.id));
            let mut edges = handler.incoming.iter().filter(|edge| edge.source == failed);
            own.any(|read| read.output.is_none_or(|output| output == "error"))
                || edges.any(|edge| edge.condition.is_some())
        };
        let targets = node.targets.iter().map(|target| &self.plan.nodes[*target]);
        let mut handlers = targets.filter(|target| target.handles_failures());
        node.compensation.is_some()
            && self.plan.unwinds_on.contains(&UnwindTrigger::NodeFailure)
            && node.is_command()
            && self.state.nodes[failed].has_side_effect(|it| it == SideEffect::Possible)
            && !handlers.all(asks)
    }
}

/// Whether the task itself sends requests that can change another system. A step with children
/// leaves that to them.
fn sends_requests(run: &Run, task: TaskId) -> bool {
    run.plan.nodes[task.node].is_command() && run.plan.is_leaf(task)
}

/// Whether the task is in doubt after this error. Most refusals say nothing of earlier
/// attempts, since they come before the server checks the key, or because the work is done
/// already. A 402, a declined payment, is the stored answer for the key, and settles the doubt.
fn is_in_doubt_after(run: &Run, task: TaskId, error: &Failure) -> bool {
    !had_no_effect(error) || (run.is_in_doubt(task) && status_of(error) != Some(402))
}

fn ends_in_doubt(run: &Run, task: TaskId, error: &Failure) -> bool {
    reason_of(error) != "declared-failed" && is_in_doubt_after(run, task, error)
}

/// Folds the records that raise or settle a doubt. It must see the state from before the
/// record.
pub(crate) fn apply(run: &mut Run, task: Option<TaskId>, payload: &Payload) {
    let Some(task) = task else {
        if matches!(payload, Payload::RunPaused(pause) if pause.drain_policy == DrainPolicy::Immediate)
        {
            apply_pause(run);
        }
        return;
    };
    let possible_if = |is_in_doubt: bool| is_in_doubt.then_some(SideEffect::Possible);
    let side_effect = match payload {
        Payload::CallLost(_) | Payload::InterruptRequested(_) if sends_requests(run, task) => {
            Some(SideEffect::Possible)
        }
        Payload::NodeRetried(NodeRetried { last_error, .. }) if sends_requests(run, task) => {
            possible_if(is_in_doubt_after(run, task, last_error))
        }
        Payload::NodeFailed(NodeFailed { error, .. }) if sends_requests(run, task) => {
            possible_if(ends_in_doubt(run, task, error))
        }
        Payload::NodeFailed(_) | Payload::NodeCancelled(_) => return apply_abort(run, task),
        Payload::NodeCompleted(_) | Payload::ChildCompleted(_) if run.is_in_doubt(task) => None,
        Payload::NodeDispatched(_) => None,
        Payload::ChildRunEnded(ended) => ended.side_effect,
        Payload::Reopened(earlier) => match earlier.side_effect {
            Some(SideEffect::Nothing) => None,
            None => possible_if(earlier.identity.is_some() && sends_requests(run, task)),
            kept => kept,
        },
        _ => return,
    };
    set_side_effect(run, task, side_effect);
}

fn apply_pause(run: &mut Run) {
    let calling = run.calls_in_flight().map(|call| call.task);
    let is_interrupted =
        |task: &TaskId| sends_requests(run, *task) && !run.plan.is_at_most_once(task.node);
    for task in Vec::from_iter(calling.filter(is_interrupted)) {
        set_side_effect(run, task, Some(SideEffect::Possible));
    }
}

/// Notes the requests and child runs that were still in flight when a task, or its parent,
/// ended.
fn apply_abort(run: &mut Run, ended: TaskId) {
    if !run.plan.nodes[ended.node].step.makes_a_call() {
        return;
    }
    let within = run.tasks_within(ended).filter_map(|(task, task_state)| match task_state.phase {
        Phase::Running if sends_requests(run, task) => Some((task, SideEffect::Possible)),
        Phase::AwaitingChildRun(_) => Some((task, SideEffect::Unsettled)),
        _ => None,
    });
    for (task, side_effect) in Vec::from_iter(within) {
        set_side_effect(run, task, Some(side_effect));
    }
}

fn set_side_effect(run: &mut Run, task: TaskId, side_effect: Option<SideEffect>) {
    let side_effects = &mut run.state.nodes[task.node].side_effects;
    match side_effect {
        Some(side_effect) => side_effects.insert(task.child, side_effect),
        None => side_effects.remove(&task.child),
    };
}
