//! Control flow other than edges: approvals, callbacks, compensation and refine loops.

mod callbacks;
mod chains;
mod compensation;
mod gates;
mod refine;
mod unknown_outcomes;
