//! Builds one [`Decision`]. Each record that is logged is applied to the run at once, so the rest
//! of the decision sees it.

mod append;

use std::sync::Arc;

use throughline_expr::Budget;
use throughline_json::{self as json, Object};
use throughline_protocol::{ApiError, ErrorCode, Failure, Timestamp};

use self::append::Unlogged;
use crate::limits::{
    DECISION_BUDGET_PERMILLE, DECISION_BYTES, ENDING_LOG_BYTES, LOG_TOO_LARGE, MAX_LOG_BYTES,
    MAX_OUTPUT_BYTES,
};
use crate::plan::{Loop, Plan};
use crate::run::lifecycle::ending;
use crate::run::log::{
    CapBreached, CaughtUp, NewRecord, NodeCompleted, NodeFailed, Payload, PrivateOutputs, Rearmed,
};
use crate::run::loops::results;
use crate::run::{Attempt, Call, Run, RunScope, TaskId, TaskState, schedule};
use crate::steps::api::StepContext;

/// What to commit, and what to do after it.
#[derive(Debug, Default)]
pub struct Decision {
    pub records: Vec<NewRecord>,
    pub calls: Vec<Call>,
    /// The calls whose event or child run must commit together with these records.
    pub atomic_calls: Vec<Attempt>,
    /// When the run next needs an [`Input::Tick`](super::Input::Tick).
    pub wake_at: Option<Timestamp>,
    /// Why the input was refused. There can be records all the same, from timers that were due.
    pub refusal: Option<ApiError>,
}

pub(crate) struct DecisionBuilder<'a> {
    pub run: &'a mut Run,
    /// A second handle on the run's plan, which can be read while the run is borrowed mutably.
    pub plan: Arc<Plan>,
    pub now: Timestamp,
    pub calls: Vec<Call>,
    pub atomic_calls: Vec<Attempt>,
    /// Whether work was left for the next decision because this one is large enough.
    pub has_yielded: bool,
    records: Vec<NewRecord>,
    unlogged: Unlogged,
    log_bytes_before: usize,
    spent_permille: u32,
}

impl Run {
    pub(crate) fn log_limit(&self) -> usize {
        MAX_LOG_BYTES + if self.state.ending.is_some() { ENDING_LOG_BYTES } else { 0 }
    }
}

impl<'a> DecisionBuilder<'a> {
    pub fn new(run: &'a mut Run, now: Timestamp) -> Self {
        Self {
            plan: Arc::clone(&run.plan),
            log_bytes_before: run.state.log_bytes,
            run,
            now,
            calls: Vec::new(),
            atomic_calls: Vec::new(),
            has_yielded: false,
            records: Vec::new(),
            unlogged: Unlogged::default(),
            spent_permille: 0,
        }
    }

    /// Advances the run as far as it goes, and returns the decision.
    pub fn finish(mut self) -> Decision {
        let unfinished = schedule::advance(&mut self);
        self.build(unfinished)
    }

    /// Returns the decision without advancing the run, and asks for a tick that will.
    pub fn yield_to_tick(self) -> Decision {
        self.build(true)
    }

    /// Returns the decision as it stands. If it is `unfinished`, the run is woken again at once.
    pub(crate) fn build(mut self, unfinished: bool) -> Decision {
        let can_go_on = unfinished && !self.run.is_queued();
        let wake_at = if can_go_on { Some(self.now) } else { self.run.next_deadline() };
        // A step that started in this decision may also have been cancelled in it.
        self.calls.retain(|call| self.run.awaits(call.attempt));
        let Self { records, calls, atomic_calls, .. } = self;
        Decision { records, calls, atomic_calls, wake_at, refusal: None }
    }

    /// Logs a record of the run as a whole.
    pub fn log(&mut self, payload: impl Into<Payload>) {
        self.append(None, payload.into());
    }

    /// Logs a record of one task.
    pub fn log_at(&mut self, task: TaskId, payload: impl Into<Payload>) {
        self.append(Some(task), payload.into());
    }

    /// Puts a [`CaughtUp`] before the records that `advance` logs, if there are any.
    pub fn log_as_caught_up(&mut self, advance: fn(&mut Self)) {
        let start = self.records.len();
        advance(self);
        if self.records.len() > start {
            self.log(CaughtUp { records: self.records.len() - start });
            self.records[start..].rotate_right(1);
        }
    }

    pub fn task(&self, task: TaskId) -> &TaskState {
        self.run.task(task)
    }

    pub fn node_id(&self, task: TaskId) -> String {
        self.plan.id_of(task).into_owned()
    }

    pub fn has_ended(&self) -> bool {
        self.run.state.end.is_some()
    }

    /// Whether the run has ended or is winding down.
    pub fn is_ending(&self) -> bool {
        self.has_ended() || self.run.state.ending.is_some()
    }

    /// Lets a step evaluate its settings.
    pub fn in_step<T>(&mut self, task: TaskId, evaluate: impl FnOnce(&mut StepContext) -> T) -> T {
        self.evaluate(|run, budget| {
            evaluate(&mut StepContext { run: &RunScope::of_task(run, task), budget })
        })
    }

