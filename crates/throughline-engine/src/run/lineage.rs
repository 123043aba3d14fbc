//! A run's links to other runs: its parent, its child runs, the run that it was forked from and the
//! one that retries it.
//!
//! Messages to other runs go through an [outbox](Run::outbox) that follows from the log. A message
//! stays there until a record says that it was delivered, and delivering it twice is harmless.

use std::collections::BTreeSet;
use std::sync::Arc;

use throughline_json::{self as json, Object, Value};
use throughline_protocol::{ApiError, Failure, Owner, RunId, RunStatus, Spending, Timestamp};

use super::budget::check_model_options;
use super::control::PARENT_CANCELLED;
use super::decision::DecisionBuilder;
use super::hidden::Hidden;
use super::payloads::{
    Configured, Forked, OutboxDelivered, ParentLink, Payload, RunCompleted, Scoped,
};
use super::side_effect::SideEffect;
use super::state::{Phase, Run};
use super::{Decision, ForkMode, InheritedLimits, Input, RunOptions, TaskId};
use crate::plan::Plan;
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
    /// The sequence, name and earlier value of each change to a variable.
    assignments: Vec<(u32, String, Option<Value>)>,
}

#[derive(Clone, Debug, PartialEq)]
enum OutboxMessage {
    Report(RunId),
    Cancel(RunId),
    Recall(RunId),
}

/// The run that a `workflow` step asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct ChildRunRequest {
    pub workflow_id: String,
    pub inputs: Object,
    /// The values that the child run must mask, since its parent does.
    pub(crate) hidden: Hidden,
    /// The vars that the child's workflow names. The host fills them in.
    pub vars: Object,
    pub owner: Owner,
    pub co_starters: BTreeSet<String>,
    pub parent: RunId,
    pub depth: u32,
    /// The furthest run whose end cancels the child, by way of those between.
    pub follows: Option<RunId>,
    /// The child's ancestors that hold a `concurrency` slot, furthest first.
    pub holders: Vec<RunId>,
    pub limits: InheritedLimits,
    pub chain: Chain,
    /// In a retry, the child run that the step had before, whose work must not be done again.
    pub predecessor: Option<RunId>,
}

#[derive(Clone, Debug)]
pub enum ChildRunStart {
    /// A new run, which commits together with the decision that takes this result.
    New(RunId),
    /// The predecessor has completed, so no new run is needed.
    Completed(Box<ChildRunReport>),
}

/// How a run ended, for its parent.
#[derive(Clone, Debug)]
pub struct ChildRunReport {
    pub id: RunId,
    pub status: RunStatus,
    pub(crate) outputs: Object,
    /// The values that the parent must mask, since its child run does.
    pub(crate) hidden: Hidden,
    pub(crate) variables: Value,
    pub(crate) error: Option<Failure>,
    pub(crate) skipped_terminals: Option<Vec<String>>,
    pub(crate) side_effect: SideEffect,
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

    fn owe_report(&mut self) {
        self.outbox
            .extend(self.parent.as_ref().map(|link| OutboxMessage::Report(link.parent.clone())));
    }

    /// Resets the lineage for a fork, which has no parent and sends none of its source's messages.
    pub fn begin_fork(&mut self, fork: Forked) {
        let Self {
            assignments,
            mut sources,
            retries,
            inherited_effects,
            account,
            spent_elsewhere,
            scope,
            ..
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
            assignments,
            ..Self::default()
        };
    }
}

impl ChildRunReport {
    /// A copy that does not keep the child run's whole log in memory.
    pub fn detached(&self) -> Self {
        Self {
            outputs: self.outputs.detached(),
            variables: self.variables.detached(),
            ..self.clone()
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.outputs.size() + self.variables.size() + self.hidden.size()
    }
}

impl ChildRunRequest {
    pub(super) fn link(&self) -> ParentLink {
        ParentLink {
            parent: self.parent.clone(),
            depth: self.depth,
            follows: self.follows.clone(),
            holders: Some(self.holders.clone()).filter(|holders| !holders.is_empty()),
            account: self.limits.account.clone(),
            deadline: self.limits.deadline,
        }
    }
}

impl Run {
    /// The event triggers that led to this run.
    pub(crate) fn chain(&self) -> Chain {
        let metadata = self.state.started.as_ref().and_then(|started| started.metadata.as_ref());
        metadata.map(Chain::of).unwrap_or_default()
    }

