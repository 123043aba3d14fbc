//! A run's wait for a slot under its workflow's `concurrency`. Which run is next depends on other
//! runs, so the store decides that, and the run is told with
//! [`Input::Admit`](crate::run::Input::Admit).

use throughline_protocol::{ApiError, ErrorCode, Failure, Timestamp};

use crate::param::Text;
use crate::run::lifecycle::ending;
use crate::run::log::{Admitted, Queued};
use crate::run::{DecisionBuilder, NodeState, Phase, Run, RunScope};

const MAX_KEY_BYTES: usize = 1024;

#[derive(Debug, PartialEq)]
pub(crate) struct QueueEntry {
    pub key: String,
    pub admitted_at: Option<Timestamp>,
}

impl Run {
    /// The key under which the run waits, for as long as it does.
    pub fn queued_under(&self) -> Option<&str> {
        let entry = self.state.queue_entry.as_ref().filter(|entry| entry.admitted_at.is_none())?;
        (self.state.ending.is_none() && self.state.end.is_none()).then_some(&entry.key)
    }

    pub fn is_queued(&self) -> bool {
        self.queued_under().is_some()
    }

    /// When the run's time limit began to count.
    pub(crate) fn clock_started_at(&self) -> Timestamp {
        let admitted_at = self.state.queue_entry.as_ref().and_then(|entry| entry.admitted_at);
        admitted_at.unwrap_or(self.state.started_at)
    }
}

/// Gives the run its slot. The time limits of the tasks that a fork has reopened count from
/// now.
pub(crate) fn apply_admission(run: &mut Run, time: Timestamp) {
    if let Some(entry) = &mut run.state.queue_entry {
        entry.admitted_at = Some(time);
    }
    for task in run.state.nodes.iter_mut().flat_map(NodeState::leaves_mut) {
        if task.phase == Phase::Interrupted {
            task.first_started_at = time;
        }
    }
}

/// Does nothing if the workflow has no limit.
pub(crate) fn join_queue(builder: &mut DecisionBuilder) -> Result<(), ApiError> {
    let plan = builder.plan.clone();
    let Some(concurrency) = &plan.concurrency else { return Ok(()) };
    let refusal =
        |fault| ApiError::invalid_field("inputs", format!("the `concurrency` key: {fault}"));
    let key = match &concurrency.key {
        Some(key) => builder.evaluate(|run, budget| key.resolve(&RunScope::now(run), budget)),
        None => Ok(Text(String::new())),
    };
    let Text(key) = key.map_err(|error| refusal(error.message))?;
    if key.len() > MAX_KEY_BYTES {
        return Err(refusal(format!("it is longer than {MAX_KEY_BYTES} bytes")));
    }
    builder.log(Queued { key });
    Ok(())
}

/// Queues a fork, which needs a slot of its own.
pub(crate) fn queue_again(builder: &mut DecisionBuilder) {
    if let Some(entry) = &builder.run.state.queue_entry {
        builder.log(Queued { key: entry.key.clone() });
    }
}

pub(crate) fn fail_deadlocked(builder: &mut DecisionBuilder) {
    if builder.run.is_queued() {
        let message = "it can never get a place under its `concurrency`, since the runs that \
            hold them wait for it through their children; call these workflows in one order";
        let failure = Failure::permanent(ErrorCode::RunStateConflict, "deadlock", message);
        ending::fail_run(builder, failure, None);
    }
}

pub(crate) fn leave_queue(builder: &mut DecisionBuilder) {
    if builder.run.is_queued() {
        builder.log(Admitted {});
    }
}
