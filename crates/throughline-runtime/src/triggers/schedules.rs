//! Fires a cron schedule: starts its run, and moves its cursor to the next time.
//!
//! Unless `overlap` is `allow`, the schedule's runs share an exclusive scope, so the store lets
//! only one of them be live. A time that waits for the scope is kept in the cursor, which is then
//! in the past, so every poll looks at it again.

use std::time::Duration;

use throughline_engine::run::MaskedValues;
use throughline_engine::trigger::{Overlap, Schedule, Tick, TriggerKind};
use throughline_json::json;
use throughline_protocol::Timestamp;
use throughline_protocol::api::workflows::CountReason;
use throughline_store::{
    CommitError, Conflict, RunScope, TriggerAdvance, TriggerCursor, TriggerRow, digest,
};

use super::{BoundTrigger, Inputs};

/// Where a schedule stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScheduleCursor {
    /// The time that waits for the end of an earlier run.
    pub waiting: Option<Timestamp>,
    /// The first time that has not been dealt with.
    pub next: Timestamp,
}

impl ScheduleCursor {
    /// Times fall on whole seconds, so a stored cursor this far past one says that it waits.
    const WAITING_MARK: Duration = Duration::from_millis(1);

    pub fn of(schedule: &Schedule, stored: Timestamp) -> Self {
        match stored.millis() % 1000 {
            0 => Self { waiting: None, next: stored },
            _ => {
                let waiting = Some(stored - Self::WAITING_MARK);
                Self { waiting, next: schedule.next_after(stored) }
            }
        }
    }

    fn stored(self) -> TriggerCursor {
        TriggerCursor::Time(self.waiting.map_or(self.next, |time| time + Self::WAITING_MARK))
    }
}

impl BoundTrigger {
    /// Returns whether the cursor moved.
    pub(super) async fn fire_schedule(
        &self,
        schedule: &Schedule,
        mut row: TriggerRow,
        stored: Timestamp,
    ) -> Result<bool, CommitError> {
        let world = &self.runtime.world;
        // A clock that is set back must not take the cursor back with it.
        let now = world.clock.now().max(stored);
        let ScheduleCursor { waiting, next: due } = ScheduleCursor::of(schedule, stored);
        let (mut candidate, mut passed_over) = (None, Vec::new());
        let unwanted = |time| (CountReason::WhenFalse, format!("`when` is false for {time}"));
        // Behind a waiting time, the cursor also stays behind those whose `when` is false.
        let mut missed_since = None;
        if due <= now {
            let tick = schedule.tick(due, now);
            if waiting.is_none() && tick.is_none_or(|tick| tick.at != due) {
                missed_since = Some(due);
                let message = format!("the schedule has missed times since {due}");
                passed_over.push((CountReason::Missed, message));
            }
            candidate = tick.and_then(|tick| self.schedule_inputs(schedule, tick));
            passed_over.extend(tick.filter(|_| candidate.is_none()).map(|tick| unwanted(tick.at)));
        }
        match (waiting, &candidate) {
            (Some(time), None) => {
                candidate = self.schedule_inputs(schedule, Tick::new(time, now));
                passed_over.extend(candidate.is_none().then(|| unwanted(time)));
            }
            (Some(time), Some((later, _))) => {
                let message = format!("{time} waited for an earlier run, and gave way to {later}");
                passed_over.push((CountReason::Overlap, message));
            }
            (None, _) => {}
        }

        let mut cursor = ScheduleCursor { waiting: None, next: schedule.next_after(now) };
        let mut has_started = false;
        if let Some((at, inputs)) = candidate {
            let step = row.clone().advance(cursor.stored());
            has_started = self.start_if_free(at, missed_since, inputs, step).await?;
            match schedule.overlap {
                _ if has_started => {}
                Overlap::Latest => cursor.waiting = Some(at),
                _ => {
                    let message = format!("{at} came while an earlier run had not ended");
                    passed_over.push((CountReason::Overlap, message));
                }
            }
        }
        if !has_started {
            if cursor.stored() == row.cursor {
                return Ok(false);
            }
            self.advance(row.advance(cursor.stored()), None).await?;
        }
        // Only the node that moved the cursor gets here, so no time is counted twice.
        passed_over.iter().for_each(|(reason, message)| self.count(*reason, message));
        Ok(true)
    }

    /// The time with its run's inputs, or `None` if the trigger's `when` is false.
    fn schedule_inputs(&self, schedule: &Schedule, tick: Tick) -> Option<(Timestamp, Inputs)> {
        let members = json!({
            "scheduled_for": tick.at,
            "local_time": schedule.local_time(tick.at),
            "late": tick.is_late,
            "cron": schedule.cron.line,
            "timezone": schedule.zone_name(),
        });
        Some((tick.at, self.inputs_for(members, MaskedValues::default())?))
    }

    /// Starts the run and moves the cursor, unless an earlier run holds the schedule's scope.
    async fn start_if_free(
        &self,
        at: Timestamp,
        missed_since: Option<Timestamp>,
        inputs: Inputs,
        step: TriggerAdvance,
    ) -> Result<bool, CommitError> {
        if let Some(scope) = self.scope()
            && self.runtime.world.store.is_scope_busy(&self.tenant, scope.digest).await?
        {
            return Ok(false);
        }
        let mut metadata = json!({"scheduled_for": at});
        if let Some(since) = missed_since {
            metadata["missed_since"] = json!(since);
        }
        let run = self.decide_or_fail(&metadata, inputs, None).await?;
        match self.advance(step, Some(run)).await {
            Err(CommitError::Conflict(Conflict::ScopeBusy(_))) => Ok(false),
            committed => committed.map(|()| true),
        }
    }

    /// The scope that keeps a schedule's runs from overlapping. No client's scope has its digest.
    pub(super) fn scope(&self) -> Option<RunScope> {
        let TriggerKind::Schedule(schedule) = &self.trigger().kind else { return None };
        let parts = ["schedule", &self.workflow.entity.name, &self.trigger().name];
        (schedule.overlap != Overlap::Allow)
            .then(|| RunScope { digest: digest(&parts.map(str::as_bytes)), exclusive: true })
    }
}
