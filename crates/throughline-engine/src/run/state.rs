//! A run's state, and the questions that can be asked of it. Only the fold changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use throughline_json::{Object, Value};
use throughline_protocol::{Failure, RunId, RunStatus, Timestamp};

use super::children::Children;
use super::compensation::Compensation;
use super::interrupts::votes::{Voter, Votes};
use super::lineage::Lineage;
use super::loops::LoopState;
use super::payloads::{
    Deferred, Draining, EarlyCallback, Ending, InterruptRequest, Reopened, RunStarted,
};
use super::queue::QueueEntry;
use super::side_effect::SideEffect;
use super::{Attempt, ChildIndex, Secret, TaskId};
use crate::mask::Mask;
use crate::plan::{NodeIndex, Plan};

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
    /// The names of the keys, beside the owner's, that asked for a retry or a branch which this run
    /// comes from.
    pub co_starters: BTreeSet<String>,
    /// In a branch, the tasks whose idempotency key a request of the source run may still hold.
    pub shared_keys: BTreeSet<TaskId>,
    /// The inputs over the workflow's defaults, where any default applies.
    pub defaulted_inputs: Option<Value>,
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
    pub next_sequence: u32,
    /// The sequence of the last event that could change the snapshot, apart from a pause.
    pub visible_sequence: u32,
    /// How often a child has changed the snapshot, which it can do without an event.
    pub visible_child_changes: u32,
    /// How many steps have started.
    pub executions: u64,
    pub retries: u64,
    /// The tokens that the run's model calls have used.
    pub tokens: u64,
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

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct NodeState {
    /// The state of the step itself, as opposed to its children.
    pub task: TaskState,
    pub round: u32,
    /// The round whose callback URL is in force.
    pub callback_round: u32,
    pub first_sequence: u32,
    pub settled_sequence: u32,
    /// Set once a step that has children has begun.
    pub children: Option<Box<Children>>,
    /// Set once a loop has begun.
    pub looping: Option<Box<LoopState>>,
    /// The true outputs, between the record that holds them and the `node.completed` that does not.
    pub private_outputs: Option<Object>,
    /// The step's outputs as readers see them, if that differs.
    pub shown: Option<Object>,
    /// The tasks of an approval step whose latest decision was not an acceptance.
    pub refusals: BTreeSet<Option<ChildIndex>>,
    /// What each of the step's tasks may have done, where its result does not tell.
    pub side_effects: BTreeMap<Option<ChildIndex>, SideEffect>,
    pub early_callbacks: Vec<EarlyCallback>,
    /// The channels as they were when a call or a loop first started, until it settles.
    pub channels: Option<Value>,
}

impl NodeState {
    /// The state of the step or of one of its children. A child has one only while it is active.
    pub fn find(&self, child: Option<ChildIndex>) -> Option<&TaskState> {
        match child {
            Some(child) => self.children.as_ref()?.active.get(&child),
            None => Some(&self.task),
        }
    }

    pub fn find_mut(&mut self, child: Option<ChildIndex>) -> Option<&mut TaskState> {
        match child {
            Some(child) => self.children.as_mut()?.active.get_mut(&child),
            None => Some(&mut self.task),
        }
    }

    pub fn active_children(&self) -> impl Iterator<Item = (ChildIndex, &TaskState)> {
        let active = self.children.iter().flat_map(|children| &children.active);
        active.map(|(child, state)| (*child, state))
    }

    /// The tasks that do the step's work: its active children, or else the step itself.
    pub fn leaves_mut(&mut self) -> impl Iterator<Item = &mut TaskState> {
        let step = self.children.is_none().then_some(&mut self.task);
        self.children.iter_mut().flat_map(|children| children.active.values_mut()).chain(step)
    }
}

/// The state of one [`TaskId`].
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TaskState {
    pub phase: Phase,
    pub starts: u32,
    /// Attempts that failed and were retried.
    pub failures: u32,
    pub lost_calls: u32,
    /// Since when the server has answered only that the call's idempotency key is in use.
    pub conflict_since: Option<Timestamp>,
    /// Whether the task has asked its child run to cancel, and waits for that run's report.
    pub is_cancel_requested: bool,
    pub first_started_at: Timestamp,
    pub sleep_until: Option<Timestamp>,
    /// Set if a fork has started the task again, with what the task keeps from the source run.
    pub earlier: Option<Box<Reopened>>,
    /// Whether the step was started only to report an error in its condition.
    pub has_failed_condition: bool,
    /// How many bytes of a model's answer have been logged as chunks, until the last chunk.
    pub streamed: usize,
}

impl TaskState {
    pub fn start(&mut self, time: Timestamp) {
        if self.starts == 0 {
            self.first_started_at = time;
        }
        self.starts += 1;
        self.phase = Phase::Running;
    }

