//! Runs, from a workflow's text to its last event.

#![cfg(test)]

mod approvals;
mod at_most_once;
mod atomic_calls;
mod budgets;
mod callbacks;
mod calls;
mod channels;
mod child_run_cancellation;
mod clock;
mod compensation;
mod conditions;
mod control;
mod deferral;
mod forks;
mod gates;
mod harness;
mod invariants;
mod limits;
mod loops;
mod mutants;
mod notify;
mod packs;
mod properties;
mod published_events;
mod queue;
mod races;
mod refine;
mod results;
mod scheduling;
mod sensitive;
mod timers;
mod unknown_outcomes;
mod votes;
mod waits;
