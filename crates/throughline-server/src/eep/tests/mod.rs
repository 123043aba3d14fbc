//! What needs minutes, or a reader held at an exact point, on a paused clock. Each connection is a
//! real one over a pipe in memory.

pub mod rig;
mod stream;
mod websocket_access;
mod websocket_flow;
