//! Meters an evaluation, which bounds its time and memory. Work is charged before it is done,
//! unless it is within a small factor of what has been charged already.

use std::borrow::Cow;
use std::collections::BTreeMap;

use throughline_json::{self as json, Object, Value};

use super::pattern::Matcher;
use super::{ExprError, ExprErrorKind, Result};

const MAX_OPERATIONS: usize = 1 << 22;

/// A built value takes up to about 100 bytes, so this bounds a step's memory. A shared value counts
/// as one, whatever is inside it.
const MAX_VALUES: usize = 1 << 20;

/// An object's own tables take as much room as this many values.
pub(super) const VALUES_PER_OBJECT: usize = 2;

/// The text that a step may search, build or copy: four times the largest output.
const MAX_BYTES: usize = 64 << 20;

/// The memory that indexing arrays and objects may take. The index of any one output is smaller.
const MAX_INDEX_BYTES: usize = 256 << 20;
/// Text that is only scanned counts for this much less than text that is built.
const SCAN_DISCOUNT: usize = 8;

/// The work that all the expressions of one step may do together.
#[derive(Debug)]
pub struct Budget {
    /// One for each node evaluated, and for each value visited, built or copied.
    operations_left: usize,
    /// The values and keys that may still be built or copied.
    values_left: usize,
    /// The text that may still be searched, built or copied.
    bytes_left: usize,
    indexed_before: usize,
    /// The patterns that have been paid for, by their text.
    pub(super) matchers: BTreeMap<String, Box<Matcher>>,
    /// The values that have passed the filter `reveal`.
    pub revealed: Vec<Value>,
}

impl Budget {
    pub fn for_step() -> Self {
        Self {
            operations_left: MAX_OPERATIONS,
            values_left: MAX_VALUES,
            bytes_left: MAX_BYTES,
            indexed_before: json::bytes_indexed(),
            matchers: BTreeMap::new(),
            revealed: Vec::new(),
        }
    }

    /// For work that is linear in data which the caller has already bounded.
    pub(super) fn unlimited() -> Self {
        Self {
            operations_left: usize::MAX,
            values_left: usize::MAX,
            bytes_left: usize::MAX,
            ..Self::for_step()
        }
    }

    /// How much has been used, in thousandths of the whole.
    pub fn spent_permille(&self) -> u32 {
        let share =
            |left: usize, whole: usize| whole.saturating_sub(left) as u64 * 1000 / whole as u64;
        share(self.operations_left, MAX_OPERATIONS)
            .max(share(self.values_left, MAX_VALUES))
            .max(share(self.bytes_left, MAX_BYTES)) as u32
    }

    pub fn spend_operations(&mut self, count: usize) -> Result<()> {
        if json::bytes_indexed().wrapping_sub(self.indexed_before) > MAX_INDEX_BYTES {
            let mebibytes = MAX_INDEX_BYTES >> 20;
            return Err(ExprError::new(format!(
                "the step's expressions look into more values than fit in {mebibytes} MiB"
            )));
        }
        let left = self.operations_left.checked_sub(count);
        self.operations_left = left.ok_or_else(|| exceeded(MAX_OPERATIONS, "operations"))?;
        Ok(())
    }

    /// Charges for building `count` values. After one refusal, every later charge fails too.
    pub(super) fn spend_values(&mut self, count: usize) -> Result<()> {
        self.spend_operations(count)?;
        let left = std::mem::take(&mut self.values_left).checked_sub(count);
        self.values_left = left.ok_or_else(|| exceeded(MAX_VALUES, "values built or copied"))?;
        Ok(())
    }

    pub fn spend_bytes(&mut self, count: usize) -> Result<()> {
        let left = self.bytes_left.checked_sub(count);
        self.bytes_left = left.ok_or_else(|| exceeded(MAX_BYTES >> 20, "MiB of text"))?;
        Ok(())
    }

    /// Charges for reading `value`, but not the values inside it.
    pub(super) fn spend_on_reading(&mut self, value: &Value) -> Result<()> {
        self.spend_operations(1)?;
        self.spend_on_text(value)
    }

    fn spend_on_text(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::String(text) => self.spend_bytes(text.len()),
            Value::Number(number) => self.spend_bytes(number.as_str().len()),
            _ => Ok(()),
        }
    }

    /// Charges for a new object with these members.
    pub fn spend_on_members(&mut self, members: &Object) -> Result<()> {
        self.spend_values(VALUES_PER_OBJECT + members.len())?;
        members.iter().try_for_each(|(key, member)| {
            self.spend_bytes(key.len())?;
            self.spend_on_sharing(member)
        })
    }

    /// Charges for putting `value` into an array or an object, which scans a string once to learn
    /// its size.
    fn spend_on_sharing(&mut self, value: &Value) -> Result<()> {
        self.spend_values(1)?;
        self.spend_bytes(value.as_str().map_or(0, str::len) / SCAN_DISCOUNT)
    }

    /// Charges for a shallow copy, and makes it.
    pub fn copy(&mut self, value: &Value) -> Result<Value> {
        self.spend_on_sharing(value).map(|()| value.clone())
    }

    /// Copies a final result, and charges for its full text, since the caller may write it out.
    /// Sharing can make that text far longer than the work that built it.
    pub(super) fn copy_out(&mut self, value: &Value) -> Result<Value> {
        self.spend_values(1)?;
        self.spend_bytes(value.size()).map(|()| value.clone())
    }

    /// Copies a borrowed value. An owned one was paid for when it was built.
    pub(super) fn own(&mut self, value: Cow<'_, Value>) -> Result<Value> {
        match value {
            Cow::Borrowed(value) => self.copy(value),
            Cow::Owned(value) => Ok(value),
        }
    }
}

fn exceeded(limit: usize, unit: &str) -> ExprError {
    let message = format!("the step's expressions exceed their budget of {limit} {unit}");
    ExprError { kind: ExprErrorKind::OverBudget, ..ExprError::new(message) }
}
