//! Filters on a value of any type: to and from JSON text, and `reveal`.

use std::fmt;

use throughline_json::{self as json, Error, Value};

use super::Call;

use crate::{Budget, ExprError, Result, value};

pub(super) fn tojson(call: &Call, budget: &mut Budget) -> Result<Value> {
    let indented = value::is_true(call.argument(0), budget)?;
    let compact = value::json_text(call.subject, budget)?;
    if !indented {
        return Ok(compact.into());
    }
    let mut writer = MeteredWriter { written: Ok(String::new()), budget };
    let _ = json::write_indented(&mut writer, &compact);
    writer.written.map(Value::from)
}

/// Charges for each write, since indentation can make JSON many times the value's size.
struct MeteredWriter<'a> {
    written: Result<String>,
    budget: &'a mut Budget,
}

impl fmt::Write for MeteredWriter<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if let Err(refusal) = self.budget.spend_bytes(text.len()) {
            self.written = Err(refusal);
        }
        self.written.as_mut().map(|written| written.push_str(text)).map_err(|_| fmt::Error)
    }
}

pub(super) fn fromjson(call: &Call, _: &mut Budget) -> Result<Value> {
    json::parse(value::string(call.subject)?).map_err(|error| match error {
        Error::Syntax { line, column, .. } => {
            ExprError::new(format!("cannot read the text as JSON at line {line}, column {column}"))
        }
        other => ExprError::new(format!("cannot read the text as JSON: {other}")),
    })
}

/// Returns the value unchanged, and records that the step's events may show it unmasked.
pub(super) fn reveal(call: &Call, budget: &mut Budget) -> Result<Value> {
    budget.spend_bytes(call.subject.size())?;
    budget.revealed.push(call.subject.clone());
    Ok(call.subject.clone())
}
