//! A run's links to other runs: its parent, its child runs, the run that it was forked from and the
//! one that retries it.
//!
//! `parent` and `child` are the two sides of a `workflow` step, and talk through the `outbox`. A
//! child run is a run of its own, unlike one of a step's [children](super::children).

pub(super) mod budget;
pub(super) mod cancellation;
pub(super) mod child;
pub(super) mod outbox;
pub(super) mod parent;

use std::collections::BTreeSet;

use throughline_protocol::{RunId, Spending, Timestamp};

use self::outbox::Outbox;
use crate::run::log::{ForkMode, Forked, ParentLink, Payload, RunCompleted, Scoped};
use crate::run::{Run, TaskId};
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
    outbox: Outbox,
}

impl Lineage {
    pub fn depth(&self) -> u32 {
        self.parent.as_ref().map_or(0, |parent| parent.depth)
    }

    pub fn follows(&self) -> Option<&RunId> {
        self.parent.as_ref()?.follows.as_ref()
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.parent.as_ref()?.deadline
    }

    pub fn is_replay(&self) -> bool {
        self.fork.as_ref().is_some_and(|fork| fork.mode == ForkMode::Replay)
    }

    /// Folds a record that links the run to another.
    pub fn apply(&mut self, payload: &Payload) {
        match payload {
            Payload::ParentLink(link) => {
                (self.parent, self.account) = (Some(link.clone()), link.account.clone())
            }
            Payload::SpentElsewhere(elsewhere) => self.spent_elsewhere = elsewhere.spent,
            Payload::Scoped(scope) => self.scope = Some(scope.clone()),
            Payload::RetriedAs(retry) => self.retried_as = Some(retry.run.clone()),
            _ => {}
        }
    }

    /// Resets the lineage for a fork, which has no parent and sends none of its source's messages.
    pub fn begin_fork(&mut self, fork: Forked) {
        (self.parent, self.retried_as, self.completion) = (None, None, None);
        self.outbox = Outbox::default();
        if fork.mode == ForkMode::Retry {
            self.retries += 1;
            self.account.get_or_insert_with(|| fork.source.clone());
        } else {
            (self.retries, self.account, self.scope) = (0, None, None);
        }
        self.sources.push(fork.source.clone());
        self.fork = Some(fork);
    }
}

impl Run {
    /// The event triggers that led to this run.
    pub(crate) fn chain(&self) -> Chain {
        let metadata = self.state.started.as_ref().and_then(|started| started.metadata.as_ref());
        metadata.map(Chain::of).unwrap_or_default()
    }

    /// The run's ancestors that hold a `concurrency` slot of their own, furthest first.
    pub fn slot_holding_ancestors(&self) -> &[RunId] {
        self.state.lineage.parent.as_ref().and_then(|link| link.holders.as_deref()).unwrap_or(&[])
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
}