    /// Begins a child run, which starts no step before its first [`Input::Tick`].
    pub fn start_child(
        id: RunId,
        plan: Arc<Plan>,
        request: &ChildRunRequest,
        now: Timestamp,
    ) -> Result<(Self, Decision), ApiError> {
        let mut run = Self::empty(id, plan);
        let mut builder = DecisionBuilder::new(&mut run, now);
        let (inputs, metadata) = (request.inputs.clone(), request.chain.as_metadata());
        let options = RunOptions {
            inputs,
            metadata,
            vars: request.vars.clone(),
            hidden: request.hidden.clone(),
            ..RunOptions::default()
        };
        builder.open(request.owner.clone(), options)?;
        // Inherited limits are not checked against the child's `configurableSchema`.
        if let Some(configurable) = request.limits.configurable.clone() {
            check_model_options(&builder.plan, &configurable)?;
            builder.log(Configured { configurable });
        }
        builder.log(request.link());
        builder.add_starters(request.co_starters.clone());
        let decision = builder.yield_to_tick();
        Ok((run, decision))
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

    /// How the run ended, or `None` while it is live.
    pub fn report(&self) -> Option<ChildRunReport> {
        let (end, completion) = (self.state.end.as_ref()?, self.state.lineage.completion.as_ref());
        let outputs = completion.map(|done| done.outputs.clone()).unwrap_or_default();
        let hidden = (!self.state.mask.is_empty()).then(|| {
            let view = self.state.mask.view();
            let mut hidden = self.hidden_in(view, [&outputs.clone().into(), self.variables()]);
            hidden.fetched.extend(view.of_errors().hidden_in(&json::to_value(&end.error)));
            hidden
        });
        Some(ChildRunReport {
            id: self.id.clone(),
            status: end.status,
            outputs,
            hidden: hidden.unwrap_or_default(),
            variables: self.variables().clone(),
            error: end.error.as_ref().map(Failure::without_retryable),
            skipped_terminals: completion.and_then(|done| done.skipped_terminals.clone()),
            side_effect: completion
                .map_or_else(|| self.remaining_side_effect(), |_| SideEffect::Possible),
        })
    }

    pub fn has_outbox_messages(&self) -> bool {
        let lineage = &self.state.lineage;
        lineage.outbox.len() > lineage.delivered && !lineage.is_replay()
    }

    /// About the size of what [`Run::outbox`] gives.
    pub fn outbox_bytes(&self) -> usize {
        const EACH: usize = 256;
        let Lineage { outbox, delivered, .. } = &self.state.lineage;
        let size = |message: &OutboxMessage| match message {
            OutboxMessage::Report(_) => EACH + self.report().map_or(0, |report| report.size()),
            OutboxMessage::Cancel(_) | OutboxMessage::Recall(_) => EACH,
        };
        outbox.iter().skip(*delivered).map(size).sum()
    }

    /// The undelivered messages, each as an input for another run, and the input that tells this
    /// run that they have all been delivered.
    pub fn outbox(&self) -> (Vec<(RunId, Input)>, Input) {
        let Lineage { outbox, delivered, .. } = &self.state.lineage;
        let owed = outbox.iter().skip(*delivered).filter(|_| self.has_outbox_messages());
        let owed = owed.filter_map(|message| match message {
            OutboxMessage::Report(parent) => {
                Some((parent.clone(), Input::ChildRunEnded(self.report()?.detached().into())))
            }
            OutboxMessage::Recall(child) => Some((child.clone(), Input::CancelAndReport)),
            OutboxMessage::Cancel(child) => {
                let (reason, by) = (Some(PARENT_CANCELLED.to_owned()), self.id.to_string());
                Some((child.clone(), Input::Cancel { reason, by }))
            }
        });
        (owed.collect(), Input::OutboxDelivered { through: outbox.len() })
    }

    /// The variables as they were at an event, if any has changed since.
    pub(super) fn variables_at(&self, sequence: u32) -> Option<Value> {
        let assignments = self.state.lineage.assignments.iter().rev();
        let mut later = assignments.take_while(|(at, ..)| *at > sequence).peekable();
        later.peek()?;
        let mut variables = self.variables().as_object()?.clone();
        for (_, name, previous) in later {
            match previous {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        Some(variables.into())
    }

    /// Folds the records that concern other runs. It must see the state from before the record.
    pub(super) fn follow_lineage(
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
                lineage.owe_report()
            }
            (Payload::ReportRequested(_), _) => {
                lineage.is_report_requested = true;
                if self.state.end.is_some() {
                    lineage.owe_report();
                }
            }
            (Payload::CancelRequested(_), Some(task)) => {
                if let Phase::AwaitingChildRun(child) = self.task(task).phase.clone() {
                    self.state.lineage.outbox.push(OutboxMessage::Recall(child));
                }
            }
            (Payload::NodeFailed(_) | Payload::NodeCancelled(_), Some(task)) => {
                self.abandon_children(task)
            }
            (Payload::VariableChanged(change), _) => {
                let mut variables = self.variables().as_object().cloned().unwrap_or_default();
                let previous = variables.insert(change.name.clone(), change.next.clone());
                self.state.defaulted_inputs = Some(variables.into());
                self.state.lineage.assignments.push((sequence, change.name.clone(), previous));
            }
            _ => {}
        }
    }

    /// Cancels the child runs that a task which has just ended, or its children, were waiting for.
    fn abandon_children(&mut self, ended: TaskId) {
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

impl DecisionBuilder<'_> {
    pub(super) fn record_delivered(&mut self, through: usize) {
        if through > self.run.state.lineage.delivered {
            self.log(OutboxDelivered { through });
        }
    }
}
