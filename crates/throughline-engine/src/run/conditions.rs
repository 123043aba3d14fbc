//! Evaluates edges and their conditions.

use throughline_expr::{Budget, ExprError, StepView, equal};
use throughline_json::{Object, Value};
use throughline_protocol::Failure;

use super::scope::{RunScope, expression_failure};
use crate::plan::{Condition, Edge};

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
    let failure_outputs;
    let (arrival, outputs) = match scope.view(edge.source) {
        StepView::Completed(_) if edge.needs_acceptance && scope.run.was_refused(edge.source) => {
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

pub(crate) fn contains(
    whole: Option<&Value>,
    part: &Value,
    budget: &mut Budget,
) -> Result<bool, ExprError> {
    match (whole, part) {
        (Some(Value::String(text)), Value::String(part)) => {
            budget.spend_bytes(text.len())?;
            Ok(text.contains(part.as_str()))
        }
        (Some(Value::Array(items)), _) => {
            let mut matches = items.iter().map(|item| equal(item, part, budget));
            matches.find(|found| *found != Ok(false)).unwrap_or(Ok(false))
        }
        _ => Ok(false),
    }
}

/// Follows a dot path. A missing segment gives nothing, and is no error.
fn follow<'a>(outputs: &'a Object, path: &str) -> Option<&'a Value> {
    let mut segments = path.split('.');
    descend(outputs.get(segments.next()?)?, segments)
}

pub(crate) fn descend<'a, 'p>(
    from: &'a Value,
    mut segments: impl Iterator<Item = &'p str>,
) -> Option<&'a Value> {
    segments.try_fold(from, |value, segment| match value {
        Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
        other => other.get(segment),
    })
}

/// OpenWOP's `truthy` is JavaScript's, in which an empty list or object is true.
pub(crate) fn is_truthy_in_javascript(
    value: Option<&Value>,
    budget: &mut Budget,
) -> Result<bool, ExprError> {
    Ok(match value {
        None | Some(Value::Null) => false,
        Some(Value::Bool(flag)) => *flag,
        Some(Value::Number(number)) => {
            budget.spend_bytes(number.as_str().len())?;
            number.as_f64() != Some(0.0)
        }
        Some(Value::String(text)) => !text.is_empty(),
        Some(Value::Array(_) | Value::Object(_)) => true,
    })
}

#[cfg(test)]
mod tests {
    use throughline_json::json;

    use super::*;

    #[test]
    fn a_search_pays_for_a_long_number_at_each_item() {
        let digits: Value = "9".repeat(100_000).parse().unwrap();
        let search = |items| {
            let mut budget = Budget::for_step();
            budget.spend_bytes(63 << 20).unwrap();
            contains(Some(&json!(vec![0; items])), &digits, &mut budget).ok()
        };
        assert_eq!([search(2), search(20)], [Some(false), None]);
    }
}
