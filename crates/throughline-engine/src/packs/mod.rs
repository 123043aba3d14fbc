pub mod chain;
pub mod flow;
pub mod trigger_nodes;
pub mod waits;
