//! The routes under `/api/`, and the rules that hold for every route.

mod access;
mod approvals;
mod bad_input;
mod guessing;
mod idempotency;
mod references;
mod roles;
mod secrets;
mod workflows;
