//! One line on standard error for each event that a person would want to know of.

use throughline_json::Value;
use throughline_protocol::EventType;
use throughline_store::Record;

use crate::cli::terminal::{printable, say_on_stderr};

pub fn show(event: Record) {
    let payload: Value = throughline_json::from_str(event.payload).unwrap_or_default();
    if let Some(line) = describe(event.kind, event.subject, &payload) {
        say_on_stderr(printable(&line));
    }
}

/// `step` is empty for an event of the run as a whole.
pub fn describe(kind: &str, step: &str, payload: &Value) -> Option<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let describe = match EventType::parse(kind) {
        Some(EventType::NodeStarted) => "started".to_owned(),
        Some(EventType::NodeCompleted | EventType::RunCompleted) => {
            format!("completed in {} ms", payload["durationMs"])
        }
        Some(EventType::NodeFailed | EventType::RunFailed) => {
            format!("failed: {}", text(&payload["error"]["message"]))
        }
        Some(EventType::NodeRetried) => {
            format!(
                "will be tried again in {} ms: {}",
                payload["delayMs"],
                text(&payload["lastError"]["message"])
            )
        }
        Some(EventType::NodeSkipped) => "skipped".to_owned(),
        Some(EventType::NodeCancelled) => "cancelled".to_owned(),
        Some(EventType::RunCancelled) => format!("cancelled: {}", text(&payload["reason"])),
        _ => return None,
    };
    let subject = if step.is_empty() { "The run".to_owned() } else { format!("  {step}") };
    Some(format!("{subject} {describe}"))
}
