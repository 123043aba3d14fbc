//! Runs, from a workflow's text to its last event.

#![cfg(test)]

mod approvals;
mod at_most_once;
mod budgets;
mod callbacks;
mod calls;
mod channels;
mod compensation;
mod conditions;
mod control;
mod deferral;
mod forks;
mod gates;
mod invariants;
mod joint;
mod limits;
mod loops;
mod mutants;
mod notify;
mod properties;
mod published;
mod queue;
mod recall;
mod refine;
mod results;
mod scheduling;
mod sensitive;
mod timers;
mod trial;
mod unknown_outcomes;
mod votes;
mod waits;
