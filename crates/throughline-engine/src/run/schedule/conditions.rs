//! Evaluates edges and their conditions.

use throughline_expr::{Budget, ExprError, StepView, equal};
use throughline_json::{Object, Value};
use throughline_protocol::Failure;

use crate::packs::flow::predicate::{contains, descend, is_truthy_in_javascript};
use crate::plan::{Condition, Edge};
use crate::run::scope::RunScope;
use crate::steps::api::expression_failure;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arrival {
    Unsettled,
    Completed,
    /// The source failed, or is a gate whose acceptance the edge needs and did not get.
    Failed,
    /// The source was skipped, or the edge's condition is false.
    Skipped,
}

/// What an edge brings to its target. If the source has failed, a condition's path leads into
/// `{error}`.
pub(crate) fn arrival(
    scope: &RunScope,
    edge: &Edge,
    budget: &mut Budget,
) -> Result<Arrival, Failure> {
    let was_refused = || !scope.run.state.nodes[edge.source].refusals.is_empty();
    let failure_outputs;
    let (arrival, outputs) = match scope.view(edge.source) {
        StepView::Completed(_) if edge.needs_acceptance && was_refused() => {
            return Ok(Arrival::Failed);
        }
        StepView::Completed(outputs) => (Arrival::Completed, outputs),
        StepView::Failed(failure) => {
            let error = throughline_json::to_value(failure);
            failure_outputs = Object::from_iter([("error".to_owned(), error)]);
            (Arrival::Failed, &failure_outputs)
        }
        StepView::Skipped => return Ok(Arrival::Skipped),
        StepView::Unsettled => return Ok(Arrival::Unsettled),
    };
    let Some(condition) = &edge.condition else { return Ok(arrival) };
    let taken =
        holds(condition, outputs, scope, budget).map_err(expression_failure("condition"))?;
    Ok(if taken { arrival } else { Arrival::Skipped })
}

/// Every comparison is charged to the budget, since thousands of edges can read the same large
/// output.
fn holds(
    condition: &Condition,
    outputs: &Object,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<bool, ExprError> {
    let at = |path: &str| follow(outputs, path);
    let mut equals = |path, value| at(path).map_or(Ok(false), |found| equal(found, value, budget));
    match condition {
        Condition::Equals { path, value } => equals(path, value),
        Condition::NotEquals { path, value } => equals(path, value).map(|same| !same),
        Condition::Contains { path, value } => contains(at(path), value, budget),
        Condition::Regex { path, pattern, states } => {
            let Some(text) = at(path).and_then(Value::as_str) else { return Ok(false) };
            budget.spend_bytes(text.len().saturating_mul(*states))?;
            Ok(pattern.is_match(text))
        }
        Condition::Truthy { path } => is_truthy_in_javascript(at(path), budget),
        Condition::Falsy { path } => is_truthy_in_javascript(at(path), budget).map(|is| !is),
        Condition::Expression(expression) => expression.test(scope, budget),
    }
}

/// Follows a dot path. A missing segment gives nothing, and is no error.
fn follow<'a>(outputs: &'a Object, path: &str) -> Option<&'a Value> {
    let mut segments = path.split('.');
    descend(outputs.get(segments.next()?)?, segments)
}
