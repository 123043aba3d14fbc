//! Filters, tests and functions on numbers.

use bigdecimal::{BigDecimal, RoundingMode, Zero};
use throughline_json::{Scientific, Value};

use super::Call;
use crate::number::{self, MAX_DIGITS, decimal, to_value};
use crate::operators::generated_length;
use crate::value::{self, expected, integer};
use crate::{Budget, ExprError, Result};

pub(super) fn abs(call: &Call, budget: &mut Budget) -> Result<Value> {
    to_value(&decimal(call.subject, budget)?.abs())
}

/// Writes exactly `precision` places, so that it also formats an amount.
pub(super) fn round(call: &Call, budget: &mut Budget) -> Result<Value> {
    let places = call.optional(0, integer)?.unwrap_or(0);
    if !(-MAX_DIGITS..=MAX_DIGITS).contains(&places) {
        return Err(ExprError::new(format!("the precision is over {MAX_DIGITS} places")));
    }
    budget.spend_operations(places.unsigned_abs() as usize / 4)?;
    let mode = match call.optional(1, value::string)?.unwrap_or("common") {
        "common" => RoundingMode::HalfUp,
        "even" => RoundingMode::HalfEven,
        "floor" => RoundingMode::Floor,
        "ceil" => RoundingMode::Ceiling,
        _ => return Err(ExprError::new("the method is not `common`, `even`, `floor` or `ceil`")),
    };
    to_value(&decimal(call.subject, budget)?.with_scale_round(places, mode))
}

pub(super) fn int(call: &Call, budget: &mut Budget) -> Result<Value> {
    convert(call, budget, |number| number.with_scale_round(0, RoundingMode::Down))
}

pub(super) fn float(call: &Call, budget: &mut Budget) -> Result<Value> {
    if call.subject.is_number() {
        return Ok(call.subject.clone());
    }
    convert(call, budget, |number| number)
}

/// Jinja gives 0 for what is no number. Here that is an error, unless the call names a default.
fn convert(
    call: &Call,
    budget: &mut Budget,
    finish: fn(BigDecimal) -> BigDecimal,
) -> Result<Value> {
    let number = match call.subject {
        Value::Number(_) => Ok(decimal(call.subject, budget)?),
        Value::Bool(flag) => Ok(u8::from(*flag).into()),
        Value::String(text) => {
            // Charged separately, so that running out of budget is not mistaken for text that is no
            // number.
            budget.spend_operations(4 + text.len() / 4)?;
            number::parse(text.as_str().trim(), &mut Budget::unlimited())
        }
        other => Err(expected("a number or a string", other)),
    };
    match (number, call.arguments) {
        (Ok(number), _) => {
            budget.spend_operations(number.fractional_digit_count().unsigned_abs() as usize / 4)?;
            to_value(&finish(number))
        }
        (Err(_), [Some(default)]) => budget.copy(default),
        (Err(error), _) => Err(error),
    }
}

pub(super) fn sum(call: &Call, budget: &mut Budget) -> Result<Value> {
    let mut total = BigDecimal::zero();
    for term in call.keys(0)? {
        total = number::add(&total, &decimal(term, budget)?);
        budget.spend_operations(total.as_bigint_and_scale().0.bits() as usize / 64)?;
    }
    to_value(&total)
}

pub(super) fn is_integer(value: &Value) -> bool {
    value.as_number().is_some_and(|number| Scientific::of(number).is_whole())
}

pub(super) fn has_parity<const REMAINDER: u8>(call: &Call, budget: &mut Budget) -> Result<Value> {
    let (_, found) = number::divide_whole(&decimal(call.subject, budget)?, &2.into())?;
    Ok((found == REMAINDER).into())
}

pub(super) fn range(call: &Call, budget: &mut Budget) -> Result<Value> {
    let first = integer(call.argument(0))?;
    let (start, stop) = call.optional(1, integer)?.map_or((0, first), |stop| (first, stop));
    let step = call.optional(2, integer)?.unwrap_or(1);
    if step == 0 {
        return Err(ExprError::new("the step cannot be zero"));
    }
    let span = if (start < stop) == (step > 0) { start.abs_diff(stop) } else { 0 };
    let length = generated_length(span.div_ceil(step.unsigned_abs()))?;
    budget.spend_values(length)?;
    Ok(std::iter::successors(Some(start), |last| last.checked_add(step)).take(length).collect())
}
