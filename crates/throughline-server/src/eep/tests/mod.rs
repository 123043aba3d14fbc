//! Tests of streams and WebSockets that need minutes to pass, or a reader stopped at an exact point.
//! They run on a paused clock, with real HTTP connections over in-memory pipes.

pub mod host;
mod stream;
mod websocket_access;
mod websocket_flow;
