//! Runs that are made from another's log: replays, branches and retries.

mod branch;
pub(super) mod ledger;
mod replay;
mod retry;

use std::sync::Arc;

use throughline_json::{Object, Str};
use throughline_protocol::{ApiError, ErrorCode, EventType, RunId, Timestamp};

use crate::plan::Plan;
use crate::run::calls::at_most_once;
use crate::run::lifecycle::queue;
use crate::run::log::{
    ForkMode, Forked, Identity, LogRecord, NewRecord, Payload, Reopened, RunResumed,
    UnreadableRecord,
};
use crate::run::masking::sealing::Opened;
use crate::run::state::Pause;
use crate::run::{Decision, DecisionBuilder, NodeState, Phase, Run, TaskId, TaskState};

/// A run with the log that it was folded from.
pub struct History<'a> {
    run: &'a Run,
    /// The log, without the private records that follow the terminal event.
    log: Vec<LogRecord<'a>>,
    /// The current vars, which a retry reads.
    vars: Object,
    forked_by: Option<String>,
}

pub struct Fork<'a> {
    /// The start of the new run's log. It is stored outside the feed, since its events are not new.
    pub inherited: Vec<LogRecord<'a>>,
    pub run: Run,
    /// The records that follow. It makes no call, since a live fork first advances at its first
    /// tick.
    pub decision: Decision,
}

impl LogRecord<'_> {
    fn of(NewRecord { kind, private, task, payload, sealed }: NewRecord, time: Timestamp) -> Self {
        Self { kind, private, task, payload: payload.into(), sealed: sealed.map(Str::from), time }
    }

    fn event(&self) -> Option<EventType> {
        EventType::parse(self.kind)
    }

    fn open(&self, plan: &Plan) -> Result<Opened, UnreadableRecord> {
        plan.open(self.kind, self.payload.clone(), self.sealed.as_deref())
    }

    fn parse(&self, plan: &Plan) -> Result<Payload, UnreadableRecord> {
        self.open(plan).map(|record| record.payload)
    }
}

impl From<UnreadableRecord> for ApiError {
    fn from(error: UnreadableRecord) -> Self {
        Self::new(ErrorCode::InternalError, error.to_string())
    }
}

impl<'a> History<'a> {
    pub fn new(run: &'a Run, log: impl IntoIterator<Item = LogRecord<'a>>) -> Self {
        let mut log = Vec::from_iter(log);
        while run.state.end.is_some() && log.pop_if(|record| record.private).is_some() {}
        Self { run, log, vars: Object::new(), forked_by: None }
    }

    /// Names the key that asks for a retry or a branch, which counts as one of its starters.
    pub fn forked_by(self, name: Option<String>) -> Self {
        Self { forked_by: name, ..self }
    }

    fn starters(&self) -> impl Iterator<Item = String> {
        self.run.state.co_starters.iter().chain(&self.forked_by).cloned()
    }

    pub fn with_vars(self, vars: Object) -> Self {
        Self { vars, ..self }
    }

    /// How many records come before the event `sequence`. The records that open a run go together,
    /// so there is no cut before the second event.
    fn position_of(&self, sequence: u64) -> Result<usize, ApiError> {
        let events = u64::from(self.run.next_sequence());
        if sequence >= events {
            let message = format!("the run has no event {sequence}; its last is {}", events - 1);
            return Err(ApiError::new(ErrorCode::ForkPointInvalid, message));
        }
        let mut positions = self.log.iter().enumerate().filter(|(_, record)| !record.private);
        Ok(positions.nth(sequence.max(1) as usize).map_or(self.log.len(), |(position, _)| position))
    }

    /// Where the records that the run made itself begin, if it is a fork.
    fn own_start(&self) -> Option<usize> {
        self.log.iter().rposition(|record| record.kind == Forked::KIND)
    }

