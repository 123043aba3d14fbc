//! The bound on an evaluation's time and memory. Work is paid for before it is done, except where
//! it can exceed what was already paid by only a small factor.

use std::borrow::Cow;

use serde_json::Value;
use throughline_protocol::json::Object;

use super::{ExprError, Result};

const MAX_OPERATIONS: usize = 1 << 22;

/// A value takes about 100 bytes of memory however short it is, so this bounds what a step holds.
/// Ordinary JSON of 4 MiB, the largest output, comes to less.
const MAX_VALUES: usize = 1 << 20;

/// An object's own tables take as much room as this many values.
pub(super) const VALUES_PER_OBJECT: usize = 2;

/// Sixteen times the largest output.
const MAX_BYTES: usize = 64 << 20;

/// The work that all the expressions of one step may do together.
#[derive(Debug)]
pub struct Budget {
    /// One for each node evaluated, and for each value visited, built or copied.
    operations_left: usize,
    /// The values and keys that may still be built or copied.
    values_left: usize,
    /// The text that may still be searched, built or copied.
    bytes_left: usize,
}

impl Budget {
    pub fn for_step() -> Self {
        Self { operations_left: MAX_OPERATIONS, values_left: MAX_VALUES, bytes_left: MAX_BYTES }
    }

    /// For work that is linear in data which the caller has already bounded.
    pub(super) fn unlimited() -> Self {
        Self { operations_left: usize::MAX, values_left: usize::MAX, bytes_left: usize::MAX }
    }

    /// How much has been used, in thousandths of the whole.
    pub fn spent_permille(&self) -> u32 {
        let share =
            |left: usize, whole: usize| whole.saturating_sub(left) as u64 * 1000 / whole as u64;
        share(self.operations_left, MAX_OPERATIONS)
            .max(share(self.values_left, MAX_VALUES))
            .max(share(self.bytes_left, MAX_BYTES)) as u32
    }

    pub(crate) fn spend_operations(&mut self, count: usize) -> Result<()> {
        self.operations_left = self.operations_left.checked_sub(count).ok_or_else(|| {
            ExprError::new(format!(
                "the step's expressions exceed their budget of {MAX_OPERATIONS} operations"
            ))
        })?;
        Ok(())
    }

    /// Pays for making `count` values. A refusal leaves none, so every later request fails too.
    pub(super) fn spend_values(&mut self, count: usize) -> Result<()> {
        self.spend_operations(count)?;
        let left = std::mem::take(&mut self.values_left);
        self.values_left = left.checked_sub(count).ok_or_else(|| {
            ExprError::new(format!(
                "the step's expressions exceed their budget of {MAX_VALUES} values built or copied"
            ))
        })?;
        Ok(())
    }

    pub(crate) fn spend_bytes(&mut self, count: usize) -> Result<()> {
        self.bytes_left = self.bytes_left.checked_sub(count).ok_or_else(|| {
            let mebibytes = MAX_BYTES >> 20;
            ExprError::new(format!(
                "the step's expressions exceed their budget of {mebibytes} MiB of text"
            ))
        })?;
        Ok(())
    }

    /// Pays for a look at `value`, but not at the values inside it.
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

    pub(super) fn spend_on_copy(&mut self, value: &Value) -> Result<()> {
        self.spend_values(1)?;
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.spend_on_copy(item)),
            Value::Object(members) => self.spend_on_members(members),
            scalar => self.spend_on_text(scalar),
        }
    }

    pub(crate) fn spend_on_members(&mut self, members: &Object) -> Result<()> {
        self.spend_values(VALUES_PER_OBJECT + members.len())?;
        members.iter().try_for_each(|(key, member)| {
            self.spend_bytes(key.len())?;
            self.spend_on_copy(member)
        })
    }

    pub(crate) fn copy(&mut self, value: &Value) -> Result<Value> {
        self.spend_on_copy(value)?;
        Ok(value.clone())
    }

    /// Copies a borrowed value. An owned one was paid for when it was built.
    pub(super) fn own(&mut self, value: Cow<'_, Value>) -> Result<Value> {
        match value {
            Cow::Borrowed(value) => self.copy(value),
            Cow::Owned(value) => Ok(value),
        }
    }
}
