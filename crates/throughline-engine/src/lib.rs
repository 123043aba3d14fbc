//! Workflow definitions, expressions, and the decisions that move a run.
//!
//! The engine is pure: it does no I/O, reads no clock and draws no randomness.
