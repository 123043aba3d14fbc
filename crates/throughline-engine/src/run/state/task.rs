//! The state of one step, and of each task in it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use throughline_json::{Object, Value};
use throughline_protocol::{Failure, RunId, Timestamp};

use crate::run::children::Children;
use crate::run::interrupts::votes::Votes;
use crate::run::log::{
    ChildIndex, Deferred, EarlyCallback, InterruptRequested, Reopened, SideEffect,
};
use crate::run::loops::state::LoopState;
use crate::run::{TaskId, Voter};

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
    /// Whether `cancel_others` has stopped the step, or is stopping it.
    pub has_lost_race: bool,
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

    /// Whether any of the step's tasks is known to have a side effect that `matches`.
    pub fn has_side_effect(&self, matches: impl Fn(SideEffect) -> bool) -> bool {
        self.side_effects.values().copied().any(matches)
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
    /// The sum of the waits that a server has asked for, and that used no attempt.
    pub throttled_for: Duration,
    /// Whether its last attempt was not sent, and booked a turn under a rate limit.
    pub is_postponed: bool,
    /// Whether an attempt was interrupted, and none has been answered since.
    pub was_interrupted: bool,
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
        self.was_interrupted |= self.phase == Phase::Interrupted;
        self.phase = Phase::Running;
    }

    /// Whether the task was attempted before, in this run or in the one that it was forked from.
    pub fn has_earlier_attempts(&self) -> bool {
        self.starts > 1 || self.earlier.is_some()
    }

    /// Whether the task is backing off because its idempotency key is still in use.
    pub fn waits_out_conflict(&self) -> bool {
        self.conflict_since.is_some() && matches!(self.phase, Phase::Backoff(_))
    }

    /// Whether the task's next attempt should start.
    pub fn is_due(&self, now: Timestamp) -> bool {
        match self.phase {
            Phase::Interrupted => true,
            Phase::Backoff(due) => due <= now,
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
    /// The next attempt starts at this time.
    Backoff(Timestamp),
    Suspended(Box<OpenInterrupt>),
    /// Its event is committed with this salt. It completes once the host gives the event's position.
    Published(i64),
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

    /// Whether the task has started and not settled.
    pub fn is_active(&self) -> bool {
        !self.is_settled() && !matches!(self, Self::Pending)
    }

    pub fn outputs(&self) -> Option<&Object> {
        if let Self::Completed(outputs) = self { Some(outputs) } else { None }
    }

    pub fn interrupt(&self) -> Option<&OpenInterrupt> {
        if let Self::Suspended(open) = self { Some(open) } else { None }
    }
}

/// An approval, a question or a wait for an event that has not been resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct OpenInterrupt {
    pub id: String,
    pub(crate) task: TaskId,
    pub(crate) node_id: String,
    pub(crate) request: InterruptRequested,
    /// The request as readers see it, if masking changed it.
    pub(crate) masked: Option<InterruptRequested>,
    pub requested_at: Timestamp,
    pub(crate) votes: Votes,
    /// The names that may not decide, if the step forbids self-approval.
    pub(crate) barred: Option<Vec<String>>,
}

impl OpenInterrupt {
    /// What is asked, as a reader may see it.
    pub fn shown(&self) -> &InterruptRequested {
        self.masked.as_ref().unwrap_or(&self.request)
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.request.timeout_ms.map(|millis| self.requested_at + Duration::from_millis(millis))
    }

    /// One line that says what is asked or awaited.
    pub fn title(&self) -> Option<&str> {
        let data = &self.shown().data;
        let question = &data["questions"][0]["question"];
        [&data["title"], question, &data["eventType"], &data["customKind"]]
            .into_iter()
            .find_map(Value::as_str)
    }

    /// The voters whose votes count so far. A key may have been revoked since the last vote.
    pub fn voters(&self) -> impl Iterator<Item = Voter> {
        self.votes.counted().map(|vote| Voter { name: vote.by.clone(), key: vote.key.clone() })
    }
}
