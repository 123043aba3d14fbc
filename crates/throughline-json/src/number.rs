//! JSON numbers, which keep their digits whatever their size.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Str, Value};

/// A number as it was written. `==` compares the spelling, and
/// [`compare_numbers`](crate::compare_numbers) the value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(pub(crate) Str);

impl Number {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.0.parse().ok()
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// The nearest float, or `None` if the number is too large for one.
    pub fn as_f64(&self) -> Option<f64> {
        self.0.parse().ok().filter(|float: &f64| float.is_finite())
    }

    pub fn from_f64(float: f64) -> Option<Self> {
        float.is_finite().then(|| Self(crate::to_text(&float).into()))
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match crate::parse_stored(text)? {
            Value::Number(number) if number.0.len() == text.len() => Ok(number),
            _ => Err(Error::Mismatch("invalid number".to_owned())),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
