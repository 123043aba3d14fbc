//! The config of each type of step that has much to check.

pub mod ai;
pub mod approval;
pub mod http;
pub mod interrupt;
pub mod joint;
pub mod script;
