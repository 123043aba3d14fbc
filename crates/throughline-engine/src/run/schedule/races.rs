//! `cancel_others`: once one source of such a step has completed, the others have lost the race.
//!
//! A loser is cancelled, or skipped if it has not started. One whose outcome matters first learns
//! it, and the step waits for that.

use super::conditions::{Arrival, arrival};
use crate::plan::NodeIndex;
use crate::run::lifecycle::ending;
use crate::run::log::{LostRace, NodeSkipped, SideEffect};
use crate::run::{DecisionBuilder, Phase, Run, RunScope, TaskId};

const REASON: &str = "cancel-others";

impl Run {
    pub(crate) fn has_lost_race(&self, node: NodeIndex) -> bool {
        self.state.nodes[node].has_lost_race
    }

    /// Whether the step has lost a race and has a compensation, and it is not known whether it had
    /// its effect. The run may well complete, so nothing else would ever settle that.
    pub(crate) fn is_loser_in_doubt(&self, node: NodeIndex) -> bool {
        let planned = &self.plan.nodes[node];
        self.has_lost_race(node)
            && planned.compensation.is_some()
            && planned.is_command()
            && self.state.nodes[node].has_side_effect(|it| it == SideEffect::Possible)
    }

    pub(crate) fn awaits_losers(&self, join: NodeIndex) -> bool {
        let mut sources = self.plan.nodes[join].incoming.iter().map(|edge| edge.source);
        self.plan.races.contains(&join)
            && sources.any(|source| self.has_lost_race(source) && self.phase(source).is_active())
    }

    /// A call that may not be repeated is left to finish, as in a pause.
    fn must_finish(&self, node: NodeIndex) -> bool {
        let mut tasks = self.tasks_within(TaskId::step(node));
        self.awaits_outcome(node)
            || self.plan.is_at_most_once(node)
                && tasks.any(|(task, state)| {
                    self.plan.is_leaf(task)
                        && matches!(state.phase, Phase::Running | Phase::Suspended(_))
                })
    }
}

/// Stops the losers of each race that has a winner. It makes no call. Returns whether it logged
/// anything.
pub(crate) fn stop_losers(builder: &mut DecisionBuilder) -> bool {
    if builder.plan.races.is_empty() || builder.is_ending() {
        return false;
    }
    let (plan, logged) = (builder.plan.clone(), builder.run.state.log_bytes);
    for &join in &plan.races {
        if !has_winner(builder, join) {
            continue;
        }
        for node in losers(builder.run, join) {
            if !builder.run.has_lost_race(node) {
                builder.log_at(TaskId::step(node), LostRace {});
            }
        }
    }
    for &node in &plan.order {
        if !builder.run.has_lost_race(node) {
            continue;
        }
        if *builder.run.phase(node) == Phase::Pending {
            let (task, reason) = (TaskId::step(node), REASON.to_owned());
            builder.log_at(task, NodeSkipped { node_id: builder.node_id(task), reason });
        } else if !builder.run.must_finish(node) {
            ending::cancel_if_started(builder, node, REASON);
        }
    }
    builder.run.state.log_bytes > logged
}

/// A condition that cannot be evaluated wins nothing. It fails the step when that is decided.
fn has_winner(builder: &mut DecisionBuilder, join: NodeIndex) -> bool {
    *builder.run.phase(join) == Phase::Pending
        && builder.evaluate(|run, budget| {
            let (scope, edges) = (RunScope::now(run), &run.plan.nodes[join].incoming);
            edges.iter().any(|edge| arrival(&scope, edge, budget) == Ok(Arrival::Completed))
        })
}

/// The unsettled sources of the step, and the unsettled steps that only lead to those of them which
/// have not started.
fn losers(run: &Run, join: NodeIndex) -> Vec<NodeIndex> {
    let (mut losers, mut will_not_start) = (Vec::new(), vec![false; run.plan.nodes.len()]);
    for &node in run.plan.order.iter().rev().filter(|node| !run.phase(**node).is_settled()) {
        let targets = &run.plan.nodes[node].targets;
        let is_useless = !targets.is_empty() && targets.iter().all(|to| will_not_start[*to]);
        if is_useless || targets.contains(&join) {
            will_not_start[node] = *run.phase(node) == Phase::Pending;
            losers.push(node);
        }
    }
    losers
}