    /// Whether the task was attempted before, in this run or in the one that it was forked from.
    pub fn has_earlier_attempts(&self) -> bool {
        self.starts > 1 || self.earlier.is_some()
    }

    /// Whether the task is backing off because its idempotency key is still in use.
    pub fn waits_out_conflict(&self) -> bool {
        self.conflict_since.is_some() && matches!(self.phase, Phase::Backoff { .. })
    }

    /// Whether the task's next attempt should start.
    pub fn is_due(&self, now: Timestamp) -> bool {
        match self.phase {
            Phase::Interrupted => true,
            Phase::Backoff { due } => due <= now,
            _ => false,
        }
    }
}

/// Where a task is in its life. The last four phases are final, and a task in one has "settled".
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    Pending,
    Running,
    /// The attempt has started, but its call waits until the host has room for it.
    Deferred(Deferred),
    /// A pause, a crash, a fork or a cancelled child run ended the attempt. Another starts if the
    /// step goes on.
    Interrupted,
    Backoff {
        due: Timestamp,
    },
    Suspended(Box<OpenInterrupt>),
    /// Its event is committed, and it completes once the host gives the event's position.
    Published {
        salt: i64,
    },
    /// The task waits for this child run to end.
    AwaitingChildRun(RunId),
    Completed(Object),
    Failed(Failure),
    Skipped,
    Cancelled,
}

impl Phase {
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Completed(_) | Self::Failed(_) | Self::Skipped | Self::Cancelled)
    }
}

/// An approval, a question or a wait for an event that has not been resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenInterrupt {
    pub id: String,
    pub(crate) node_id: String,
    pub(crate) request: InterruptRequest,
    /// The request as readers see it, if masking changed it.
    pub(crate) masked: Option<InterruptRequest>,
    pub requested_at: Timestamp,
    pub(crate) votes: Votes,
    /// The names that may not decide, if the step forbids self-approval.
    pub(crate) barred: Option<Vec<String>>,
}

impl OpenInterrupt {
    /// What is asked, as a reader may see it.
    pub fn shown(&self) -> &InterruptRequest {
        self.masked.as_ref().unwrap_or(&self.request)
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.request.timeout_ms.map(|millis| self.requested_at + Duration::from_millis(millis))
    }

    /// One line that says what is asked or awaited.
    pub fn title(&self) -> Option<&str> {
        let data = &self.shown().data;
        let candidates = [
            &data["title"],
            &data["questions"][0]["question"],
            &data["eventType"],
            &data["customKind"],
        ];
        candidates.into_iter().find_map(Value::as_str)
    }

    /// The voters whose votes count so far. A key may have been revoked since the last vote.
    pub fn voters(&self) -> impl Iterator<Item = Voter> {
        self.votes.counted().map(|vote| vote.voter())
    }
}

impl Run {
    /// A run with an empty log, ready for [`Run::fold`].
    pub fn empty(id: RunId, plan: Arc<Plan>) -> Self {
        let nodes = vec![NodeState::default(); plan.nodes.len()];
        let channels = plan.initial_channels();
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
        match (&self.state.end, &self.state.pause) {
            (Some(end), _) => end.status,
            _ if self.is_queued() => RunStatus::Pending,
            (None, Some(_)) => RunStatus::Paused,
            (None, None) => self
                .open_interrupts()
                .next()
                .map_or(self.status_while_moving(), |(_, open)| open.request.kind.run_status()),
        }
    }

    fn status_while_moving(&self) -> RunStatus {
        match self.state.ending.as_ref().is_some_and(|ending| ending.cancelled.is_some()) {
            true => RunStatus::Cancelling,
            false => RunStatus::Running,
        }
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
        self.tasks().filter_map(|(_, task_state)| match &task_state.phase {
            Phase::Suspended(open) => Some((open.node_id.as_str(), &**open)),
            _ => None,
        })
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

    pub(super) fn attempt_of(&self, task: TaskId, task_state: &TaskState) -> Attempt {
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

    pub(crate) fn has_started(&self, task: TaskId) -> bool {
        let state = &self.state.nodes[task.node];
        match task.child.zip(state.children.as_ref()) {
            Some((child, children)) if !state.task.phase.is_settled() => child < children.started(),
            _ => !matches!(state.task.phase, Phase::Pending),
        }
    }

    pub(crate) fn was_refused(&self, gate: NodeIndex) -> bool {
        !self.state.nodes[gate].refusals.is_empty()
    }

    /// Whether the task is a step that has begun to run children, and has not settled.
    pub(crate) fn is_active_parent(&self, task: TaskId) -> bool {
        let state = &self.state.nodes[task.node];
        task.child.is_none() && state.children.is_some() && !state.task.phase.is_settled()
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
