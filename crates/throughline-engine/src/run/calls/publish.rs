//! Commits a `publish` step's event. The step's output is the event's id, which holds a position
//! that only the commit can give. So the step takes two commits: the event commits with a private
//! record of its salt, and the step completes in the next one.

use std::collections::BTreeMap;

use throughline_json::{self as json, json};
use throughline_protocol::{EventId, Failure, Position, Timestamp};

use crate::run::log::EventPublished;
use crate::run::masking::sealing::patch;
use crate::run::schedule::timers;
use crate::run::{Attempt, Decision, DecisionBuilder, Phase, Publication, Run, TaskId};
use crate::steps::api::StepContext;
use crate::steps::publish::{Event, Publish, outputs};

impl Run {
    pub(crate) fn publication(
        &self,
        step: &Publish,
        context: &mut StepContext,
    ) -> Result<Publication, Failure> {
        let Event { source, kind, subject, data } = step.event(context)?;
        // Subscribers get the event masked, as readers get the run.
        let revealed = self.mask().revealed_in(&context.budget.revealed);
        let view = self.mask().view_with(&revealed);
        let true_parts = (subject, data);
        let (subject, data) = (view.of(&true_parts.0), view.of(&true_parts.1));
        let sealed = (!self.mask().is_empty()).then(|| {
            let whole = json!({"subject": true_parts.0, "data": true_parts.1});
            let patch = patch(&json!({"subject": subject, "data": data}), &whole)?;
            self.plan.seal(self.hidden_in(view, [&whole]), Some(patch))
        });
        let (sealed, chain) = (sealed.flatten(), self.chain());
        Ok(Publication { source, kind, subject, data, sealed, chain })
    }

    /// Accepts the events that the host has prepared for these calls, each given by its salt. Those
    /// in [`Decision::atomic_calls`] must commit with the decision, in that order.
    ///
    /// This must be the last decision of its commit, and [`Run::complete_publishes`] the first of
    /// the next. So nothing can cancel a step whose event is out.
    pub fn publish(&mut self, salts: &BTreeMap<Attempt, i64>, now: Timestamp) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        timers::fire_timers(&mut builder);
        for (&attempt, &salt) in salts {
            if !builder.run.awaits(attempt) {
                continue;
            }
            // Every id has the same length, so this tells whether the log has room for the real one.
            let size =
                json::storable_object_size(&outputs(EventId { position: Position::START, salt }));
            match builder.check_loggable("the step's output", size) {
                Ok(()) => {
                    builder.atomic_calls.push(attempt);
                    builder.log_at(attempt.task, EventPublished { salt });
                }
                Err(failure) => builder.fail_task(attempt.task, failure),
            }
        }
        if builder.atomic_calls.is_empty() { builder.finish() } else { builder.yield_to_tick() }
    }

    /// Whether the last commit published events, whose steps have yet to complete.
    pub fn awaits_event_ids(&self) -> bool {
        !published_salts(self).is_empty()
    }

    /// Completes the steps whose events the last commit published. Those events have consecutive
    /// positions, which end at `last`.
    pub fn complete_publishes(&mut self, last: Position, now: Timestamp) -> Decision {
        let salts = published_salts(self);
        let first = last.0 + 1 - salts.len() as i64;
        let mut builder = DecisionBuilder::new(self, now);
        for ((task, salt), position) in salts.into_iter().zip(first..) {
            builder.complete_task(task, outputs(EventId { position: Position(position), salt }));
        }
        builder.yield_to_tick()
    }
}

fn published_salts(run: &Run) -> BTreeMap<TaskId, i64> {
    let salts = run.tasks().filter_map(|(task, state)| match state.phase {
        Phase::Published(salt) => Some((task, salt)),
        _ => None,
    });
    salts.collect()
}
