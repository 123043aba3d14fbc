//! Tests on the value at a path, for flow-control nodes and for edges' conditions. Paths, truthiness
//! and `contains` are as OpenWOP defines them, after JavaScript.

use std::cmp::Ordering;

use throughline_expr::{Budget, ExprError, equal, order};
use throughline_json::{self as json, Value, excerpt};
use throughline_protocol::wire_enum;

use crate::config::Pattern;

#[derive(Debug)]
pub struct Predicate {
    pub path: String,
    pub operator: Operator,
    pub operand: Value,
    /// The operand of `regex`.
    pub pattern: Option<Pattern>,
}

wire_enum! {
    pub enum Operator {
        Equal = "eq",
        NotEqual = "neq",
        Less = "lt",
        AtMost = "lte",
        Greater = "gt",
        AtLeast = "gte",
        In = "in",
        Contains = "contains",
        StartsWith = "starts-with",
        EndsWith = "ends-with",
        Regex = "regex",
        Exists = "exists",
        NotExists = "not-exists",
        Truthy = "truthy",
        Falsy = "falsy",
    }
}

impl Predicate {
    /// `found` is the value at its path, if there is one.
    pub fn holds(&self, found: Option<&Value>, budget: &mut Budget) -> Result<bool, ExprError> {
        let operand = &self.operand;
        let (text, affix) = (found.and_then(Value::as_str), operand.as_str().unwrap_or_default());
        let present = found.filter(|found| !found.is_null());
        let mut ordered = |wanted: fn(Ordering) -> bool| match present {
            None => Ok(false),
            Some(found) if json::kind(found) == json::kind(operand) => {
                order(found, operand, budget).map(wanted)
            }
            Some(found) => Err(ExprError::new(format!(
                "cannot compare {} at `{}` with {}",
                json::kind(found),
                excerpt(&self.path),
                json::kind(operand)
            ))),
        };
        match self.operator {
            Operator::Less => ordered(Ordering::is_lt),
            Operator::AtMost => ordered(Ordering::is_le),
            Operator::Greater => ordered(Ordering::is_gt),
            Operator::AtLeast => ordered(Ordering::is_ge),
            Operator::Equal | Operator::NotEqual => {
                let same = found.map_or(Ok(false), |found| equal(found, operand, budget))?;
                Ok(same == (self.operator == Operator::Equal))
            }
            Operator::In => found.map_or(Ok(false), |found| contains(Some(operand), found, budget)),
            Operator::Contains => contains(found, operand, budget),
            Operator::StartsWith => Ok(text.is_some_and(|text| text.starts_with(affix))),
            Operator::EndsWith => Ok(text.is_some_and(|text| text.ends_with(affix))),
            Operator::Regex => match (text, &self.pattern) {
                (Some(text), Some(pattern)) => pattern.is_match(text, budget),
                _ => Ok(false),
            },
            Operator::Exists => Ok(present.is_some()),
            Operator::NotExists => Ok(present.is_none()),
            Operator::Truthy => is_truthy(found, budget),
            Operator::Falsy => is_truthy(found, budget).map(|is| !is),
        }
    }
}

fn contains(whole: Option<&Value>, part: &Value, budget: &mut Budget) -> Result<bool, ExprError> {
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

/// Follows a path. A missing segment gives nothing, and is no error.
pub fn descend<'a, 'p>(
    from: &'a Value,
    mut segments: impl Iterator<Item = &'p str>,
) -> Option<&'a Value> {
    segments.try_fold(from, |value, segment| match value {
        Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
        other => other.get(segment),
    })
}

/// OpenWOP's `truthy` is JavaScript's, in which an empty list or object is true.
fn is_truthy(value: Option<&Value>, budget: &mut Budget) -> Result<bool, ExprError> {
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
