//! A run's links to other runs: its parent, its child runs, the run that it was forked from and the
//! one that retries it.
//!
//! Messages to other runs go through an [outbox](Run::outbox) that follows from the log. A message
//! stays there until a record says that it was delivered, and delivering it twice is harmless.

pub(super) mod budget;
mod cancellation;
pub(super) mod child;
mod outbox;
mod parent;

use std::collections::BTreeSet;

use throughline_protocol::{RunId, Spending, Timestamp};

use self::outbox::OutboxMessage;
use crate::run::log::{ForkMode, Forked, ParentLink, Payload, RunCompleted, Scoped, TaskId};
use crate::run::state::{Phase, Run};
use crate::steps::Step;
use crate::trigger::Chain;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Lineage {
    parent: Option<ParentLink>,
    pub fork: Option<Forked>,
    /// Every run that this one inherits from, oldest first.
    pub sources: Vec<RunId>,
    /// How many of the latest sources this run retries, with no branch or replay between.
    retries: usize,
    /// The tasks that had finished before a branch began. Only the source run may compensate them.
    pub inherited_effects: BTreeSet<TaskId>,
    pub retried_as: Option<RunId>,
    /// The spending account that the run shares with an ancestor, or with the run that it retries.
    pub account: Option<RunId>,
    pub spent_elsewhere: Spending,
    scope: Option<Scoped>,
    pub completion: Option<RunCompleted>,
    /// Whether the parent waits for the run's end even though it has cancelled it.
    pub is_report_requested: bool,
    /// Every message that the run has sent, of which the first `delivered` are known to have
    /// arrived.
    outbox: Vec<OutboxMessage>,
    delivered: usize,
}

impl Lineage {
    pub fn depth(&self) -> u32 {
        self.parent.as_ref().map_or(0, |parent| parent.depth)
    }

    pub fn follows(&self) -> Option<&RunId> {
        self.parent.as_ref()?.follows.as_ref()
    }

    pub fn holders(&self) -> &[RunId] {
        self.parent.as_ref().and_then(|link| link.holders.as_deref()).unwrap_or_default()
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.parent.as_ref()?.deadline
    }

    pub fn is_replay(&self) -> bool {
        self.fork.as_ref().is_some_and(|fork| fork.mode == ForkMode::Replay)
    }

    fn queue_report(&mut self) {
        self.outbox
            .extend(self.parent.as_ref().map(|link| OutboxMessage::Report(link.parent.clone())));
    }

    /// Resets the lineage for a fork, which has no parent and sends none of its source's messages.
    pub fn begin_fork(&mut self, fork: Forked) {
        let Self {
            mut sources, retries, inherited_effects, account, spent_elsewhere, scope, ..
        } = std::mem::take(self);
        sources.push(fork.source.clone());
        let retries = if fork.mode == ForkMode::Retry { retries + 1 } else { 0 };
        let account = match fork.mode {
            ForkMode::Retry => account.or_else(|| Some(fork.source.clone())),
            ForkMode::Branch | ForkMode::Replay => None,
        };
        let scope = scope.filter(|_| fork.mode == ForkMode::Retry);
        *self = Self {
            fork: Some(fork),
            scope,
            sources,
            retries,
            inherited_effects,
            account,
            spent_elsewhere,
            ..Self::default()
        };
    }
}

impl Run {
    /// The event triggers that led to this run.
    pub(crate) fn chain(&self) -> Chain {
        let metadata = self.state.started.as_ref().and_then(|started| started.metadata.as_ref());
        metadata.map(Chain::of).unwrap_or_default()
    }

    pub fn parent(&self) -> Option<&RunId> {
        self.state.lineage.parent.as_ref().map(|link| &link.parent)
    }

    /// The run's `scopeId`. A retry keeps it, and other forks do not.
    pub fn scope(&self) -> Option<&Scoped> {
        self.state.lineage.scope.as_ref()
    }

    pub fn retried_as(&self) -> Option<&RunId> {
        self.state.lineage.retried_as.as_ref()
    }

    /// The runs whose callback URLs lead to this one.
    pub fn callback_predecessors(&self) -> &[RunId] {
        let Lineage { sources, retries, .. } = &self.state.lineage;
        if self.plan.callbacks.is_empty() { &[] } else { &sources[sources.len() - retries..] }
    }

    /// Folds the records that concern other runs. It must see the state from before the record.
    pub(crate) fn follow_lineage(
        &mut self,
        task: Option<TaskId>,
        payload: &Payload,
        sequence: u32,
    ) {
        let lineage = &mut self.state.lineage;
        match (payload, task) {
            (Payload::ParentLink(link), _) => {
                (lineage.parent, lineage.account) = (Some(link.clone()), link.account.clone())
            }
            (Payload::SpentElsewhere(elsewhere), _) => lineage.spent_elsewhere = elsewhere.spent,
            (Payload::Scoped(scope), _) => lineage.scope = Some(scope.clone()),
            (Payload::RetriedAs(retry), _) => lineage.retried_as = Some(retry.run.clone()),
            (Payload::OutboxDelivered(done), _) => lineage.delivered = done.through,
            (Payload::RunCancelled(cancelled), _)
                if cancelled.parent_run_id.is_some() && !lineage.is_report_requested => {}
            (Payload::RunCompleted(_) | Payload::RunFailed(_) | Payload::RunCancelled(_), _) => {
                lineage.queue_report()
            }
            (Payload::ReportRequested(_), _) => {
                lineage.is_report_requested = true;
                if self.state.end.is_some() {
                    lineage.queue_report();
                }
            }
            (Payload::CancelRequested(_), Some(task)) => {
                if let Phase::AwaitingChildRun(child) = self.task(task).phase.clone() {
                    self.state.lineage.outbox.push(OutboxMessage::CancelAndReport(child));
                }
            }
            (Payload::NodeFailed(_) | Payload::NodeCancelled(_), Some(task)) => {
                self.cancel_child_runs(task)
            }
            (Payload::VariableChanged(change), _) => {
                let mut variables = self.variables().as_object().cloned().unwrap_or_default();
                let previous = variables.insert(change.name.clone(), change.next.clone());
                self.state.defaulted_inputs = Some(variables.into());
                self.state.assignments.push((sequence, change.name.clone(), previous));
            }
            _ => {}
        }
    }

    /// Cancels the child runs that a task which has just ended, or its children, were waiting for.
    fn cancel_child_runs(&mut self, ended: TaskId) {
        let step = &self.plan.nodes[ended.node].step;
        if !matches!(step, Step::Workflow(child) if child.propagates_cancellation) {
            return;
        }
        let children =
            self.tasks_within(ended).filter_map(|(_, task_state)| match &task_state.phase {
                Phase::AwaitingChildRun(child) => Some(OutboxMessage::Cancel(child.clone())),
                _ => None,
            });
        let children: Vec<_> = children.collect();
        self.state.lineage.outbox.extend(children);
    }
}
