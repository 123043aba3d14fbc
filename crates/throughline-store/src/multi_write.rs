//! An atomic write to more than one run's own log: a step's event, a child run, or a fork.

use throughline_protocol::RunId;

use crate::{Inheritance, NewEvent, RunWrite};

/// Every precondition of every part must hold, or nothing is written.
#[derive(Clone, Debug, Default)]
pub struct MultiWrite {
    /// The events take consecutive positions, which end [just
    /// before](crate::Entry::preceding_position) the entry of the first run. None has an
    /// idempotency key.
    pub events: Vec<NewEvent>,
    /// No two of these may be the same run, charge the same account, or be new in the same scope.
    pub runs: Vec<RunWrite>,
    /// Each with the key of a run that this write creates.
    pub inheritances: Vec<(i64, Inheritance)>,
    /// The run that a fork copies, if it is not among `runs`. It must exist, and its version rises
    /// if it has ended. So an erasure that did not see the fork is stale.
    pub source: Option<RunId>,
}

impl MultiWrite {
    pub fn inherited_bytes(&self) -> usize {
        self.inheritances.iter().map(|(_, inheritance)| inheritance.bytes()).sum()
    }
}
