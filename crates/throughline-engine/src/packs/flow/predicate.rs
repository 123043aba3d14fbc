//! Paths, truthiness and `contains` as OpenWOP defines them, after JavaScript. Edges' conditions use them too.

use throughline_expr::{Budget, ExprError, equal};
use throughline_json::Value;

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
