//! The `publish` step. Its event commits with its result, and only that commit knows the event's id.
//! So the result holds a provisional id, and the run stands still until it is told the real one.

use throughline_expr::{Budget, ExprError};
use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{EventId, Failure};

use crate::plan::Publish;
use crate::run::decision::DecisionBuilder;
use crate::run::scope::{RunScope, expression_failure};
use crate::run::sealing::patch;
use crate::run::state::Phase;
use crate::run::{Attempt, Publication, Run};

const ID: &str = "id";

pub(super) fn publication(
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

impl DecisionBuilder<'_> {
    pub(super) fn take_published(&mut self, attempt: Attempt, provisional: EventId) {
        let outputs = Object::from_iter([(ID.to_owned(), provisional.to_string().into())]);
        if let Err(failure) = self.admit("the step's output", json::storable_object_size(&outputs))
        {
            return self.fail_step(attempt.task, failure);
        }
        self.atomic_calls.push(attempt);
        self.run.unnamed_events.insert(provisional.salt, attempt.task);
        self.complete_step(attempt.task, outputs);
    }
}

impl Run {
    /// Takes the ids that a commit gave to the run's events, as its log now has them.
    pub fn name_events(&mut self, ids: &[EventId]) {
        for id in ids {
            let Some(task) = self.unnamed_events.remove(&id.salt) else { continue };
            let node = &mut self.state.nodes[task.node];
            let named = match (task.child, &mut node.passes, &mut node.task.phase) {
                (None, _, Phase::Completed(outputs)) => outputs.get_mut(ID),
                (Some(pass), Some(passes), _) => {
                    passes.results.get_mut(pass as usize).and_then(|outputs| outputs.get_mut(ID))
                }
                _ => None,
            };
            if let Some(named) = named {
                *named = id.to_string().into();
            }
        }
    }
}
