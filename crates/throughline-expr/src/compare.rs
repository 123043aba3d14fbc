//! Equality, order and membership. A string against a number is refused rather than unequal,
//! because `"100" == 100` being false would send a workflow down the wrong branch unseen.

use std::cmp::Ordering;

use throughline_json::{Value, compare_numbers, kind};

use super::value::{expected, string};
use super::{Budget, ExprError, Result, moment};

#[derive(Clone, Copy, Debug)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}

impl Comparison {
    pub fn holds(self, left: &Value, right: &Value, budget: &mut Budget) -> Result<bool> {
        match self {
            Self::Equal | Self::NotEqual if mixes_string_and_number(left, right) => {
                Err(incomparable(left, right))
            }
            Self::Equal => equal(left, right, budget),
            Self::NotEqual => equal(left, right, budget).map(|same| !same),
            Self::Less => order(left, right, budget).map(Ordering::is_lt),
            Self::AtMost => order(left, right, budget).map(Ordering::is_le),
            Self::Greater => order(left, right, budget).map(Ordering::is_gt),
            Self::AtLeast => order(left, right, budget).map(Ordering::is_ge),
            Self::In => contains(right, left, budget),
            Self::NotIn => contains(right, left, budget).map(|found| !found),
        }
    }
}

pub fn equal(left: &Value, right: &Value, budget: &mut Budget) -> Result<bool> {
    budget.spend_operations(1)?;
    match (left, right) {
        (Value::Number(_), Value::Number(_)) => order(left, right, budget).map(Ordering::is_eq),
        (Value::String(left), Value::String(right)) => {
            budget.spend_bytes(left.len().min(right.len()))?;
            Ok(left == right)
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            for (left, right) in left.iter().zip(right) {
                if !equal(left, right, budget)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Value::Object(left), Value::Object(right)) if left.len() == right.len() => {
            for (key, left) in left {
                budget.spend_bytes(key.len())?;
                if !right.get(key).map_or(Ok(false), |right| equal(left, right, budget))? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Value::Bool(left), Value::Bool(right)) => Ok(left == right),
        _ => Ok(left.is_null() && right.is_null()),
    }
}

/// Times go by what they mean, and other strings by code point.
pub fn order(left: &Value, right: &Value, budget: &mut Budget) -> Result<Ordering> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => {
            budget.spend_bytes(left.as_str().len() + right.as_str().len())?;
            Ok(compare_numbers(left, right))
        }
        (Value::String(left), Value::String(right)) => {
            budget.spend_bytes(left.len().min(right.len()))?;
            Ok(moment::order(left, right, budget)?.unwrap_or_else(|| left.cmp(right)))
        }
        _ => Err(incomparable(left, right)),
    }
}

fn contains(whole: &Value, part: &Value, budget: &mut Budget) -> Result<bool> {
    budget.spend_on_reading(whole)?;
    budget.spend_on_reading(part)?;
    match whole {
        Value::String(text) => Ok(text.contains(string(part)?)),
        Value::Object(members) => Ok(members.contains_key(string(part)?)),
        Value::Array(items) => {
            for item in items {
                if equal(part, item, budget)? {
                    return Ok(true);
                }
            }
            let mixed = items.iter().find(|item| mixes_string_and_number(part, item));
            mixed.map_or(Ok(false), |item| Err(incomparable(part, item)))
        }
        other => Err(expected("a string, an array or an object after `in`", other)),
    }
}

pub(super) fn mixes_string_and_number(left: &Value, right: &Value) -> bool {
    (left.is_string() && right.is_number()) || (left.is_number() && right.is_string())
}

pub(super) fn incomparable(left: &Value, right: &Value) -> ExprError {
    let advice = if mixes_string_and_number(left, right) {
        "convert one with `| int`, `| float` or `| string`"
    } else {
        "only numbers and strings have an order"
    };
    ExprError::new(format!("cannot compare {} with {}", kind(left), kind(right)))
        .advise(Some(advice))
}
