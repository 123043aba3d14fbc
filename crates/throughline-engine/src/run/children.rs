//! A step's children: tasks that the log declares while the run goes on, such as a loop's passes.
//!
//! A child has its own state, attempts, idempotency key and result, and its records carry the node
//! id `STEP:CHILD`. It retries, waits, is cancelled and is forked by the same code as a step. The
//! parent decides only which child starts next, what that child can read, and when it is done itself.
//!
//! A child that goes well leaves only private records. A retry, a failure or an interrupt is an event.

use std::collections::BTreeMap;

use throughline_json::Value;
use throughline_protocol::api::runs::ChildCounts;
use throughline_protocol::{Failure, Timestamp};

use crate::plan::NodeIndex;
use crate::run::log::{ChildIndex, ChildStarted, Payload};
use crate::run::related::cancellation;
use crate::run::schedule::start;
use crate::run::{DecisionBuilder, Phase, TaskId, TaskState};

/// The children of one step. Only an active child has a [`TaskState`], and a settled one keeps just
/// its result or error, so a decision costs the same however many have come before.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Children {
    /// The children that have started and not settled.
    pub active: BTreeMap<ChildIndex, TaskState>,
    /// The outputs of each child that has started, or null while it has none.
    pub results: Vec<Value>,
    pub errors: BTreeMap<ChildIndex, Failure>,
    pub completed: u32,
    pub failed: u32,
    /// What the results and errors take in the log.
    pub result_bytes: usize,
    pub last_settled_at: Timestamp,
}

impl Children {
    /// How many children have started, which is also the index of the next one.
    pub fn started(&self) -> u32 {
        self.completed + self.failed + self.active.len() as u32
    }

    /// The child's outputs, once it has any.
    pub fn result(&self, child: ChildIndex) -> Option<&Value> {
        self.results.get(child as usize).filter(|result| !result.is_null())
    }

    pub fn counts(&self) -> ChildCounts {
        let is_suspended = |child: &&TaskState| matches!(child.phase, Phase::Suspended(_));
        let suspended = self.active.values().filter(is_suspended).count();
        ChildCounts { completed: self.completed, failed: self.failed, suspended }
    }

    /// Folds a record of `size` bytes that starts or settles a child. Returns any other record,
    /// which the caller applies as it would to a step.
    pub fn apply(
        &mut self,
        child: ChildIndex,
        payload: Payload,
        size: usize,
        time: Timestamp,
    ) -> Option<Payload> {
        match payload {
            Payload::ChildStarted(_) => {
                if child as usize == self.results.len() {
                    self.results.push(Value::Null);
                    self.active.insert(child, TaskState::default());
                }
                self.active.get_mut(&child)?.start(time);
                return None;
            }
            Payload::PrivateOutputs(private) => {
                *self.results.get_mut(child as usize)? = private.outputs.into();
                return None;
            }
            Payload::ChildCompleted(completed) => {
                *self.results.get_mut(child as usize)? = completed.outputs.into();
                self.completed += 1;
            }
            Payload::NodeFailed(failed) => {
                self.errors.insert(child, failed.error);
                self.failed += 1;
            }
            other => return Some(other),
        }
        self.active.remove(&child);
        self.result_bytes += size;
        self.last_settled_at = time;
        None
    }

    /// Ends the children with their parent. It keeps the counts, and the results if a compensation
    /// may still read them.
    pub fn close(&mut self, keeps_results: bool) {
        let Self { completed, failed, results, .. } = std::mem::take(self);
        let results = if keeps_results { results } else { Vec::new() };
        *self = Self { completed, failed, results, ..Self::default() };
    }
}

/// Starts the first or the next attempt of a child.
pub(crate) fn start_child(builder: &mut DecisionBuilder, parent: NodeIndex, child: ChildIndex) {
    let task = TaskId::child(parent, child);
    builder.count_child();
    builder.log_at(task, ChildStarted {});
    start::begin_task(builder, task);
}

/// Starts the next attempt of each child whose backoff is over or whose call was interrupted.
/// A parent that is stopping repeats only the calls whose outcome it must learn, and asks its
/// child runs to cancel.
pub(crate) fn retry_due_children(builder: &mut DecisionBuilder, parent: NodeIndex) {
    let is_stopping = builder.run.is_stopping(parent);
    if is_stopping && builder.plan.awaits_cancelled_child_runs(parent) {
        cancellation::request_child_run_cancels(builder, TaskId::step(parent));
    }
    let due = builder.run.state.nodes[parent].active_children().filter(|(_, child)| {
        child.is_due(builder.now) && (!is_stopping || builder.run.must_repeat_call(parent, child))
    });
    for child in Vec::from_iter(due.map(|(child, _)| child)) {
        start_child(builder, parent, child);
    }
}
