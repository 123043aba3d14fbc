//! Evaluates edges and their conditions.

use throughline_expr::{Budget, ExprError, StepView};
use throughline_json::{Object, Value};
use throughline_protocol::Failure;

use crate::packs::flow::descend;
use crate::plan::{Condition, Edge};
use crate::run::RunScope;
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
    match condition {
        Condition::Output(predicate) => predicate.holds(follow(outputs, &predicate.path), budget),
        Condition::Expression(expression) => expression.test(scope, budget),
    }
}

/// Follows a dot path. A missing segment gives nothing, and is no error.
fn follow<'a>(outputs: &'a Object, path: &str) -> Option<&'a Value> {
    let mut segments = path.split('.');
    descend(outputs.get(segments.next()?)?, segments)
}
