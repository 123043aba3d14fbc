//! The production runtime, feed and webhook delivery on one thread and a paused clock, with a store
//! and a network that a seed controls. See docs/internals/simulation.md.

#![cfg(test)]

// The simulated database, network and nodes.
mod database;
mod endpoints;
mod faulty_store;
mod host;
mod leases;
mod network;
mod process;
mod recorder;
mod rng;

// The tests: single behaviours, and then whole histories.
mod fixtures;
mod published_events;
mod runs;
mod triggers;
mod webhooks;

mod seeded;
