//! What steers a run beside its edges.

mod callbacks;
mod compensation;
mod refine;
