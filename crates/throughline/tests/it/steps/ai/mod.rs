//! The `ai` step, against a scripted model server.

mod budgets;
mod faults;
pub mod providers;
mod requests;
mod streaming;
mod trees;

use crate::support::*;

/// A workflow whose one step, `ask`, asks the mock and has these further keys.
fn asking(mock: &Mock, keys: &str) -> String {
    let step = format!("type: ai, base_url: '{}/v1', model: small, prompt: Hi", mock.url);
    format!("steps: {{ask: {{{step}, retry: {{delay: 1ms}}, {keys}}}}}")
}

fn ask(host: &Host, mock: &Mock, keys: &str) -> Run {
    host.launch(&asking(mock, keys), json!({}))
}

/// Waits for the end, and gives the payloads of the events of this type.
fn payloads(run: &Run, event_type: &str) -> Vec<Value> {
    let events = run.ended().into_iter().filter(|event| event["type"] == event_type);
    events.map(|mut event| event["payload"].take()).collect()
}
