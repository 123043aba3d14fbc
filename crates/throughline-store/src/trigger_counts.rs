//! How often, and why, a trigger started no run. There is one row for each trigger and reason.

use throughline_protocol::Timestamp;

use crate::rows::{Columns, FromRow};
use crate::{EntityKey, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TriggerCount {
    pub trigger: String,
    pub reason: String,
    pub count: u64,
    pub last_at: Timestamp,
    /// That of the latest.
    pub message: String,
}

/// Adds to a workflow's counts, unless the workflow has been deleted.
#[derive(Clone, Debug)]
pub struct CountsWrite {
    /// A row that was last written under this id is left as it is, so that a write whose outcome is
    /// unknown can be repeated.
    pub id: i64,
    pub workflow: EntityKey,
    /// The names of all the workflow's triggers. The rows of any other are deleted.
    pub triggers: Vec<String>,
    pub counts: Vec<TriggerCount>,
}

impl CountsWrite {
    /// The names, each between commas, which no name holds.
    pub(crate) fn trigger_list(&self) -> String {
        format!(",{},", self.triggers.join(","))
    }
}

impl FromRow for TriggerCount {
    fn from_row(row: &mut Columns) -> Result<Self> {
        let (trigger, reason, count) = row.next()?;
        Ok(Self { trigger, reason, count, last_at: row.next()?, message: row.next()? })
    }
}
