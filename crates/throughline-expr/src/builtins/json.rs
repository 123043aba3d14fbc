//! Filters on a value of any type: to and from JSON text, and `reveal`.

use throughline_json::{self as json, Error, Value};

use super::Call;
use crate::value::{self, Layout};
use crate::{Budget, ExprError, Result};

pub(super) fn tojson(call: &Call, budget: &mut Budget) -> Result<Value> {
    let indented = value::is_true(call.argument(0), budget)?;
    let layout = if indented { Layout::Indented } else { Layout::Compact };
    value::to_json(call.subject, layout, budget).map(Value::from)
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
