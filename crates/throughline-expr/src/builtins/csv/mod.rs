//! CSV text, to and from arrays of rows. A message gives a line or a column's number, never a cell.

mod read;
mod records;
mod write;

use throughline_json::Value;

pub(super) use self::read::from_csv;
pub(super) use self::write::to_csv;
use crate::{ExprError, Result, value};

/// What making a reader or a writer costs.
const OPERATIONS_PER_FILE: usize = 200;

pub(super) fn delimiter(value: &Value) -> Result<u8> {
    match value::string(value)?.as_bytes() {
        [byte] if is_delimiter(*byte) => Ok(*byte),
        _ => Err(ExprError::new("the delimiter is not one character such as ',', ';' or '\\t'")),
    }
}

fn is_delimiter(byte: u8) -> bool {
    byte != b'"' && (byte.is_ascii_punctuation() || matches!(byte, b'\t' | b' '))
}

fn names(value: &Value) -> Result<Vec<&str>> {
    value::list(value)?.iter().map(value::string).collect()
}