    pub fn elapsed_ms(&self) -> u64 {
        self.now.millis_since(self.run.state.started_at)
    }

    /// Evaluates expressions under a fresh budget, and counts what they use towards
    /// [`Self::should_yield`].
    pub fn evaluate<T>(&mut self, evaluation: impl FnOnce(&Run, &mut Budget) -> T) -> T {
        let mut budget = Budget::for_step();
        let result = evaluation(self.run, &mut budget);
        self.spent_permille += budget.spent_permille();
        self.unlogged.reveal(budget.revealed);
        result
    }

    /// Counts a child's start towards [`Self::should_yield`], since very many can each use next to
    /// no budget.
    pub fn count_child(&mut self) {
        self.spent_permille += 1;
    }

    /// Whether the decision is large enough that further work should wait for the next.
    pub fn should_yield(&self) -> bool {
        self.run.state.log_bytes - self.log_bytes_before > DECISION_BYTES
            || self.spent_permille > DECISION_BUDGET_PERMILLE
    }

    /// Fails a run whose log is over its limit. Outputs are checked before they are logged, so this
    /// catches the rest, such as retries, interrupts and feedback.
    pub fn fail_if_log_is_full(&mut self) {
        if !self.is_ending() && self.run.state.log_bytes > MAX_LOG_BYTES {
            let message = format!("the run's log has passed {} MiB", MAX_LOG_BYTES >> 20);
            let failure = Failure::permanent(ErrorCode::PayloadTooLarge, LOG_TOO_LARGE, message);
            ending::fail_run(self, failure, None);
        }
    }

    /// Checks that a value of the measured size can join the log. `what` names it in the message.
    pub fn check_loggable(&self, what: &str, size: Result<usize, String>) -> Result<(), Failure> {
        self.check_room(what, check_size(MAX_OUTPUT_BYTES, what, size)?)
    }

    pub(crate) fn check_room(&self, what: &str, size: usize) -> Result<(), Failure> {
        if self.run.state.log_bytes + size > self.run.log_limit() {
            let message =
                format!("{what} would take the run's log past {} MiB", MAX_LOG_BYTES >> 20);
            return Err(Failure::permanent(ErrorCode::PayloadTooLarge, LOG_TOO_LARGE, message));
        }
        Ok(())
    }

    /// Completes a task, or fails it if its outputs cannot be stored.
    pub fn complete_task(&mut self, task: TaskId, outputs: Object) {
        let logged = match task.child {
            Some(_) => results::complete_pass(self, task, outputs),
            None => self.complete_node(task, outputs, None),
        };
        logged.unwrap_or_else(|failure| self.fail_task(task, failure));
    }

    /// Completes a step. `loopback` marks a gate that sends the work back.
    pub fn complete_node(
        &mut self,
        task: TaskId,
        outputs: Object,
        loopback: Option<Rearmed>,
    ) -> Result<(), Failure> {
        const WHAT: &str = "the step's output";
        // Nothing reads the outputs of a loop's compensation.
        let is_undoing =
            matches!(self.plan.nodes[task.node].looping.as_deref(), Some(Loop::Undo { .. }));
        let outputs = if is_undoing { Object::new() } else { outputs };
        let size = json::storable_object_size(&outputs);
        let outputs = match self.run.placeholder_for(task.node, &outputs) {
            Some(placeholder) => {
                check_size(usize::MAX, WHAT, size)?;
                self.log_at(task, PrivateOutputs { outputs: None });
                placeholder
            }
            None => {
                self.check_loggable(WHAT, size)?;
                outputs
            }
        };
        let duration_ms = self.now.millis_since(self.task(task).first_started_at);
        let node_id = self.node_id(task);
        self.log_at(task, NodeCompleted { node_id, outputs, duration_ms, loopback });
        Ok(())
    }

    pub fn fail_task(&mut self, task: TaskId, error: Failure) {
        let error = self.run.mark_doubt(task, self.run.explain_undoing(task, error));
        let attempts = self.task(task).starts;
        self.log_at(task, NodeFailed { node_id: self.node_id(task), error, attempts });
    }

    /// Fails the run for passing one of its limits.
    pub fn breach(&mut self, breach: CapBreached, code: ErrorCode, message: String) {
        let failure = Failure::permanent(code, &breach.kind, message).with("limit", breach.limit);
        self.log(breach);
        ending::fail_run(self, failure, None);
    }
}

/// Returns the measured size, unless it passes `limit`. `what` names the value in the message.
pub(crate) fn check_size(
    limit: usize,
    what: &str,
    size: Result<usize, String>,
) -> Result<usize, Failure> {
    let (reason, message) = match size {
        Ok(size) if size <= limit => return Ok(size),
        Ok(_) => ("output-too-large", format!("{what} is larger than {} MiB", limit >> 20)),
        Err(fault) => ("output-unstorable", format!("{what} {fault}")),
    };
    Err(Failure::permanent(ErrorCode::PayloadTooLarge, reason, message))
}
