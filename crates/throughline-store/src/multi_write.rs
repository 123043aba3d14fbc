//! A change that goes beyond one run's own log: a step's event, a child run, or a fork.

use throughline_protocol::RunId;

use crate::{Inheritance, NewEvent, RunWrite};

/// Every precondition of every part must hold, or nothing is written.
#[derive(Clone, Debug, Default)]
pub struct MultiWrite {
    /// They take consecutive positions, which end [just before](crate::Entry::preceding_position)
    /// the entry of the first run. None has a key.
    pub events: Vec<NewEvent>,
    /// No two are the same run, add to one account or are new in one scope.
    pub runs: Vec<RunWrite>,
    /// By the key of a run that this change creates.
    pub inheritances: Vec<(i64, Inheritance)>,
    /// The run that a fork copies, if it is not among `runs`. It must exist, and if it has ended
    /// its version rises. So an erasure, which names a version, can miss no copy.
    pub source: Option<RunId>,
}