    fn forked(&self, mode: ForkMode) -> Forked {
        let started = self.run.state.started.as_ref();
        Forked {
            mode,
            source: self.run.id.clone(),
            original: None,
            tags: started.and_then(|started| started.tags.clone()),
            metadata: started.and_then(|started| started.metadata.clone()),
            configurable: self.run.state.configurable.clone(),
        }
    }
}

impl Run {
    fn of_log(id: RunId, plan: &Arc<Plan>, log: &[LogRecord]) -> Result<Self, UnreadableRecord> {
        let mut run = Self::empty(id, Arc::clone(plan));
        log.iter().try_for_each(|record| run.fold_record(record))?;
        Ok(run)
    }

    fn fold_record(&mut self, record: &LogRecord) -> Result<(), UnreadableRecord> {
        self.apply_opened(record.task, record.open(&self.plan)?, record.time);
        Ok(())
    }

    /// The tasks that have started and not settled. A step with children is represented by those.
    fn active_tasks(&self) -> impl Iterator<Item = (TaskId, &TaskState)> {
        self.tasks()
            .filter(|(task, state)| state.phase.is_active() && !self.is_active_parent(*task))
    }

    /// The run in whose name a task acts: this one, unless the task repeats a call of an earlier
    /// one.
    pub(crate) fn identity_of(&self, task: Option<TaskId>) -> Identity {
        let earlier =
            task.and_then(|task| self.find_task(task)?.earlier.as_ref()?.identity.clone());
        earlier.unwrap_or_else(|| Identity {
            run: self.id.clone(),
            started_at: self.state.started_at,
            now: None,
        })
    }
}

/// Applies a `forked` record. A branch or a retry has its own options and time limit, and keeps
/// its source's spending.
pub(crate) fn apply(run: &mut Run, fork: Forked, time: Timestamp) {
    if fork.mode == ForkMode::Branch {
        run.leave_undoing_to_source();
    }
    let state = &mut run.state;
    if fork.mode != ForkMode::Replay {
        state.started_at = time;
        state.pause.take_if(|pause| *pause != Pause::Paused);
        state.configurable.clone_from(&fork.configurable);
        if let Some(started) = &mut state.started {
            started.tags.clone_from(&fork.tags);
            started.metadata.clone_from(&fork.metadata);
        }
    }
    state.lineage.begin_fork(fork);
}

/// Resets a task so that it starts again, though its attempts go on counting. A wait will have
/// a new link, so its notification is sent again too.
pub(crate) fn reopen(run: &mut Run, task: TaskId, earlier: Reopened, time: Timestamp) {
    let node = &mut run.state.nodes[task.node];
    node.private_outputs = None;
    if let Some(task_state) = node.find_mut(task.child) {
        let (starts, earlier) = (task_state.starts, Some(earlier.into()));
        let phase =
            if task_state.has_failed_condition { Phase::Pending } else { Phase::Interrupted };
        *task_state =
            TaskState { phase, starts, first_started_at: time, earlier, ..TaskState::default() };
    }
    if let Some(notification) = run.plan.nodes[task.node].notification {
        run.state.nodes[notification] = NodeState { round: node.round, ..NodeState::default() };
    }
}

/// Continues from an inherited log, and reopens the tasks that were active in it.
fn continue_fork(
    builder: &mut DecisionBuilder,
    fork: Forked,
    active_tasks: Vec<(TaskId, Reopened)>,
) {
    builder.log(fork);
    if builder.run.state.pause.is_some() {
        builder.log(RunResumed { reason: Some("forked".to_owned()) });
    }
    // Reopening a step resets its notification, which comes later in the list and is then
    // skipped.
    for (task, reopened) in active_tasks {
        let must_ask = reopened.identity.is_some()
            && builder.plan.is_at_most_once(task.node)
            && !builder.plan.is_inline(task.node);
        if *builder.run.phase(task.node) != Phase::Pending {
            builder.log_at(task, reopened);
        }
        if must_ask {
            let cause = "the run that made it failed without learning of it";
            at_most_once::suspend_in_doubt(builder, task, cause);
        }
    }
    queue::queue_again(builder);
}
