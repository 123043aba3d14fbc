//! What an edge brings to its target.

use serde_json::Value;
use throughline_protocol::Failure;
use throughline_protocol::json::Object;

use super::scope::{RunScope, expression_failure};
use crate::expr::{Budget, StepView, values_equal};
use crate::plan::{Condition, Edge};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arrival {
    Unsettled,
    Completed,
    Failed,
    /// The source was skipped, or the edge's condition is false.
    Skipped,
}

/// On a failed source, a condition's path leads into `{error}`.
pub(crate) fn arrival(
    scope: &RunScope,
    edge: &Edge,
    budget: &mut Budget,
) -> Result<Arrival, Failure> {
    let failure_outputs;
    let (arrival, outputs) = match scope.view(edge.source) {
        StepView::Completed(outputs) => (Arrival::Completed, outputs),
        StepView::Failed(failure) => {
            let error = serde_json::to_value(failure).unwrap_or_default();
            failure_outputs = Object::from_iter([("error".to_owned(), error)]);
            (Arrival::Failed, &failure_outputs)
        }
        StepView::Skipped => return Ok(Arrival::Skipped),
        StepView::Unsettled => return Ok(Arrival::Unsettled),
    };
    let at = |path: &str| follow(outputs, path);
    let equals = |path, value| at(path).is_some_and(|found| values_equal(found, value));
    let holds = match &edge.condition {
        None => true,
        Some(Condition::Equals { path, value }) => equals(path, value),
        Some(Condition::NotEquals { path, value }) => !equals(path, value),
        Some(Condition::Contains { path, value }) => match (at(path), value) {
            (Some(Value::String(text)), Value::String(part)) => text.contains(part.as_str()),
            (Some(Value::Array(items)), _) => items.iter().any(|item| values_equal(item, value)),
            _ => false,
        },
        Some(Condition::Regex { path, pattern }) => {
            at(path).and_then(Value::as_str).is_some_and(|text| pattern.is_match(text))
        }
        Some(Condition::Truthy { path }) => is_truthy_in_javascript(at(path)),
        Some(Condition::Falsy { path }) => !is_truthy_in_javascript(at(path)),
        Some(Condition::Expression(expression)) => {
            expression.test(scope, budget).map_err(expression_failure("condition"))?
        }
    };
    Ok(if holds { arrival } else { Arrival::Skipped })
}

/// Follows a dot path. A missing segment gives nothing, and is no error.
fn follow<'a>(outputs: &'a Object, path: &str) -> Option<&'a Value> {
    let mut segments = path.split('.');
    let first = outputs.get(segments.next()?)?;
    segments.try_fold(first, |value, segment| match value {
        Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
        other => other.get(segment),
    })
}

/// OpenWOP's `truthy` is JavaScript's, in which an empty list or object is true.
fn is_truthy_in_javascript(value: Option<&Value>) -> bool {
    match value {
        None | Some(Value::Null) => false,
        Some(Value::Bool(flag)) => *flag,
        Some(Value::Number(number)) => number.as_f64() != Some(0.0),
        Some(Value::String(text)) => !text.is_empty(),
        Some(Value::Array(_) | Value::Object(_)) => true,
    }
}
