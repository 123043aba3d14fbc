//! One line on standard error for each event that a person would want to know of.

use serde_json::Value;
use throughline_protocol::EventType;
use throughline_store::Line;

use crate::cli::terminal::{printable, say_on_stderr};

pub fn show(event: Line) {
    let payload: Value = serde_json::from_str(event.payload).unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let news = match EventType::parse(event.kind) {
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
        _ => return,
    };
    let subject = if event.subject.is_empty() {
        "The run".to_owned()
    } else {
        format!("  {}", event.subject)
    };
    say_on_stderr(printable(&format!("{subject} {news}")));
}
