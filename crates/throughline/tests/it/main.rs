//! End-to-end tests of the `throughline` binary. They need Linux.
//!
//! `THROUGHLINE_TEST_DB=postgres` runs them on PostgreSQL. `scripts/test` does so for every test
//! that it does not list as independent of the database.
#![cfg(test)]

mod api;
mod calls;
mod check;
mod cluster;
mod commands;
mod console;
mod crashes;
mod customers;
mod embedding;
mod events;
mod examples;
mod flow;
mod forks;
mod gates;
mod limits;
mod memory;
mod openapi;
mod openwop;
mod operations;
mod outcomes;
mod parsers;
mod pulse;
mod secrets;
mod steps;
mod support;
mod triggers;
mod users_json;

/// Workflows that many topics need.
mod sources {
    pub const NOOP: &str = "steps: {only: {type: noop}}";

    pub const GATE: &str = "steps: {gate: {type: approval, title: Go on?}}";

    /// A run of this stays `running` for longer than any test.
    pub const ASLEEP: &str = "steps: {nap: {type: sleep, for: 1h}}";

    /// Takes the input `url`.
    pub const CALL: &str = "
inputs: {url: {type: string, required: true}}
steps: {call: {type: http, url: '{{ inputs.url }}', retry: {attempts: 3, delay: 1ms}}}";

    pub const REFUND: &str = include_str!("../../../../examples/refund/refund.yaml");
}
