//! Comparing JSON by value.

use std::cmp::Ordering;

use crate::ser::Rewritten;
use crate::{Number, Value};

/// A number in scientific notation, which compares by value whatever its size or spelling.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Scientific {
    /// -1, 0 or 1.
    sign: i8,
    /// The number is `0.digits` times ten to this power.
    exponent: i128,
    /// The significant digits, with no zero at either end.
    digits: String,
}

impl Scientific {
    pub fn of(number: &Number) -> Self {
        let text = number.as_str();
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (mantissa, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Self::default();
        }
        let saturated = if power.starts_with('-') { i128::MIN } else { i128::MAX };
        let shift = significant.len() as i128 - fraction.len() as i128;
        let exponent = power.parse().unwrap_or(saturated).saturating_add(shift);
        Self { sign, exponent, digits: significant.trim_end_matches('0').to_owned() }
    }

    /// `None` unless the number is whole and fits.
    pub fn to_i64(&self) -> Option<i64> {
        let zeros = u32::try_from(self.exponent.checked_sub(self.digits.len() as i128)?).ok()?;
        let digits = if self.sign == 0 { 0 } else { self.digits.parse::<i128>().ok()? };
        let size = digits.checked_mul(10_i128.checked_pow(zeros)?)?;
        i64::try_from(size * i128::from(self.sign)).ok()
    }

    pub fn is_whole(&self) -> bool {
        self.exponent >= self.digits.len() as i128
    }
}

impl Ord for Scientific {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sign.cmp(&other.sign).then_with(|| {
            let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
            if self.sign < 0 { size.reverse() } else { size }
        })
    }
}

impl PartialOrd for Scientific {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

pub fn compare_numbers(left: &Number, right: &Number) -> Ordering {
    match (left.as_i64(), right.as_i64()) {
        (Some(left), Some(right)) => left.cmp(&right),
        _ => Scientific::of(left).cmp(&Scientific::of(right)),
    }
}

/// Equality, with numbers compared by value and objects in any key order.
pub fn values_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => compare_numbers(left, right).is_eq(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| values_equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| {
                    right.get(key).is_some_and(|right| values_equal(left, right))
                })
        }
        _ => left == right,
    }
}

/// One spelling for a value, whatever its spacing and the order of its keys.
pub fn canonical(value: &Value) -> String {
    crate::to_text(&Rewritten { value: value.clone(), is_canonical: true })
}
