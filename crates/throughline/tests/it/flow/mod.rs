//! What steers a run beside its edges.

mod callbacks;
mod chains;
mod compensation;
mod gates;
mod refine;
mod unknown_outcomes;
