pub mod callbacks;
pub mod expressions;
pub mod graph;
pub mod pattern;
pub mod reads;
pub mod schema;
pub mod secrets;
pub mod vars;
