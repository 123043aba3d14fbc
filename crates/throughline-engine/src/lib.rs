//! Workflow definitions, and the decisions that move a run.
//!
//! The engine is pure: it does no I/O, reads no clock and draws no randomness.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod config;
pub mod definition;
pub mod duration;
pub mod flow;
pub mod limits;
pub mod mask;
mod packs;
pub mod param;
pub mod plan;
pub mod run;
pub mod steps;
mod syntax;
pub mod trigger;
