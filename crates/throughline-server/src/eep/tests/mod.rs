//! What needs minutes, or a reader held at an exact point, on a paused clock. Each connection is a
//! real one over a pipe in memory.

mod pulse_access;
mod pulse_flow;
pub mod rig;
mod stream;
