//! The settings of a step, and the types that they can have.

use std::time::Duration;

use http::header::Entry;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use throughline_expr::{Budget, ExprError, Scope, Template};
use throughline_json::{self as json, Number, Object, Value, excerpt};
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

/// Any value as text: a string as it is, and anything else as JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct Text(pub String);

/// The names and values of a query string or a form. A list repeats its name; null leaves it out.
/// A name is held once, since a long one with a long list would otherwise cost their product.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pairs(Vec<(String, Vec<String>)>);

impl Pairs {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(name, values)| values.iter().map(move |value| (&**name, &**value)))
    }
}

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

fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text.into(),
        other => json::to_text(&other),
    }
}

fn members(value: Value) -> Result<Object, ExprError> {
    match value {
        Value::Object(members) => Ok(members),
        Value::Null => Ok(Object::new()),
        other => Err(expected("names with their values", &other)),
    }
}

impl FromJson for Text {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        Ok(Self(text_of(value)))
    }
}

impl FromJson for Pairs {
    const IS_FIELD: bool = true;

    fn from_json(value: Value) -> Result<Self, ExprError> {
        let mut pairs = Vec::new();
        for (name, member) in members(value)? {
            let values = match member {
                Value::Array(items) => items,
                single => vec![single].into(),
            };
            let present = values.into_iter().filter(|value| !value.is_null());
            pairs.push((name.into(), present.map(text_of).collect()));
        }
        Ok(Self(pairs))
    }
}

impl FromJson for HeaderMap {
    const IS_FIELD: bool = true;

    fn from_json(value: Value) -> Result<Self, ExprError> {
        /// The connection sets these, and a second copy could make one request read as two.
        const FRAMING: [&str; 4] = ["content-length", "transfer-encoding", "connection", "upgrade"];
        /// Far below what a map can hold, which panics when the host's own headers overflow it.
        const MOST: usize = 1000;
        let (Pairs(pairs), mut headers) = (Pairs::from_json(value)?, Self::new());
        if pairs.len() > MOST {
            return Err(ExprError::new(format!(
                "there are too many headers; a call may have {MOST}"
            )));
        }
        for (name, texts) in pairs {
            let name = HeaderName::try_from(&name).map_err(|_| {
                ExprError::new(format!("`{}` cannot be a header's name", excerpt(&name)))
            })?;
            if FRAMING.contains(&name.as_str()) {
                return Err(ExprError::new(format!(
                    "the header `{name}` is set by the connection"
                )));
            }
            let values: Result<Vec<_>, _> = texts.into_iter().map(HeaderValue::try_from).collect();
            let mut values = values
                .map_err(|_| {
                    ExprError::new(format!(
                        "the header `{name}` holds a line break or a control character"
                    ))
                })?
                .into_iter();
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
        let count = value.as_u64().and_then(|count| u32::try_from(count).ok());
        count
            .filter(|count| (1..=MOST).contains(count))
            .map(Self)
            .ok_or_else(|| expected(&format!("a whole number from 1 to {MOST}"), &value))
    }
}

#[cfg(test)]
mod tests {
    use throughline_json::json;

    use super::*;

    #[test]
    fn a_list_repeats_its_name_and_null_leaves_it_out() {
        let pairs = Pairs::from_json(json!({"a": [1, "x"], "b": null, "c": {"d": true}})).unwrap();
        let pairs: Vec<_> = pairs.iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(pairs, ["a=1", "a=x", r#"c={"d":true}"#]);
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
