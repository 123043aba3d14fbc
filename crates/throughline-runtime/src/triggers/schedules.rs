//! Fires a cron schedule: starts its run, and moves its cursor to the next time.

use throughline_engine::run::MaskedValues;
use throughline_engine::trigger::{Schedule, Tick};
use throughline_json::json;
use throughline_protocol::Timestamp;
use throughline_store::{CommitError, TriggerCursor, TriggerRow};

use super::BoundTrigger;

impl BoundTrigger {
    pub(super) async fn fire_schedule(
        &self,
        schedule: &Schedule,
        mut row: TriggerRow,
        due: Timestamp,
    ) -> Result<(), CommitError> {
        // A clock that is set back must not take the cursor back with it.
        let now = self.runtime.world.clock.now().max(due);
        let tick = schedule.tick(due, now);
        let mut run = None;
        if let Some(Tick { at, is_late }) = tick {
            let members = json!({
                "scheduled_for": at,
                "local_time": schedule.local_time(at),
                "late": is_late,
                "cron": schedule.cron.line,
                "timezone": schedule.zone_name(),
            });
            let mut metadata = json!({"scheduled_for": at});
            if at != due {
                metadata["missed_since"] = json!(due);
            }
            if let Some(inputs) = self.inputs_for(members, MaskedValues::default()) {
                run = Some(self.decide_or_fail(&metadata, inputs, None).await?);
            }
        }
        self.advance(row.advance(TriggerCursor::Time(schedule.next_after(now))), run).await?;
        if tick.is_none_or(|tick| tick.at != due) {
            let (workflow, trigger) = (&row.workflow.name, &row.name);
            tracing::warn!(%workflow, trigger, "the schedule has missed times since {due}");
        }
        Ok(())
    }
}
