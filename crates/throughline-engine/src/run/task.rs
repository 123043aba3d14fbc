//! The unit of work. A plain step is one unit, and a loop is one more for each of its passes.
//! Units start, retry, wait and end in the same way, whichever they are.

use std::borrow::Cow;

use crate::plan::{NodeIndex, Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId {
    pub node: NodeIndex,
    /// From 0; nothing for the step as a whole.
    pub child: Option<u32>,
}

impl TaskId {
    pub const fn step(node: NodeIndex) -> Self {
        Self { node, child: None }
    }

    pub const fn child(node: NodeIndex, pass: u32) -> Self {
        Self { node, child: Some(pass) }
    }
}

/// One start of one unit. A result that names an attempt which is no longer running is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attempt {
    pub task: TaskId,
    /// How often a refine loop has sent the step back.
    pub round: u32,
    /// From 0.
    pub number: u32,
}

impl Attempt {
    /// No two calls that a run has in flight together share a slot.
    pub fn slot(self) -> u64 {
        let TaskId { node, child: pass } = self.task;
        pass.map_or(0, |pass| u64::from(pass) + 1) << 32 | node as u64
    }
}

impl Plan {
    /// The unit's `nodeId` in records and routes: `sync` for a step, and `sync:17` for a pass.
    pub fn id_of(&self, task: TaskId) -> Cow<'_, str> {
        let id = &self.nodes[task.node].id;
        task.child.map_or(Cow::Borrowed(id), |pass| Cow::Owned(format!("{id}:{pass}")))
    }

    pub fn task_named(&self, id: &str) -> Option<TaskId> {
        if let Some(node) = self.index_by_id.get(id) {
            return Some(TaskId::step(*node));
        }
        let (step, pass) = id.rsplit_once(':')?;
        let node = *self.index_by_id.get(step)?;
        self.nodes[node]
            .looping
            .as_ref()
            .and(pass.parse().ok())
            .map(|pass| TaskId::child(node, pass))
    }
}
