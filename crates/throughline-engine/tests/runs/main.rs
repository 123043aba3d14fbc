//! Runs, from a workflow's text to its last event.

#![cfg(test)]

mod approvals;
mod calls;
mod conditions;
mod control;
mod invariants;
mod limits;
mod loops;
mod properties;
mod scheduling;
mod timers;
mod trial;
mod waits;
