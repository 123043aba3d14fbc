//! The runtime and the webhook lanes on one thread and a paused clock, with a store and a network
//! that a seed controls.

#![cfg(test)]

mod clients;
mod dice;
mod disk;
mod examples;
mod families;
mod fixtures;
mod host;
mod lanes;
mod network;
mod seeded;
mod triggers;
