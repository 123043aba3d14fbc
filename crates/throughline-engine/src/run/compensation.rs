//! Undoing a run's steps, one at a time, from the last to complete back to the first.
//! One that cannot be undone does not hold back the rest.

use std::cmp::Reverse;

use serde::Serialize;
use throughline_json::{Value, json};
use throughline_protocol::{Timestamp, wire_enum};

use super::Unit;
use super::facts::{
    CompensationCompleted, CompensationFailed, CompensationRequested, CompensationStarted, Fact,
};
use super::state::{Phase, Run};
use super::turn::Turn;
use crate::flow::Role;
use crate::plan::NodeIndex;

pub const ORDERING_MODEL: &str = "reverse-completion";

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Unwinding {
    /// The steps to undo, in order, with the irreversible ones among them.
    plan: Vec<NodeIndex>,
    attempts: Vec<InverseAttempt>,
    /// How many `compensation.failed` events there are.
    failures: usize,
    is_complete: bool,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct InverseAttempt {
    node_id: String,
    attempt: u32,
    outcome: &'static str,
    at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

wire_enum! {
    pub enum CompensationStatus {
        None = "none",
        Running = "running",
        Completed = "completed",
        Partial = "partial",
        Failed = "failed",
    }
}

impl Run {
    pub fn compensation_status(&self) -> CompensationStatus {
        let Some(unwinding) = &self.state.unwinding else { return CompensationStatus::None };
        let phases = || {
            let inverses = self.inverses(unwinding);
            inverses.map(|(_, inverse)| &self.state.nodes[inverse].work.phase)
        };
        let is_undone = |phase: &&Phase| matches!(phase, Phase::Completed(_) | Phase::Skipped);
        let has_undone_a_pass = self.inverses(unwinding).any(|(_, inverse)| {
            self.state.nodes[inverse].passes.as_ref().is_some_and(|passes| passes.completed > 0)
        });
        match phases().filter(is_undone).count() {
            _ if self.state.end.is_none() && !phases().all(Phase::is_settled) => {
                CompensationStatus::Running
            }
            undone if undone == unwinding.plan.len() => CompensationStatus::Completed,
            0 if !has_undone_a_pass => CompensationStatus::Failed,
            _ => CompensationStatus::Partial,
        }
    }

    /// OpenWOP's view of what is to be undone, and of each attempt so far.
    pub fn compensation(&self) -> Value {
        let none = Unwinding::default();
        let Unwinding { plan, attempts, .. } = self.state.unwinding.as_ref().unwrap_or(&none);
        let plan = plan.iter().enumerate().map(|(order, node)| {
            let node = &self.plan.nodes[*node];
            let mut entry = json!({"nodeId": node.id, "order": order});
            if node.ties.is_irreversible {
                entry["irreversibleEffect"] = true.into();
            }
            entry
        });
        let (status, plan) = (self.compensation_status(), Value::from_iter(plan));
        json!({"runId": self.id, "status": status, "plan": plan, "attempts": attempts})
    }

    pub(super) fn can_undo(&self, node: NodeIndex) -> bool {
        self.plan.nodes[node].ties.compensation.is_some() && self.has_had_effect(node)
    }

    fn has_had_effect(&self, node: NodeIndex) -> bool {
        self.own_effects(node).next().is_some()
    }

    /// The step if it has completed, or else its completed passes: a loop that failed or was
    /// cancelled has still had their effect. What a branch borrowed is left out.
    pub(super) fn own_effects(&self, node: NodeIndex) -> impl DoubleEndedIterator<Item = Unit> {
        let state = &self.state.nodes[node];
        let is_done = state.passes.is_none() && matches!(state.work.phase, Phase::Completed(_));
        let results = state.passes.as_ref().map_or(&[][..], |passes| &passes.results);
        let passes = results.iter().enumerate().filter(|(_, result)| !result.is_null());
        let passes = passes.map(move |(pass, _)| Unit::pass(node, pass as u32));
        let done = is_done.then(|| Unit::whole(node)).into_iter().chain(passes);
        done.filter(|unit| !self.state.lineage.borrowed.contains(unit))
    }

    /// A source may still rely on its steps, or have undone them itself, so a branch that fails
    /// must not. One that begins in the middle of the undoing is meant to finish it.
    pub(super) fn leave_undoing_to_source(&mut self) {
        if self.state.unwinding.is_none() {
            let undoable = self.plan.order.iter().filter(|node| self.can_undo(**node));
            let done = Vec::from_iter(undoable.flat_map(|node| self.own_effects(*node)));
            self.state.lineage.borrowed.extend(done);
        }
    }

    /// Each step of the plan that can be undone, with the node that undoes it.
    fn inverses(&self, unwinding: &Unwinding) -> impl Iterator<Item = (NodeIndex, NodeIndex)> {
        let plan = unwinding.plan.iter();
        plan.filter_map(|node| Some((*node, self.plan.nodes[*node].ties.compensation?)))
    }

    /// Follows the records that concern compensation, before the rest of the state takes them in.
    pub(super) fn follow_unwinding(&mut self, unit: Option<Unit>, fact: &Fact, at: Timestamp) {
        if let Fact::CompensationRequested(_) = fact {
            let mut plan = self.plan.order.clone();
            plan.retain(|node| {
                let is_irreversible = self.plan.nodes[*node].ties.is_irreversible;
                self.can_undo(*node) || (is_irreversible && self.has_had_effect(*node))
            });
            plan.sort_by_key(|node| Reverse(self.state.nodes[*node].settled_sequence));
            self.state.unwinding = Some(Unwinding { plan, ..Unwinding::default() });
        }
        let Some(unwinding) = &mut self.state.unwinding else { return };
        let (outcome, error) = match fact {
            Fact::CompensationFailed(_) => return unwinding.failures += 1,
            Fact::CompensationCompleted(_) => return unwinding.is_complete = true,
            Fact::NodeCompleted(_) => ("succeeded", None),
            Fact::NodeSkipped(_) => ("skipped", None),
            Fact::NodeRetried(retried) => ("failed", Some(&retried.last_error)),
            Fact::NodeFailed(failed) => ("failed", Some(&failed.error)),
            _ => return,
        };
        if let Some(Unit { node, pass: None }) = unit
            && let Role::Compensation { owner } = self.plan.nodes[node].ties.role
        {
            unwinding.attempts.push(InverseAttempt {
                node_id: self.plan.nodes[owner].id.clone(),
                attempt: self.state.nodes[node].work.starts.max(1),
                outcome,
                at,
                reason: error.map(|error| error.message.clone()),
            });
        }
    }
}

impl Turn<'_> {
    /// Goes on undoing. Returns whether all has been tried.
    pub(super) fn unwind(&mut self) -> bool {
        let id = self.run.id.to_string().replacen("/run_", "/cmp_", 1);
        let terms = || (id.clone(), ORDERING_MODEL.to_owned());
        if self.run.state.unwinding.is_none()
            && self.plan.order.iter().any(|node| self.run.can_undo(*node))
        {
            let (compensation_id, ordering_model) = terms();
            self.log(CompensationRequested { compensation_id, ordering_model });
            let (compensation_id, ordering_model) = terms();
            self.log(CompensationStarted { compensation_id, ordering_model });
        }
        let Some(unwinding) = &self.run.state.unwinding else { return true };
        let (mut reported, was_complete) = (unwinding.failures, unwinding.is_complete);
        let mut moved = false;
        for (owner, inverse) in Vec::from_iter(self.run.inverses(unwinding)) {
            let unit = Unit::whole(inverse);
            if moved && self.has_done_enough() {
                self.has_passes_left = true;
                return false;
            }
            moved |= self.consider(inverse);
            match self.work(unit).phase {
                Phase::Failed(_) if reported > 0 => reported -= 1,
                Phase::Failed(_) => {
                    let (compensation_id, ordering_model) = terms();
                    self.log(CompensationFailed {
                        compensation_id,
                        ordering_model,
                        node_id: self.node_id(Unit::whole(owner)),
                        attempt: self.work(unit).starts,
                        reason: "retries-exhausted".to_owned(),
                    });
                }
                ref phase if phase.is_settled() => {}
                _ => return false,
            }
        }
        if !was_complete && self.run.compensation_status() == CompensationStatus::Completed {
            let (compensation_id, ordering_model) = terms();
            self.log(CompensationCompleted { compensation_id, ordering_model });
        }
        true
    }
}
