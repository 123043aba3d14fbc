//! Each type of step, and how steps are scheduled.

pub mod ai;
mod approval;
mod http;
mod loops;
mod scheduling;
mod script;
mod script_values;
mod typed_values;
mod urls;
mod waits;
