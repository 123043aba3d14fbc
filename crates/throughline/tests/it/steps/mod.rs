//! Each type of step, and how steps are scheduled.

mod ai;
mod approval;
mod http;
mod loops;
mod scheduling;
mod script;
mod secrets;
mod waits;
