//! A run's state, and the questions that can be asked of it. Only the fold changes it.

mod fold;
mod task;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use throughline_json::Value;
use throughline_protocol::{ApiError, ErrorCode, Failure, RunId, RunStatus, Spending, Timestamp};

pub use self::task::OpenInterrupt;
pub(crate) use self::task::{NodeState, Phase, TaskState};
use crate::mask::Mask;
use crate::plan::{NodeIndex, Plan};
use crate::run::compensation::Compensation;
use crate::run::lifecycle::queue::QueueEntry;
use crate::run::log::{Draining, Ending, RunStarted};
use crate::run::related::Lineage;
use crate::run::watches::Watches;
use crate::run::{Attempt, Secret, TaskId};

/// One run of a workflow, as folded from its log.
#[derive(Debug)]
pub struct Run {
    pub(crate) id: RunId,
    pub(crate) plan: Arc<Plan>,
    pub(crate) state: State,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct State {
    pub started: Option<RunStarted>,
    pub started_at: Timestamp,
    pub last_record_at: Timestamp,
    /// The names of the keys, beside the owner's, that asked for a retry or a branch which this run
    /// comes from.
    pub co_starters: BTreeSet<String>,
    /// In a branch, the tasks whose idempotency key a request of the source run may still hold.
    pub shared_keys: BTreeSet<TaskId>,
    /// The inputs over the workflow's defaults, where any default applies.
    pub defaulted_inputs: Option<Value>,
    /// The sequence, name and earlier value of each change to a variable.
    pub assignments: Vec<(u32, String, Option<Value>)>,
    pub configurable: Option<Value>,
    pub vars: Option<Value>,
    /// The secrets that this run's calls, or its related runs, have read.
    pub secrets: Vec<Secret>,
    /// The values to keep from readers. It is shared with the calls that stream their output.
    pub mask: Arc<Mask>,
    /// The run's error as readers see it, if masking changed it.
    pub shown_error: Option<Failure>,
    pub unstartable: Option<Failure>,
    /// Set if the workflow limits its `concurrency`.
    pub queue_entry: Option<QueueEntry>,
    pub nodes: Vec<NodeState>,
    pub pause: Option<Pause>,
    /// Set once the run has failed or been cancelled, if it must wind down before its terminal
    /// event.
    pub ending: Option<Box<Ending>>,
    pub compensation: Option<Compensation>,
    pub end: Option<End>,
    /// The earlier rounds of each refine loop, by its gate.
    pub histories: BTreeMap<NodeIndex, Value>,
    pub channels: Option<Value>,
    pub lineage: Lineage,
    /// Set if the workflow watches for published events.
    pub watches: Option<Box<Watches>>,
    pub next_sequence: u32,
    /// The sequence of the last event that could change the snapshot, apart from a pause.
    pub visible_sequence: u32,
    /// How often a child has changed the snapshot, which it can do without an event.
    pub visible_child_changes: u32,
    /// The steps that this run has started, its retries, and the tokens of its model calls.
    pub spent: Spending,
    pub log_bytes: usize,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Pause {
    Draining(Draining),
    Paused,
}

#[derive(Debug, PartialEq)]
pub(crate) struct End {
    pub status: RunStatus,
    pub at: Timestamp,
    pub error: Option<Failure>,
}

impl Run {
    /// A run with an empty log, ready for [`Run::fold`].
    pub fn empty(id: RunId, plan: Arc<Plan>) -> Self {
        let nodes = vec![NodeState::default(); plan.nodes.len()];
        let initial = plan.channels.iter().map(|(name, channel)| (name.as_str(), &channel.initial));
        let channels = (!plan.channels.is_empty()).then(|| initial.collect());
        Self { id, plan, state: State { nodes, channels, ..State::default() } }
    }

    pub fn id(&self) -> &RunId {
        &self.id
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn tags(&self) -> &[String] {
        self.state.started.as_ref().and_then(|started| started.tags.as_deref()).unwrap_or_default()
    }

    /// A run counts as waiting while any interrupt is open, even if other branches still move.
    pub fn status(&self) -> RunStatus {
        match (&self.state.end, &self.state.pause, &self.state.ending) {
            (Some(end), ..) => end.status,
            _ if self.is_queued() => RunStatus::Pending,
            (_, Some(_), _) => RunStatus::Paused,
            _ if let Some((_, open)) = self.open_interrupts().next() => {
                open.request.kind.run_status()
            }
            (.., Some(ending)) if ending.cancelled.is_some() => RunStatus::Cancelling,
            _ => RunStatus::Running,
        }
    }

    /// The refusal of a request that the run's present state does not allow.
    pub(crate) fn conflict(&self, message: impl Into<String>) -> ApiError {
        ApiError::new(ErrorCode::RunStateConflict, message)
            .with("runStatus", self.status().as_str())
    }

    /// The size of the log, as it counts against the limit.
    pub fn log_bytes(&self) -> usize {
        self.state.log_bytes
    }

    /// The number that the next event will take.
    pub fn next_sequence(&self) -> u32 {
        self.state.next_sequence
    }

    /// The open interrupts with their node ids, in the order of the definition.
    pub fn open_interrupts(&self) -> impl Iterator<Item = (&str, &OpenInterrupt)> {
        let open = self.tasks().filter_map(|(_, task_state)| task_state.phase.interrupt());
        open.map(|open| (open.node_id.as_str(), open))
    }

    /// The calls that the log says are in flight.
    pub fn calls_in_flight(&self) -> impl Iterator<Item = Attempt> {
        let calling = self.tasks().filter(|(task, task_state)| self.is_calling(*task, task_state));
        calling.map(|(task, task_state)| self.attempt_of(task, task_state))
    }

    /// Whether this attempt's call is in flight, so that its result would be accepted.
    pub fn awaits(&self, attempt: Attempt) -> bool {
        let task = attempt.task;
        self.find_task(task).is_some_and(|task_state| {
            self.is_calling(task, task_state) && self.attempt_of(task, task_state) == attempt
        })
    }

    fn is_calling(&self, task: TaskId, task_state: &TaskState) -> bool {
        matches!(task_state.phase, Phase::Running)
            && self.plan.nodes[task.node].step.makes_a_call()
            && self.plan.is_leaf(task)
    }

    pub(crate) fn latest_attempt(&self, task: TaskId) -> Attempt {
        self.attempt_of(task, self.task(task))
    }

    pub(crate) fn attempt_of(&self, task: TaskId, task_state: &TaskState) -> Attempt {
        let round = self.state.nodes[task.node].round;
        Attempt { task, round, number: task_state.starts.saturating_sub(1) }
    }

    /// Every step, each followed by its active children.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = (TaskId, &TaskState)> {
        self.state.nodes.iter().enumerate().flat_map(|(node, state)| {
            let children = state
                .active_children()
                .map(move |(child, state)| (TaskId::child(node, child), state));
            std::iter::once((TaskId::step(node), &state.task)).chain(children)
        })
    }

    /// The task, and its active children.
    pub(crate) fn tasks_within(&self, task: TaskId) -> impl Iterator<Item = (TaskId, &TaskState)> {
        let children = task.child.is_none().then(|| self.state.nodes[task.node].active_children());
        let children = children.into_iter().flatten();
        let children = children.map(move |(child, state)| (TaskId::child(task.node, child), state));
        self.find_task(task).map(|state| (task, state)).into_iter().chain(children)
    }

    /// `None` for a child that is not active.
    pub(crate) fn find_task(&self, task: TaskId) -> Option<&TaskState> {
        self.state.nodes.get(task.node)?.find(task.child)
    }

    /// The state of a task that is known to be a step or an active child.
    pub(crate) fn task(&self, task: TaskId) -> &TaskState {
        self.find_task(task).unwrap_or(&self.state.nodes[task.node].task)
    }

    pub(crate) fn phase(&self, node: NodeIndex) -> &Phase {
        &self.state.nodes[node].task.phase
    }

    pub(crate) fn has_started(&self, task: TaskId) -> bool {
        let state = &self.state.nodes[task.node];
        match task.child.zip(state.children.as_ref()) {
            Some((child, children)) if !state.task.phase.is_settled() => child < children.started(),
            _ => !matches!(state.task.phase, Phase::Pending),
        }
    }

    /// Whether the task is a step that has begun to run children, and has not settled.
    pub(crate) fn is_active_parent(&self, task: TaskId) -> bool {
        let state = &self.state.nodes[task.node];
        task.child.is_none() && state.children.is_some() && !state.task.phase.is_settled()
    }

    /// The variables as they were at an event, if any has changed since.
    pub(crate) fn variables_at(&self, sequence: u32) -> Option<Value> {
        let assignments = self.state.assignments.iter().rev();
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

    /// What expressions see as `inputs`, and a snapshot as `variables`.
    pub(crate) fn variables(&self) -> &Value {
        let given = self.state.started.as_ref().map(|started| &started.inputs);
        self.state.defaulted_inputs.as_ref().or(given).unwrap_or(&Value::Null)
    }
}

/// Two runs are equal if they are the same run in the same state.
impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.state == other.state
    }
}
