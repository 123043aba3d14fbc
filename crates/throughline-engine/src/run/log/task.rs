//! The ids of tasks and their attempts. A task is a step, or one of a step's children. All tasks
//! start, retry, wait and settle in the same way.

use std::borrow::Cow;

use crate::plan::{NodeIndex, Plan};

/// Numbers a step's children from 0, in the order in which they first started.
pub type ChildIndex = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId {
    pub node: NodeIndex,
    /// `None` for the step itself.
    pub child: Option<ChildIndex>,
}

impl TaskId {
    pub const fn step(node: NodeIndex) -> Self {
        Self { node, child: None }
    }

    pub const fn child(node: NodeIndex, child: ChildIndex) -> Self {
        Self { node, child: Some(child) }
    }
}

/// One start of one task. A result that names an attempt which is no longer running is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attempt {
    pub task: TaskId,
    /// How often a refine loop has sent the step back.
    pub round: u32,
    /// From 0.
    pub number: u32,
}

impl Attempt {
    /// A number for the call that differs from that of every other call which the run has in flight.
    pub fn slot(self) -> u64 {
        let TaskId { node, child } = self.task;
        child.map_or(0, |child| u64::from(child) + 1) << 32 | node as u64
    }
}

impl Plan {
    /// The task's `nodeId` in records and routes: `sync` for a step, and `sync:17` for its child.
    pub fn id_of(&self, task: TaskId) -> Cow<'_, str> {
        let id = &self.nodes[task.node].id;
        task.child.map_or(Cow::Borrowed(id), |child| Cow::Owned(format!("{id}:{child}")))
    }

    /// The inverse of [`Plan::id_of`].
    pub fn task_named(&self, id: &str) -> Option<TaskId> {
        if let Some(node) = self.index_by_id.get(id) {
            return Some(TaskId::step(*node));
        }
        let (step, child) = id.rsplit_once(':')?;
        let node = *self.index_by_id.get(step).filter(|node| self.nodes[**node].has_children())?;
        Some(TaskId::child(node, child.parse().ok()?))
    }

    /// Whether the task does its step's work itself, and does not leave that to children.
    pub(crate) fn is_leaf(&self, task: TaskId) -> bool {
        task.child.is_some() == self.nodes[task.node].has_children()
    }
}
