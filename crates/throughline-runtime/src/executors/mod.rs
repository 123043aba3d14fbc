//! What carries out a step's effect. Each takes a plain request, and knows nothing of runs.

pub(crate) mod model;
pub mod script;
