//! A retry inherits its source's log without the ending, and starts again what was left unfinished.

use std::collections::{BTreeMap, BTreeSet};

use throughline_expr::Budget;
use throughline_protocol::{ApiError, EventType, RunId, RunStatus, Timestamp};

use crate::plan::{NodeIndex, Role};
use crate::run::interrupts::{callbacks, starters};
use crate::run::lifecycle::create;
use crate::run::log::{
    Ending, ForkMode, Identity, LogRecord, Payload, Reopened, RetriedAs, SideEffect,
};
use crate::run::schedule::is_routed;
use crate::run::{
    ChildRunRequest, Decision, DecisionBuilder, EffectState, Fork, History, Phase, Run, TaskId,
};

/// The run-level events that a retry drops with the ending. In a run that can be retried, a
/// compensation can only have found that it could undo nothing.
const ENDING_EVENTS: [EventType; 4] = [
    EventType::CapBreached,
    EventType::CompensationRequested,
    EventType::CompensationStarted,
    EventType::CompensationFailed,
];

impl<'a> History<'a> {
    /// Makes a retry. It must commit together with [`Run::record_retry`], so that there is only
    /// one. With `parent` it is a child run, and may also retry a run that its parent cancelled.
    pub fn retry(
        &self,
        id: RunId,
        parent: Option<&ChildRunRequest>,
        now: Timestamp,
    ) -> Result<Fork<'a>, ApiError> {
        self.run.check_retriable(parent.is_some())?;
        let inherited = self.without_ending();
        let mut run = Run::of_log(id, &self.run.plan, &inherited)?;
        let active_tasks = self.reopened_tasks(&run)?;
        let mut fork = self.forked(ForkMode::Retry);
        if let Some(request) = parent {
            fork.configurable.clone_from(&request.configurable);
        }
        let mut builder = DecisionBuilder::new(&mut run, now);
        super::continue_fork(&mut builder, fork, active_tasks);
        create::log_vars(&mut builder, self.vars.clone());
        parent.iter().for_each(|request| _ = builder.hide(request.hidden.clone()));
        callbacks::inherit_callbacks(&mut builder, self.run);
        starters::add_starters(&mut builder, self.starters());
        if let Some(request) = parent {
            builder.log(request.link.clone());
            starters::add_starters(&mut builder, request.co_starters.clone());
        }
        let decision = builder.yield_to_tick();
        Ok(Fork { inherited, run, decision })
    }

    /// The log as if no step had been cancelled, and none had failed the run or reported that.
    fn without_ending(&self) -> Vec<LogRecord<'a>> {
        let (source, plan) = (self.run, &self.run.plan);
        let unfinished = plan.order.iter().copied().filter(|node| source.was_aborted(*node));
        // The log is read backwards, so a step's first attempt marks where its latest round began.
        // Earlier rounds are kept whole.
        let (mut last_round, mut kept) = (BTreeSet::from_iter(unfinished), Vec::new());
        for record in self.log.iter().rev() {
            let is_ending = match (record.task, record.event()) {
                (None, Some(event)) => {
                    ENDING_EVENTS.contains(&event) || event.terminal_status().is_some()
                }
                (None, None) => record.kind == Ending::KIND,
                (Some(task), _) if winds_down(plan.nodes[task.node].role) => true,
                (Some(task), Some(event)) if last_round.contains(&task.node) => match event {
                    EventType::NodeFailed if task.child.is_some() => {
                        !plan.nodes[task.node].tolerates_failed_children()
                    }
                    EventType::NodeFailed | EventType::NodeCancelled => true,
                    EventType::NodeStarted => {
                        if matches!(record.parse(plan), Ok(Payload::NodeStarted(started)) if started.attempt == 0)
                        {
                            last_round.remove(&task.node);
                        }
                        false
                    }
                    _ => false,
                },
                _ => false,
            };
            kept.extend((!is_ending).then(|| record.clone()));
        }
        kept.reverse();
        kept
    }

    /// For each task that starts again, what stops it from doing its work twice: the identity that
    /// its call had, unless every attempt is known to have had no effect, and its child run.
    fn reopened_tasks(&self, run: &Run) -> Result<Vec<(TaskId, Reopened)>, ApiError> {
        let mut tried = BTreeMap::new();
        for effect in self.ledger()? {
            let (is_in_doubt, child) =
                tried.entry((effect.attempt.task, effect.attempt.round)).or_insert((false, None));
            *is_in_doubt |= effect.state != EffectState::Released;
            *child = effect.child.or(child.take());
        }
        let own = self.run.identity_of(None);
        let keep = run.active_tasks().map(|(task, task_state)| {
            let (is_in_doubt, child) =
                tried.remove(&(task, run.latest_attempt(task).round)).unwrap_or_default();
            let earlier = task_state.earlier.as_deref();
            let now = Some(task_state.first_started_at);
            let identity = earlier.and_then(|earlier| earlier.identity.clone());
            let identity =
                identity.or_else(|| is_in_doubt.then(|| Identity { now, ..own.clone() }));
            let child = child.or_else(|| earlier?.child.clone());
            let side_effect = Some(self.run.side_effect(task).unwrap_or(SideEffect::Nothing));
            (task, Reopened { identity, child, side_effect })
        });
        Ok(keep.collect())
    }
}

fn winds_down(role: Role) -> bool {
    matches!(role, Role::Compensation { .. } | Role::OnFailure)
}

impl Run {
    /// Records which run retries this one.
    pub fn record_retry(&mut self, retry: RunId, now: Timestamp) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        builder.log(RetriedAs { run: retry });
        builder.finish()
    }

    /// Whether the run is live, or a retry may yet continue it. A cancelled child run is retried
    /// with its parent.
    pub fn can_continue(&self) -> bool {
        let is_retriable = match self.status() {
            RunStatus::Completed => false,
            RunStatus::Cancelled | RunStatus::Cancelling => self.parent().is_some(),
            _ => true,
        };
        let is_replay = self.state.lineage.is_replay();
        is_retriable && !is_replay && self.retried_as().is_none() && !self.has_tried_undoing()
    }

    /// Why a caller could not retry the run now, if there is a reason.
    pub fn check_retry(&self) -> Result<(), ApiError> {
        self.check_retriable(false)
    }

    fn check_retriable(&self, by_parent: bool) -> Result<(), ApiError> {
        let status = self.status();
        let refusal = |reason: &str, message: &str| self.conflict(message).with("reason", reason);
        if status != RunStatus::Failed && !(by_parent && status == RunStatus::Cancelled) {
            return Err(refusal(
                "not-failed",
                &format!("a run that is {status} cannot be retried"),
            ));
        }
        if self.state.lineage.is_replay() {
            return Err(refusal("replay", "a replay cannot be retried; retry its source"));
        }
        if let Some(id) = self.retried_as() {
            let message = format!("the run has been retried as {id}; if that failed, retry it");
            return Err(refusal("superseded", &message).with("successorRunId", id.to_string()));
        }
        if self.has_tried_undoing() {
            let message = "the run has undone its steps, so only a new run can do them again";
            return Err(refusal("compensated", message));
        }
        Ok(())
    }

    /// Whether the step was cancelled or failed the run. A failure that an edge routes is a result
    /// like any other, and so is a lost race.
    pub(crate) fn was_aborted(&self, node: NodeIndex) -> bool {
        match self.phase(node) {
            Phase::Cancelled => !self.has_lost_race(node),
            Phase::Failed(_) => !is_routed(self, node, &mut Budget::for_step()),
            _ => false,
        }
    }
}
