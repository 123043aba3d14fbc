//! Reads a request's JSON body into a struct, with errors that name the member at fault.
//!
//! An optional member must be an `Option`, so that null counts as absent. `#[serde(flatten)]` must
//! not be used, since serde would buffer the members and round users' numbers.

use std::fmt;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use throughline_json::{self as json, Value, excerpt};

use crate::ApiError;
use crate::suggest::did_you_mean;

pub fn from_body<T: DeserializeOwned>(body: &Value) -> Result<T, ApiError> {
    T::deserialize(Member(body)).map_err(|fault| match fault {
        Fault::Named(error) => error,
        Fault::Custom(message) => ApiError::invalid(message),
        Fault::Expected(_) => {
            ApiError::invalid(format!("expected a JSON object, not {}", json::kind(body)))
        }
    })
}

/// For a member of a patch, with `#[serde(default, deserialize_with = "nullable")]`. It is `None`
/// if it is absent, and `Some(None)` if it is null.
pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

#[derive(Debug)]
enum Fault {
    /// The value has the wrong type. The text completes "must be".
    Expected(String),
    /// A type's own message about the value.
    Custom(String),
    /// A fault that already names its member.
    Named(ApiError),
}

impl Fault {
    fn in_member(self, name: &str, value: &Value) -> Self {
        let message = match self {
            Self::Named(_) => return self,
            Self::Expected(_) if value.is_null() => format!("`{name}` is required"),
            Self::Expected(expected) => format!("`{name}` must be {expected}"),
            Self::Custom(message) => message,
        };
        Self::Named(ApiError::invalid_field(name, message))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expected(text) | Self::Custom(text) => f.write_str(text),
            Self::Named(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Custom(message.to_string())
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::Expected(expected.to_string())
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Named(ApiError::invalid_field(name, format!("`{name}` is required")))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        let (name, hint) = (excerpt(name), did_you_mean(name, known.iter().copied()));
        let message = format!("`{name}` is not a field of this request{hint}");
        Self::Named(ApiError::invalid_field(&name, message))
    }
}

/// Deserialises like the value itself, but says in users' words what type was expected.
struct Member<'de>(&'de Value);

macro_rules! expecting {
    ($($($method:ident)+ => $expected:literal,)+) => {$($(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.0.$method(visitor).map_err(|_| Fault::Expected($expected.to_owned()))
        }
    )+)+};
}

impl<'de> Deserializer<'de> for Member<'de> {
    type Error = Fault;

    expecting! {
        deserialize_bool => "true or false",
        deserialize_u32 deserialize_u64 deserialize_i64 => "a whole number",
        deserialize_f64 => "a number",
        deserialize_str deserialize_string => "a string",
        // A list of anything else is read as a `Value`, so that its use case can name the item.
        deserialize_seq => "an array of strings",
        deserialize_map => "an object",
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.0.deserialize_any(visitor).map_err(de::Error::custom)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.0.deserialize_newtype_struct(name, visitor).map_err(de::Error::custom)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let text = self.0.is_string().then_some(self.0);
        let variant = text.and_then(|text| text.deserialize_enum(name, variants, visitor).ok());
        variant.ok_or_else(|| Fault::Expected(format!("`{}`", variants.join("` or `"))))
    }

    /// Unknown members come first and then the known ones as declared, so the fault that is
    /// reported does not depend on the order in the body.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let Value::Object(object) = self.0 else {
            return Err(Fault::Expected("an object".to_owned()));
        };
        let all = object.iter().map(|(name, value)| (name.as_str(), value));
        let unknown = all.filter(|(name, _)| !known.contains(name));
        let declared = known.iter().filter_map(|name| Some((*name, object.get(name)?)));
        visitor.visit_map(Members { rest: unknown.chain(declared), current: None })
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i128 u8 u16 u128 f32 char bytes byte_buf unit unit_struct tuple tuple_struct
        identifier
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }
}

struct Members<'de, I> {
    rest: I,
    current: Option<(&'de str, &'de Value)>,
}

impl<'de, I: Iterator<Item = (&'de str, &'de Value)>> de::MapAccess<'de> for Members<'de, I> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Fault> {
        self.current = self.rest.next();
        self.current
            .map(|(name, _)| seed.deserialize(BorrowedStrDeserializer::new(name)))
            .transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let (name, value) =
            self.current.ok_or_else(|| Fault::Custom("a value has no key".into()))?;
        seed.deserialize(Member(value)).map_err(|fault| fault.in_member(name, value))
    }
}

#[cfg(test)]
mod tests {
    use throughline_json::{Object, parse};

    use super::*;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Body {
        name: String,
        count: Option<u64>,
        inputs: Option<Object>,
        #[serde(default, deserialize_with = "nullable")]
        tags: Option<Option<Vec<String>>>,
    }

    fn read(text: &str) -> Result<Body, ApiError> {
        from_body(&parse(text.as_bytes()).unwrap())
    }

    #[test]
    fn a_fault_names_its_member_and_what_was_expected() {
        for (text, message) in [
            ("[]", "expected a JSON object, not an array"),
            ("{}", "`name` is required"),
            (r#"{"name": null}"#, "`name` is required"),
            (r#"{"count": -1, "name": 1}"#, "`name` must be a string"),
            (r#"{"name": "", "count": 1.5}"#, "`count` must be a whole number"),
            (r#"{"name": "", "inputs": []}"#, "`inputs` must be an object"),
            (r#"{"name": "", "tags": [1]}"#, "`tags` must be an array of strings"),
            (
                r#"{"name": 1, "tag": null}"#,
                "`tag` is not a field of this request; did you mean `tags`?",
            ),
        ] {
            assert_eq!(read(text).unwrap_err().message, message, "{text}");
        }
    }

    #[test]
    fn null_is_absent_unless_it_clears_and_users_numbers_stay_whole() {
        let inputs = r#"{"n":123456789012345678901234567890.10}"#;
        let body =
            read(&format!(r#"{{"name":"a","count":null,"tags":null,"inputs":{inputs}}}"#)).unwrap();
        assert_eq!((body.name.as_str(), body.count, body.tags), ("a", None, Some(None)));
        assert_eq!(json::to_text(&body.inputs), inputs);
        assert_eq!(read(r#"{"name": ""}"#).unwrap().tags, None);
    }
}
