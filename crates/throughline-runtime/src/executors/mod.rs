//! What carries out a step's effect. Each takes a plain request, and knows nothing of the engine.

pub mod mask;
pub mod model;
pub mod script;
