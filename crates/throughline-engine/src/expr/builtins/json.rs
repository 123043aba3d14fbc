//! To and from JSON text.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::Call;
use crate::expr::budget::VALUES_PER_OBJECT;
use crate::expr::value::{self, Layout};
use crate::expr::{Budget, ExprError, Result};

pub(super) fn tojson(call: &Call, budget: &mut Budget) -> Result<Value> {
    let indented = value::is_true(call.argument(0), budget)?;
    let layout = if indented { Layout::Indented } else { Layout::Compact };
    value::to_json(call.subject, layout, budget).map(Value::from)
}

pub(super) fn fromjson(call: &Call, budget: &mut Budget) -> Result<Value> {
    let text = value::string(call.subject)?;
    Survey(budget)
        .deserialize(&mut serde_json::Deserializer::from_str(text))
        .and_then(|()| throughline_protocol::json::parse(text.as_bytes()))
        .map_err(|error| {
            // The parser's own words for a fault in the data can quote that data.
            let (line, column) = (error.line(), error.column());
            budget.spend_values(1).err().unwrap_or_else(|| {
                ExprError::new(format!(
                    "cannot read the text as JSON at line {line}, column {column}"
                ))
            })
        })
}

/// A pass that builds nothing, and pays for each value before the real pass makes room for it.
struct Survey<'a>(&'a mut Budget);

impl<'de> DeserializeSeed<'de> for Survey<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.0.spend_values(1).map_err(de::Error::custom)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Survey<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Survey(self.0))?.is_some() {}
        Ok(())
    }

    /// Any number but a 64-bit integer also arrives here, as a map that holds its text.
    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.0.spend_values(VALUES_PER_OBJECT).map_err(de::Error::custom)?;
        while members.next_key_seed(Survey(self.0))?.is_some() {
            members.next_value_seed(Survey(self.0))?;
        }
        Ok(())
    }
}
