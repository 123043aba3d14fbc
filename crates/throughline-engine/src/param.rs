//! The settings of a step, and the types that they can have.

use std::time::Duration;

use http::header::Entry;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use throughline_expr::{Budget, ExprError, Scope, Template, one_or_many};
use throughline_json::{self as json, Number, Value, excerpt};
use throughline_protocol::Timestamp;

use crate::duration::{self, DurationError};

/// A step's setting. A constant is checked when the workflow is registered, and a template by the
/// same rule when the step starts.
#[derive(Debug)]
pub enum Param<T> {
    Fixed(T),
    Computed(Template),
}

impl<T: FromJson + Clone> Param<T> {
    pub fn resolve(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<T, ExprError> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Computed(template) => {
                let render = if T::IS_FIELD { Template::render_field } else { Template::render };
                T::from_json(render(template, scope, budget)?)
            }
        }
    }
}

impl Param<Text> {
    /// Resolves an identifier, such as an event's subject. Null alone gives `None`, and null inside
    /// a text is an error.
    pub fn resolve_field(
        &self,
        scope: &dyn Scope,
        budget: &mut Budget,
    ) -> Result<Option<String>, ExprError> {
        let value = match self {
            Self::Fixed(text) => return Ok(Some(text.0.clone())),
            Self::Computed(template) => template.render_field(scope, budget)?,
        };
        Ok((!value.is_null()).then(|| text_of(value)))
    }
}

/// A type that a step's setting can have.
pub trait FromJson: Sized {
    /// Whether it identifies something, as a header or a query parameter does. Null inside its text
    /// is then an error.
    const IS_FIELD: bool = false;

    /// The error says what was expected and what was found.
    fn from_json(value: Value) -> Result<Self, ExprError>;

    /// Reads a constant of a stored revision, which keeps the meaning that it was registered with.
    fn from_stored(value: Value) -> Result<Self, ExprError> {
        Self::from_json(value)
    }
}

/// Any value as text.
#[derive(Clone, Debug, PartialEq)]
pub struct Text(pub String);

/// A whole number from 1 to `MOST`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count<const MOST: u32>(pub u32);

pub(crate) fn expected(what: &str, found: &Value) -> ExprError {
    ExprError::new(match found {
        // Without "the text", `"5"` would look like the number that was expected.
        Value::String(text) if text.parse::<Number>().is_ok() || text.parse::<bool>().is_ok() => {
            format!("expected {what}, found the text `{}`", excerpt(text))
        }
        Value::String(text) => format!("expected {what}, found `{}`", excerpt(text)),
        Value::Number(number) => format!("expected {what}, found {}", excerpt(number.as_str())),
        other => format!("expected {what}, found {}", json::kind(other)),
    })
}

/// A string as it is, and anything else as JSON.
pub(crate) fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text.into(),
        other => json::to_text(&other),
    }
}

impl FromJson for Text {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        Ok(Self(text_of(value)))
    }
}

/// A list repeats its name, and null leaves it out.
impl FromJson for HeaderMap {
    const IS_FIELD: bool = true;

    fn from_json(value: Value) -> Result<Self, ExprError> {
        /// The connection sets these, and a second copy could make one request read as two.
        const FRAMING: [&str; 4] = ["content-length", "transfer-encoding", "connection", "upgrade"];
        /// Far below what a map can hold, which panics when the host's own headers overflow it.
        const MOST: usize = 1000;
        if !value.is_object() && !value.is_null() {
            return Err(expected("names with their values", &value));
        }
        let mut headers = Self::new();
        if value.as_object().is_some_and(|pairs| pairs.len() > MOST) {
            let message = format!("there are too many headers; a call may have {MOST}");
            return Err(ExprError::new(message));
        }
        for (name, member) in value.as_object().into_iter().flatten() {
            let name = HeaderName::try_from(name.as_str()).map_err(|_| {
                ExprError::new(format!("`{}` cannot be a header's name", excerpt(name)))
            })?;
            let texts =
                one_or_many(member).iter().filter(|value| !value.is_null()).cloned().map(text_of);
            let refusal = |fault| ExprError::new(format!("the header `{name}` {fault}"));
            if FRAMING.contains(&name.as_str()) {
                return Err(refusal("is set by the connection"));
            }
            let values: Result<Vec<_>, _> = texts.map(HeaderValue::try_from).collect();
            let values = values.map_err(|_| refusal("holds a line break or a control character"));
            let mut values = values?.into_iter();
            let Some(first) = values.next() else { continue };
            // The name is looked up once, since it can be long and its values many.
            let mut header = match headers.entry(name) {
                Entry::Vacant(place) => place.insert_entry(first),
                Entry::Occupied(mut header) => {
                    header.append(first);
                    header
                }
            };
            values.for_each(|value| header.append(value));
        }
        Ok(headers)
    }
}

