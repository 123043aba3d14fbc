//! Each type of step, and how steps are scheduled.

mod approval;
mod http;
mod loops;
mod scheduling;
mod waits;
