//! A run's deadlines. They are derived from its log, and only the earliest is stored.

use std::time::Duration;

use throughline_protocol::{ErrorCode, Timestamp};

use crate::run::log::{CapBreached, millis};
use crate::run::related::parent;
use crate::run::schedule::{races, start};
use crate::run::{DecisionBuilder, Phase, Run, TaskId, TaskState, interrupts};

impl Run {
    /// The shortest of the workflow's timeout, the run's own, and what its tree has left.
    pub(crate) fn time_limit(&self) -> Option<Duration> {
        let left = self.detached_deadline().map(|deadline| deadline.since(self.clock_started_at()));
        self.own_timeout().into_iter().chain(self.plan.timeout).chain(left).min()
    }

    /// When the run next needs a tick. A paused run starts no retry and does not time out until it
    /// is resumed.
    pub(crate) fn next_deadline(&self) -> Option<Timestamp> {
        if self.state.end.is_some() || self.is_queued() {
            return None;
        }
        let waits =
            self.tasks().filter_map(|(task, task_state)| self.wait_ends_at(task, task_state));
        if self.state.pause.is_some() {
            return waits.min();
        }
        let going_on = self.tasks().filter(|(task, task_state)| {
            (task.child.is_none() || task_state.phase != Phase::Running)
                && (!self.is_stopping(task.node) || self.must_repeat_call(task.node, task_state))
        });
        let starts = going_on.filter_map(|(task, task_state)| match task_state.phase {
            Phase::Backoff(due) => Some(due),
            Phase::Running => self.next_pass_at(task.node),
            _ => None,
        });
        waits.chain(starts).chain(self.overdue_at()).min()
    }

    /// When a task's sleep, interrupt or wait for a child run ends by itself.
    pub(crate) fn wait_ends_at(&self, task: TaskId, task_state: &TaskState) -> Option<Timestamp> {
        match &task_state.phase {
            Phase::Suspended(open) => open.deadline(),
            Phase::AwaitingChildRun(_) if !task_state.is_cancel_requested => {
                Some(task_state.first_started_at + self.plan.nodes[task.node].timeout?)
            }
            Phase::Running => {
                let (until, limit) = (task_state.sleep_until?, self.plan.nodes[task.node].timeout);
                Some(limit.map_or(until, |limit| until.min(task_state.first_started_at + limit)))
            }
            _ => None,
        }
    }

    /// The first instant at which the run has lasted longer than its limit. There is none while it
    /// is paused or winds down.
    pub(crate) fn overdue_at(&self) -> Option<Timestamp> {
        let is_going_on = self.state.pause.is_none() && self.state.ending.is_none();
        let limit = self.time_limit().filter(|_| is_going_on);
        let end = (self.clock_started_at() + limit?)
            .min(self.detached_deadline().unwrap_or(Timestamp::MAX));
        Some(end + Duration::from_millis(1))
    }
}

pub(crate) fn fire_timers(builder: &mut DecisionBuilder) {
    fire_timers_before(builder, builder.now);
}

/// Ends the waits that were due at `time`, earliest first, so that downtime does not change which
/// of two deadlines wins.
pub(crate) fn fire_timers_before(builder: &mut DecisionBuilder, time: Timestamp) {
    if builder.has_ended() || builder.run.is_queued() {
        return;
    }
    let time = time.min(builder.now);
    let overdue_at = builder.run.overdue_at().filter(|overdue| *overdue <= time);
    let horizon = overdue_at.unwrap_or(time);
    let run = &*builder.run;
    let ends = run.tasks().filter_map(|(task, state)| Some((run.wait_ends_at(task, state)?, task)));
    let mut due = Vec::from_iter(ends.filter(|(at, _)| *at <= horizon));
    due.sort_unstable();
    for (at, task) in due {
        races::stop_losers(builder);
        if builder.run.find_task(task).is_none_or(|state| state.phase.is_settled()) {
            continue;
        }
        match builder.task(task).phase {
            Phase::Suspended(_) => interrupts::expire_interrupt(builder, task),
            Phase::AwaitingChildRun(_) => parent::expire_child_run(builder, task),
            _ => start::end_sleep(builder, task, at),
        }
    }
    races::stop_losers(builder);
    if builder.run.state.pause.is_some() {
        return;
    }
    match overdue_at {
        Some(_) => super::fail_if_unhandled(builder),
        None => super::fail_for_steps(builder),
    }
    builder.fail_if_log_is_full();
}

pub(crate) fn fail_if_overdue(builder: &mut DecisionBuilder) {
    let overdue = builder.run.overdue_at().is_some_and(|at| at <= builder.now);
    if let Some(limit) = builder.run.time_limit().filter(|_| overdue && !builder.has_ended()) {
        let breach = CapBreached {
            kind: "run-duration".to_owned(),
            limit: millis(limit),
            observed: builder.elapsed_ms(),
            node_id: None,
        };
        let message = format!("the run did not end within {}", humantime::format_duration(limit));
        builder.breach(breach, ErrorCode::RunTimeout, message);
    }
}
