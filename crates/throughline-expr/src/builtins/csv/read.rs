//! `from_csv`. The rows are written as JSON text, which takes a fraction of the memory of values.

use std::collections::BTreeMap;
use std::fmt::Write;

use throughline_json::{self as json, Value};

use super::records::Records;
use super::{delimiter, names};
use crate::builtins::{Call, text};
use crate::{Budget, ExprError, Result, value};

const MAX_TITLE_LINES: usize = 10;
const SKIP_A_TITLE: &str = "if a title comes before the header, pass over its lines with `skip`";

pub(in crate::builtins) fn from_csv(call: &Call, budget: &mut Budget) -> Result<Value> {
    let file = value::string(call.subject).map_err(|error| {
        let advice = "an `http` step gives a file as text with `response: text`";
        error.advise(call.subject.get("file").map(|_| advice))
    })?;
    let skip = call.optional(2, text::count)?;
    let mut records = Records::new(file, call.optional(0, delimiter)?, skip.unwrap_or(0), budget)?;
    let mut columns = match call.argument(1) {
        Value::Null | Value::Bool(true) if records.advance(budget)? => {
            Columns::of_header(&records, budget)?
        }
        Value::Null | Value::Bool(_) => Columns::default(),
        given @ Value::Array(_) => {
            let names = names(given)?;
            Columns { width: Some(names.len()), keys: Some(keys(names, budget)?) }
        }
        other => return Err(value::expected("true, false or names for `header`", other)),
    };
    let mut out = String::from("[");
    let mut rows = 0;
    while records.advance(budget)? {
        let may_be_header = rows < MAX_TITLE_LINES && Some(records.cells.len()) >= columns.width;
        columns
            .check(&records)
            .map_err(|error| error.advise(may_be_header.then_some(SKIP_A_TITLE)))?;
        out.extend((rows > 0).then_some(','));
        rows += 1;
        columns.write(&records, &mut out, budget)?;
    }
    out.push(']');
    json::parse(out).map_err(|error| ExprError::new(format!("the rows are too many: {error}")))
}

#[derive(Default)]
struct Columns {
    /// How many cells a row has, once that is known.
    width: Option<usize>,
    /// The start of each member as JSON, if the rows become objects.
    keys: Option<Vec<String>>,
}

impl Columns {
    /// Leaves out the columns without a name that a spreadsheet adds at the right.
    fn of_header(header: &Records, budget: &mut Budget) -> Result<Self> {
        budget.spend_values(header.cells.len())?;
        let mut names = Vec::from_iter(header.cells.iter().map(str::trim));
        while names.pop_if(|name| name.is_empty()).is_some() {}
        let keys = keys(names, budget)
            .map_err(|error| header.error(&format!("is the header, and {error}")))?;
        Ok(Self { width: Some(header.cells.len()), keys: Some(keys) })
    }

    fn check(&mut self, row: &Records) -> Result<()> {
        let (found, width) = (row.cells.len(), *self.width.get_or_insert(row.cells.len()));
        if found != width {
            let cells = if found == 1 { "cell" } else { "cells" };
            return Err(row.error(&format!("has {found} {cells} instead of {width}")));
        }
        let named = self.keys.as_ref().map_or(width, Vec::len);
        match row.cells.iter().enumerate().skip(named).find(|(_, cell)| !cell.is_empty()) {
            Some((index, _)) => {
                Err(row.error(&format!("has a value in column {}, which has no name", index + 1)))
            }
            None => Ok(()),
        }
    }

    fn write(&self, row: &Records, out: &mut String, budget: &mut Budget) -> Result<()> {
        let keys = self.keys.as_deref();
        out.push(if keys.is_some() { '{' } else { '[' });
        for (index, cell) in row.cells.iter().enumerate().take(keys.map_or(usize::MAX, <[_]>::len))
        {
            let key = keys.and_then(|keys| keys.get(index)).map_or("", String::as_str);
            let cell = Value::from(cell);
            budget.spend_bytes(key.len() + cell.size() + 1)?;
            let _ = write!(out, "{}{key}{cell}", if index > 0 { "," } else { "" });
        }
        out.push(if keys.is_some() { '}' } else { ']' });
        Ok(())
    }
}

fn keys(names: Vec<&str>, budget: &mut Budget) -> Result<Vec<String>> {
    budget.spend_values(names.len())?;
    let mut seen = BTreeMap::new();
    let key = |(number, name): (usize, &str)| {
        let name = Value::from(name);
        budget.spend_bytes(2 * name.size())?;
        let key = format!("{name}:");
        match seen.insert(key.clone(), number) {
            Some(earlier) => {
                Err(ExprError::new(format!("columns {earlier} and {number} have the same name")))
            }
            None => Ok(key),
        }
    };
    (1..).zip(names).map(key).collect()
}
