//! The `publish` step. Its output is its event's id, which holds a position that only the commit
//! can give. So the step takes two commits: the event commits with a private record of its salt,
//! and the step completes in the next one.

use std::collections::BTreeMap;

use throughline_expr::{Budget, ExprError};
use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{EventId, Failure, Position, Timestamp};

use super::decision::DecisionBuilder;
use super::payloads::EventPublished;
use super::scope::{RunScope, expression_failure};
use super::sealing::patch;
use super::state::Phase;
use super::{Attempt, Decision, Publication, Run, TaskId};
use crate::plan::Publish;

pub(crate) fn publication(
    run: &Run,
    step: &Publish,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<Publication, Failure> {
    let source = step.source.resolve(scope, budget).map_err(expression_failure("event.source"))?;
    let kind = step.kind.resolve(scope, budget).map_err(expression_failure("event.type"))?;
    let subject = step.subject.as_ref().map(|subject| subject.resolve_field(scope, budget));
    let subject = subject.transpose().map_err(expression_failure("event.subject"))?;
    let data = step.data.as_ref().map_or(Ok(Value::Null), |data| data.render(scope, budget));
    let data = data.and_then(|data| match data {
        Value::Null => Ok(None),
        Value::Object(members) => Ok(Some(members)),
        other => Err(ExprError::new(format!("expected an object, found {}", json::kind(&other)))),
    });
    let data = data.map_err(expression_failure("event.data"))?;
    // Subscribers are readers too.
    let revealed = run.mask().revealed_in(&budget.revealed);
    let view = run.mask().view_with(&revealed);
    let true_parts = (subject.flatten(), data);
    let (subject, data) = (view.of(&true_parts.0), view.of(&true_parts.1));
    let sealed = (!run.mask().is_empty()).then(|| {
        let whole = json!({"subject": true_parts.0, "data": true_parts.1});
        let patch = patch(&json!({"subject": subject, "data": data}), &whole)?;
        run.plan.seal(run.hidden_in(view, [&whole]), Some(patch))
    });
    Ok(Publication {
        source: source.0,
        kind: kind.0,
        subject,
        data,
        sealed: sealed.flatten(),
        chain: run.chain(),
    })
}

fn outputs(id: EventId) -> Object {
    Object::from_iter([("id", id.to_string().into())])
}

impl Run {
    /// Accepts the events that the host has prepared for these calls, each given by its salt. Those
    /// in [`Decision::atomic_calls`] must commit with the decision, in that order.
    ///
    /// This must be the last decision of its commit, and [`Run::complete_publishes`] the first of
    /// the next. So nothing can cancel a step whose event is out.
    pub fn publish(&mut self, salts: &BTreeMap<Attempt, i64>, now: Timestamp) -> Decision {
        let mut builder = DecisionBuilder::new(self, now);
        builder.fire_timers();
        for (&attempt, &salt) in salts {
            if !builder.run.awaits(attempt) {
                continue;
            }
            // Every id has the same length, so this tells whether the log has room for the real one.
            let size =
                json::storable_object_size(&outputs(EventId { position: Position::START, salt }));
            match builder.admit("the step's output", size) {
                Ok(()) => {
                    builder.atomic_calls.push(attempt);
                    builder.log_at(attempt.task, EventPublished { salt });
                }
                Err(failure) => builder.fail_step(attempt.task, failure),
            }
        }
        if builder.atomic_calls.is_empty() { builder.finish() } else { builder.yield_to_tick() }
    }

    /// Whether the last commit published events, whose steps have yet to complete.
    pub fn awaits_event_ids(&self) -> bool {
        !self.published_salts().is_empty()
    }

    /// Completes the steps whose events the last commit published. Those events have consecutive
    /// positions, which end at `last`.
    pub fn complete_publishes(&mut self, last: Position, now: Timestamp) -> Decision {
        let salts = self.published_salts();
        let first = last.0 + 1 - salts.len() as i64;
        let mut builder = DecisionBuilder::new(self, now);
        for ((task, salt), position) in salts.into_iter().zip(first..) {
            builder.complete_step(task, outputs(EventId { position: Position(position), salt }));
        }
        builder.yield_to_tick()
    }

    fn published_salts(&self) -> BTreeMap<TaskId, i64> {
        let salts = self.tasks().filter_map(|(task, state)| match state.phase {
            Phase::Published { salt } => Some((task, salt)),
            _ => None,
        });
        salts.collect()
    }
}
