//! The production runtime, feed and webhook lanes on one thread and a paused clock, with a store and
//! a network that a seed controls. See docs/internals/simulation.md.

#![cfg(test)]

// What stands in for the world.
mod chronicle;
mod dice;
mod disk;
mod endpoints;
mod host;
mod leases;
mod life;
mod link;
mod network;

// The tests: single behaviours, and then whole histories.
mod examples;
mod fixtures;
mod lanes;
mod triggers;

mod seeded;
