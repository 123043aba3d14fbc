//! Keeps secrets out of the log. A run's state holds true values, and its records masked ones.
//!
//! `values` finds what must be masked, and `redact` makes each record's public form. `sealing`
//! encrypts the difference beside the record, so that a fold gets the true values back.

pub(super) mod redact;
pub(super) mod sealing;
pub(super) mod values;
