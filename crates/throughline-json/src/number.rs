//! A number, as it was written.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Str, Value};

/// Two are equal only if they are spelled alike; see [`compare_numbers`](crate::compare_numbers).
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

    /// The nearest, unless it is too large for one.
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