impl FromJson for Method {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        const NAMES: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
        let name = value.as_str().unwrap_or_default().to_ascii_uppercase();
        name.parse().ok().filter(|_| NAMES.contains(&name.as_str())).ok_or_else(|| {
            expected(&format!("one of {}", NAMES.join(", ")), &value).suggest(&name, NAMES)
        })
    }
}

/// A bare number is refused, since it could mean seconds or milliseconds.
impl FromJson for Duration {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        duration::parse(value.as_str().unwrap_or_default()).map_err(|fault| match fault {
            DurationError::Malformed => {
                expected("a duration with its unit, such as 500ms, 30s or 7d", &value)
            }
            DurationError::MinutesOrMonths => {
                ExprError::new(duration::AMBIGUOUS_UNIT).advise(Some(duration::UNIT_ADVICE))
            }
        })
    }

    fn from_stored(value: Value) -> Result<Self, ExprError> {
        let span = value.as_str().and_then(|text| humantime::parse_duration(text.trim()).ok());
        span.map_or_else(|| Self::from_json(value), Ok)
    }
}

impl FromJson for Timestamp {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let instant = value.as_str().and_then(|text| text.trim().parse().ok());
        instant
            .ok_or_else(|| expected("a time with its offset, such as 2030-01-31T09:00:00Z", &value))
    }
}

impl<const MOST: u32> FromJson for Count<MOST> {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let count = value.as_u64().filter(|count| (1..=MOST.into()).contains(count));
        let count = count.map(|count| Self(count as u32));
        count.ok_or_else(|| expected(&format!("a whole number from 1 to {MOST}"), &value))
    }
}

#[cfg(test)]
mod tests {
    use throughline_json::json;

    use super::*;

    #[test]
    fn a_list_repeats_its_name_and_null_leaves_it_out() {
        let headers = HeaderMap::from_json(json!({"a": [1, "x"], "b": null, "c": {"d": true}}));
        assert_eq!(
            format!("{:?}", headers.unwrap()),
            r#"{"a": "1", "a": "x", "c": "{\"d\":true}"}"#
        );
    }

    #[test]
    fn a_header_cannot_break_out_of_its_line_or_reframe_the_request() {
        let refusal = |value| HeaderMap::from_json(value).unwrap_err().message;
        assert!(refusal(json!({"x-note": "a\r\nx-admin: 1"})).contains("line break"));
        assert!(refusal(json!({"Content-Length": 0})).contains("set by the connection"));
        assert!(refusal(json!({"two words": 1})).contains("cannot be a header's name"));
    }

    #[test]
    fn a_method_reads_in_any_case_and_a_slip_is_named() {
        assert_eq!(Method::from_json(json!("post")), Ok(Method::POST));
        assert!(
            Method::from_json(json!("POTS")).unwrap_err().message.ends_with("did you mean `POST`?")
        );
    }

    #[test]
    fn a_duration_needs_its_unit() {
        assert_eq!(Duration::from_json(json!("1h 30m")), Ok(Duration::from_secs(5400)));
        assert!(
            Duration::from_json(json!(30)).unwrap_err().message.ends_with("30s or 7d, found 30")
        );
    }
}
