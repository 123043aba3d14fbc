//! The routes under `/api/`, and the rules that hold for every route.

mod access;
mod approvals;
mod bad_input;
mod idempotency;
mod references;
mod secrets;
mod workflows;
