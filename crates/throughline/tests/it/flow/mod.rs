//! Control flow other than edges: approvals, callbacks, compensation and refine loops.

mod callbacks;
mod chains;
mod compensation;
mod gates;
pub mod published_events;
mod refine;
mod unknown_outcomes;
