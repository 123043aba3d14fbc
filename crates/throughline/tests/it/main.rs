//! End-to-end tests of the `throughline` binary.
#![cfg(test)]

mod access;
mod bad_input;
mod check;
mod cluster;
mod commands;
mod console;
mod crashes;
mod discovery;
mod embedding;
mod entities;
mod events;
mod examples;
mod fixtures;
mod floor;
mod flow;
mod forks;
mod gates;
mod history;
mod idempotency;
mod jobs;
mod limits;
mod openapi;
mod operations;
mod outcomes;
mod parsers;
mod pulse;
mod references;
mod runs;
mod samples;
mod steps;
mod stored_secrets;
mod streams;
mod support;
mod tokens;
mod triggers;
mod users_json;
mod workflows;

/// Workflows that many topics need.
mod sources {
    pub const NOOP: &str = "steps: {only: {type: noop}}";

    pub const GATE: &str = "steps: {gate: {type: approval, title: Go on?}}";

    /// Is `running` for longer than any test.
    pub const ASLEEP: &str = "steps: {nap: {type: sleep, for: 1h}}";

    /// Takes the input `url`.
    pub const CALL: &str = "
inputs: {url: {type: string, required: true}}
steps: {call: {type: http, url: '{{ inputs.url }}', retry: {attempts: 3, delay: 1ms}}}";

    pub const REFUND: &str = include_str!("../../../../examples/refund/refund.yaml");
}
