//! Exact decimal numbers. A number stays the text that it came as until something computes with it.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};
use throughline_json::{Number, Scientific, Value};

use super::{Budget, ExprError, Result};

/// Arithmetic takes numbers of this many digits on either side of the point: any 64-bit float.
pub(super) const MAX_DIGITS: i64 = 400;

/// The significant digits kept of a quotient that does not end.
const QUOTIENT_DIGITS: u64 = 28;

pub(super) fn is_zero(number: &Number) -> bool {
    let mut mantissa = number.as_str().bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    !mantissa.any(|byte| matches!(byte, b'1'..=b'9'))
}

/// Reads an index or a count, where `2.0` is as good as `2`.
pub(super) fn to_i64(number: &Number) -> Result<i64> {
    number
        .as_i64()
        .or_else(|| Scientific::of(number).to_i64())
        .ok_or_else(|| ExprError::new("expected a whole number that fits in 64 bits"))
}

fn too_many_digits() -> ExprError {
    ExprError::new(format!("a number has over {MAX_DIGITS} digits before or after its point"))
}

/// Reads decimal text such as `-12.50` or `1e3`, and pays for one operation on it.
pub(super) fn parse(text: &str, budget: &mut Budget) -> Result<BigDecimal> {
    if text.len() as i64 > 2 * MAX_DIGITS + 2 {
        return Err(too_many_digits());
    }
    // The library also reads spellings such as `1_0` and `.-5`, which data never means as numbers.
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let mantissa = unsigned.split(['e', 'E']).next().unwrap_or_default();
    let is_plain = mantissa.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let decimal = text.parse::<BigDecimal>().ok().filter(|_| is_plain);
    let decimal = decimal.ok_or_else(|| {
        let advice = "read text such as `1.234,56` with `parse_number(',')`";
        ExprError::new("the text is not a decimal number")
            .advise(text.contains(',').then_some(advice))
    })?;
    let places = decimal.fractional_digit_count();
    if places > MAX_DIGITS || (decimal.digits() as i64).saturating_sub(places) > MAX_DIGITS {
        return Err(too_many_digits());
    }
    budget.spend_operations(4 + (text.len() + places.unsigned_abs() as usize) / 4)?;
    Ok(decimal.with_scale(places.max(0)))
}

pub(super) fn decimal(value: &Value, budget: &mut Budget) -> Result<BigDecimal> {
    parse(super::value::number(value)?.as_str(), budget)
}

/// A result as JSON, without an exponent. Its whole part must fit in 128 bits.
pub(super) fn to_value(decimal: &BigDecimal) -> Result<Value> {
    let places = decimal.fractional_digit_count();
    if places > MAX_DIGITS {
        return Err(too_many_digits());
    }
    if decimal.with_scale(0).to_i128().is_none() {
        return Err(overflow());
    }
    let text = decimal.with_scale(places.max(0)).to_plain_string();
    text.parse().map(Value::Number).map_err(|error| ExprError::new(error.to_string()))
}

fn overflow() -> ExprError {
    ExprError::new("the result overflows: its whole part must fit in 128 bits")
}

// The library's own operators take shortcuts for 0 and 1 that drop decimal places, which would
// write `19.90 * 1` as `19.9`. These work on the digits, so places follow one rule.

/// Both numbers as integers at the larger of their two scales, and that scale.
fn aligned(left: &BigDecimal, right: &BigDecimal) -> (BigInt, BigInt, i64) {
    let places = left.fractional_digit_count().max(right.fractional_digit_count());
    let units = |decimal: &BigDecimal| decimal.with_scale(places).into_bigint_and_scale().0;
    (units(left), units(right), places)
}

pub(super) fn add(left: &BigDecimal, right: &BigDecimal) -> BigDecimal {
    let (left, right, places) = aligned(left, right);
    BigDecimal::new(left + right, places)
}

pub(super) fn multiply(left: &BigDecimal, right: &BigDecimal) -> BigDecimal {
    let ((left, left_places), (right, right_places)) =
        (left.as_bigint_and_scale(), right.as_bigint_and_scale());
    BigDecimal::new(left.as_ref() * right.as_ref(), left_places + right_places)
}

fn nonzero(divisor: &BigDecimal) -> Result<&BigDecimal> {
    if divisor.is_zero() { Err(ExprError::new("division by zero")) } else { Ok(divisor) }
}

pub(super) fn divide(
    left: &BigDecimal,
    right: &BigDecimal,
    budget: &mut Budget,
) -> Result<BigDecimal> {
    // Long division, to a hundred digits.
    budget.spend_operations(500)?;
    let quotient = left / nonzero(right)?;
    if multiply(&quotient, right) == *left {
        return Ok(quotient.normalized());
    }
    let surplus = quotient.digits().saturating_sub(QUOTIENT_DIGITS) as i64;
    let places = (quotient.fractional_digit_count() - surplus).max(0);
    Ok(quotient.with_scale_round(places, RoundingMode::HalfEven).normalized())
}

/// The quotient rounded down, and the remainder, which has the divisor's sign.
pub(super) fn divide_whole(
    left: &BigDecimal,
    right: &BigDecimal,
) -> Result<(BigDecimal, BigDecimal)> {
    let (left, right, places) = aligned(left, nonzero(right)?);
    let (mut quotient, mut remainder) = (&left / &right, &left % &right);
    if !remainder.is_zero() && remainder.is_negative() != right.is_negative() {
        quotient -= 1;
        remainder += right;
    }
    Ok((quotient.into(), BigDecimal::new(remainder, places)))
}

pub(super) fn power(base: &BigDecimal, exponent: i64, budget: &mut Budget) -> Result<BigDecimal> {
    let (digits, places) = base.as_bigint_and_scale();
    let times = u32::try_from(exponent.unsigned_abs()).map_err(|_| overflow())?;
    let places = places * i64::from(times);
    if places > MAX_DIGITS {
        return Err(too_many_digits());
    }
    // At four bits a digit, anything longer overflows wherever its point stands.
    let bits = digits.bits().saturating_sub(1) * u64::from(times);
    if bits > 128 + 4 * MAX_DIGITS.unsigned_abs() {
        return Err(overflow());
    }
    budget.spend_operations(bits as usize / 8)?;
    let result = BigDecimal::new(digits.pow(times), places);
    if exponent < 0 { divide(&BigDecimal::from(1), &result, budget) } else { Ok(result) }
}
