//! The operators that compute a value from two others.

use throughline_json::{Value, kind};

use super::compare::mixes_string_and_number;
use super::value::{integer, text};
use super::{Budget, ExprError, Result, number};

/// The longest list that `range` or `*` may generate.
const MAX_GENERATED_ITEMS: u64 = 100_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideWhole,
    Remainder,
    Power,
    Concatenate,
}

impl Operator {
    pub fn joins_text(self, left: &Value, right: &Value) -> bool {
        matches!(
            (self, left, right),
            (Self::Concatenate, ..) | (Self::Add, Value::String(_), Value::String(_))
        )
    }

    pub fn apply(self, left: &Value, right: &Value, budget: &mut Budget) -> Result<Value> {
        match (self, left, right) {
            _ if self.joins_text(left, right) => {
                Ok([text(left, budget)?, text(right, budget)?].concat().into())
            }
            (Self::Add, Value::Array(left), Value::Array(right)) => {
                left.iter().chain(right).map(|item| budget.copy(item)).collect()
            }
            (Self::Multiply, Value::Array(items), Value::Number(_)) => {
                budget.spend_on_reading(right)?;
                let times = integer(right)?.max(0).unsigned_abs();
                let length = generated_length(times.saturating_mul(items.len() as u64))?;
                items.iter().cycle().take(length).map(|item| budget.copy(item)).collect()
            }
            _ => self.calculate(left, right, budget),
        }
    }

    fn calculate(self, left: &Value, right: &Value, budget: &mut Budget) -> Result<Value> {
        if !(left.is_number() && right.is_number()) {
            return Err(self.type_error(left, right));
        }
        let (a, b) = (number::decimal(left, budget)?, number::decimal(right, budget)?);
        number::to_value(&match self {
            Self::Add => number::add(&a, &b),
            Self::Subtract => number::add(&a, &-b),
            Self::Multiply => number::multiply(&a, &b),
            Self::Divide => number::divide(&a, &b, budget)?,
            Self::DivideWhole => number::divide_whole(&a, &b)?.0,
            Self::Remainder => number::divide_whole(&a, &b)?.1,
            Self::Power => number::power(&a, integer(right)?, budget)?,
            Self::Concatenate => return Err(self.type_error(left, right)),
        })
    }

    /// The error for operands of the wrong type. Unlike in Jinja, that includes a string times a
    /// number, since an amount that came as `"10"` would be tripled to `"101010"`.
    fn type_error(self, left: &Value, right: &Value) -> ExprError {
        let symbol = match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::DivideWhole => "//",
            Self::Remainder => "%",
            Self::Power => "**",
            Self::Concatenate => "~",
        };
        let advice = "convert the string with `| int` or `| float`, or join text with `~`";
        ExprError::new(format!("`{symbol}` cannot take {} and {}", kind(left), kind(right)))
            .advise(mixes_string_and_number(left, right).then_some(advice))
    }
}

pub(super) fn generated_length(length: u64) -> Result<usize> {
    if length > MAX_GENERATED_ITEMS {
        return Err(ExprError::new(format!(
            "the list would be longer than the limit of {MAX_GENERATED_ITEMS} items"
        )));
    }
    Ok(length as usize)
}
