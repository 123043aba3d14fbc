//! What needs minutes, or a reader held at an exact point, on a paused clock. The socket is a real
//! one over a pipe in memory.

mod access;
mod flow;
mod rig;
