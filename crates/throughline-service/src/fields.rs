//! The members of a request's JSON body, with errors that name the one at fault.

use std::time::Duration;

use throughline_engine::run::DrainPolicy;
use throughline_json::{self as json, Object, Value, excerpt};
use throughline_protocol::ApiError;
use throughline_protocol::suggest::did_you_mean;

use crate::params::seconds_or_duration;

pub struct Fields(Object);

impl Fields {
    pub fn open(body: Value) -> Result<Self, ApiError> {
        match body {
            Value::Object(members) => Ok(Self(members)),
            other => Err(ApiError::invalid(format!(
                "expected a JSON object, not {}",
                json::kind(&other)
            ))),
        }
    }

    /// An object that has no members but `known`.
    pub fn closed(body: Value, known: &[&str]) -> Result<Self, ApiError> {
        let fields = Self::open(body)?;
        match fields.0.keys().find(|name| !known.contains(&name.as_str())) {
            Some(name) => {
                let (name, hint) = (excerpt(name), did_you_mean(name, known.iter().copied()));
                Err(ApiError::invalid_field(
                    &name,
                    format!("`{name}` is not a field of this request{hint}"),
                ))
            }
            None => Ok(fields),
        }
    }

    /// Null counts as absent.
    pub fn optional<T: Field>(&mut self, name: &str) -> Result<Option<T>, ApiError> {
        let value = self.0.swap_remove(name).filter(|value| !value.is_null());
        let mistyped =
            || ApiError::invalid_field(name, format!("`{name}` must be {}", T::EXPECTED));
        value.map(|value| T::from_json(value).ok_or_else(mistyped)).transpose()
    }

    pub fn required<T: Field>(&mut self, name: &str) -> Result<T, ApiError> {
        self.optional(name)?.ok_or_else(|| missing(name))
    }

    /// A member of a change: nothing if it is absent, and `Some(None)` if it is null.
    pub fn patch<T: Field, U>(
        &mut self,
        name: &str,
        check: impl FnOnce(T) -> Result<U, ApiError>,
    ) -> Result<Option<Option<U>>, ApiError> {
        let is_present = self.0.contains_key(name);
        let checked = self.optional(name)?.map(check).transpose()?;
        Ok(is_present.then_some(checked))
    }

    /// A member that must be there and may be anything, null too.
    pub fn any(&mut self, name: &str) -> Result<Value, ApiError> {
        self.0.swap_remove(name).ok_or_else(|| missing(name))
    }

    pub fn short_text(&mut self, name: &str, longest: usize) -> Result<Option<String>, ApiError> {
        match self.optional::<String>(name)? {
            Some(text) if text.chars().count() > longest => Err(ApiError::invalid_field(
                name,
                format!("`{name}` may have at most {longest} characters"),
            )),
            text => Ok(text),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| !value.is_null())
    }
}

fn missing(name: &str) -> ApiError {
    ApiError::invalid_field(name, format!("`{name}` is required"))
}

/// A type that a member can have.
pub trait Field: Sized {
    /// Completes "must be".
    const EXPECTED: &str;

    fn from_json(value: Value) -> Option<Self>;
}

impl Field for String {
    const EXPECTED: &str = "a string";

    fn from_json(value: Value) -> Option<Self> {
        if let Value::String(text) = value { Some(text.into()) } else { None }
    }
}

impl Field for Object {
    const EXPECTED: &str = "an object";

    fn from_json(value: Value) -> Option<Self> {
        if let Value::Object(members) = value { Some(members) } else { None }
    }
}

impl Field for Vec<String> {
    const EXPECTED: &str = "an array of strings";

    fn from_json(value: Value) -> Option<Self> {
        let Value::Array(items) = value else { return None };
        items.into_iter().map(String::from_json).collect()
    }
}

impl Field for Value {
    const EXPECTED: &str = "JSON";

    fn from_json(value: Value) -> Option<Self> {
        Some(value)
    }
}

impl Field for bool {
    const EXPECTED: &str = "true or false";

    fn from_json(value: Value) -> Option<Self> {
        value.as_bool()
    }
}

impl Field for u64 {
    const EXPECTED: &str = "a whole number";

    fn from_json(value: Value) -> Option<Self> {
        value.as_u64()
    }
}

impl Field for Duration {
    const EXPECTED: &str = "a number of seconds, or a duration such as 30m or 90d";

    fn from_json(value: Value) -> Option<Self> {
        value
            .as_str()
            .or(value.as_number().map(|number| number.as_str()))
            .and_then(seconds_or_duration)
    }
}

impl Field for DrainPolicy {
    const EXPECTED: &str = "`drain-current-node` or `immediate`";

    fn from_json(value: Value) -> Option<Self> {
        Self::parse(value.as_str()?)
    }
}
