//! `to_csv`.

use std::borrow::Cow;
use std::collections::HashSet;

use csv::{Terminator, Writer, WriterBuilder};
use throughline_json::{Value, excerpt, kind};

use super::{OPERATIONS_PER_FILE, delimiter, names};
use crate::builtins::Call;
use crate::{Budget, ExprError, Result, suggestion, value};

/// Longer names are not compared for their spelling, which takes quadratic time.
const MAX_HINT_BYTES: usize = 64;

pub(in crate::builtins) fn to_csv(call: &Call, budget: &mut Budget) -> Result<Value> {
    let (rows, chosen) = (value::list(call.subject)?, call.optional(0, names)?);
    budget.spend_operations(OPERATIONS_PER_FILE + chosen.as_ref().map_or(0, Vec::len))?;
    let mut builder = WriterBuilder::new();
    builder.delimiter(call.optional(1, delimiter)?.unwrap_or(b','));
    let mut file = File {
        writer: builder.terminator(Terminator::CRLF).from_writer(Vec::new()),
        escapes_formulas: call.optional(3, value::boolean)?.unwrap_or(true),
    };
    let has_objects = rows.first().is_some_and(Value::is_object);
    let columns = if has_objects { Some(columns(rows, chosen, budget)?) } else { chosen };
    if let Some(columns) = &columns
        && call.optional(2, value::boolean)?.unwrap_or(true)
    {
        file.row(columns.iter().map(|name| Cow::Owned((*name).into())), budget)?;
    }
    let mut width = columns.as_ref().map(Vec::len);
    for (number, row) in (1..).zip(rows) {
        let written = match (row, &columns) {
            (Value::Object(members), Some(columns)) if has_objects => {
                let cell = |name: &&str| members.get(name).unwrap_or(&Value::Null);
                budget.spend_bytes(columns.iter().map(|name| name.len()).sum::<usize>() / 8)?;
                file.row(columns.iter().map(cell).map(Cow::Borrowed), budget)
            }
            (Value::Array(cells), _) => match *width.get_or_insert(cells.len()) {
                width if width == cells.len() => file.row(cells.iter().map(Cow::Borrowed), budget),
                width => {
                    Err(ExprError::new(format!("its length is {} instead of {width}", cells.len())))
                }
            },
            _ => Err(not_a_row(row)),
        };
        written.map_err(|error| in_row(number, error))?;
    }
    let bytes = file.writer.into_inner().map_err(unwritable)?;
    String::from_utf8(bytes).map(Value::from).map_err(unwritable)
}

/// The `chosen` columns, or else every member of any row, in the order of their first use.
fn columns<'a>(
    rows: &'a [Value],
    chosen: Option<Vec<&'a str>>,
    budget: &mut Budget,
) -> Result<Vec<&'a str>> {
    let (mut seen, mut members) = (HashSet::new(), Vec::new());
    for (number, row) in (1..).zip(rows) {
        let row = row.as_object().ok_or_else(|| in_row(number, not_a_row(row)))?;
        budget.spend_operations(1 + row.len())?;
        for name in row.keys() {
            budget.spend_bytes(name.len() / 8)?;
            if seen.insert(name.as_str()) {
                budget.spend_values(1)?;
                members.push(name.as_str());
            }
        }
    }
    let Some(chosen) = chosen else { return Ok(members) };
    // A column may be empty throughout, unless it looks like a misspelling of what is left out.
    let wanted: HashSet<&str> = chosen.iter().copied().collect();
    members.retain(|name| !wanted.contains(name) && name.len() <= MAX_HINT_BYTES);
    for name in chosen.iter().filter(|name| !seen.contains(*name) && name.len() <= MAX_HINT_BYTES) {
        budget.spend_operations(members.len().saturating_mul(16 + name.len()))?;
        if let Some(advice) = suggestion(name, members.iter().copied()) {
            let problem = format!("no row has the member `{}`", excerpt(name));
            return Err(ExprError::new(problem).advise(Some(advice)));
        }
    }
    Ok(chosen)
}

struct File {
    writer: Writer<Vec<u8>>,
    escapes_formulas: bool,
}

impl File {
    fn row<'a>(
        &mut self,
        cells: impl Iterator<Item = Cow<'a, Value>>,
        budget: &mut Budget,
    ) -> Result<()> {
        for (number, cell) in (1..).zip(cells) {
            let text = match &*cell {
                Value::Null => Cow::Borrowed(""),
                Value::Array(_) | Value::Object(_) => {
                    return Err(ExprError::new(format!("column {number} holds {}", kind(&cell)))
                        .advise(Some("leave it out with `columns`, or make it text first")));
                }
                other => value::text(other, budget)?,
            };
            // The delimiter, the quotes around the cell, and those that are doubled inside it.
            budget.spend_bytes(4 + text.matches('"').count())?;
            budget.spend_operations(1)?;
            let is_escaped = self.escapes_formulas && cell.is_string() && is_formula(&text);
            let text = if is_escaped { format!("'{text}").into() } else { text };
            self.writer.write_field(text.as_bytes()).map_err(unwritable)?;
        }
        budget.spend_operations(1)?;
        self.writer.write_record(None::<&[u8]>).map_err(unwritable)
    }
}

/// Whether a spreadsheet could run the text. A negative number, such as `-1.234,50`, is harmless.
fn is_formula(text: &str) -> bool {
    let is_negative_number = text.strip_prefix('-').is_some_and(|digits| {
        digits.starts_with(|first: char| first.is_ascii_digit())
            && digits.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b','))
    });
    let has_operator = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    text.starts_with(['\t', '\r']) || has_operator && !is_negative_number
}

fn not_a_row(row: &Value) -> ExprError {
    ExprError::new(format!("it is {}", kind(row)))
        .advise(Some("the rows must be all objects or all arrays"))
}

fn in_row(number: usize, error: ExprError) -> ExprError {
    ExprError { message: format!("row {number}: {error}"), ..error }
}

fn unwritable<E>(_: E) -> ExprError {
    ExprError::new("cannot write the text as CSV")
}
