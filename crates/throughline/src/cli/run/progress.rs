//! The line of progress for each event that a person would want to see.

use throughline_engine::run::{
    NodeCompleted, NodeFailed, NodeRetried, RunCancelled, RunCompleted, RunFailed,
};
use throughline_json::{Value, from_value};
use throughline_protocol::EventType;

/// `step` is empty for an event of the run as a whole.
pub fn describe(kind: EventType, step: &str, payload: &Value) -> Option<String> {
    let completed = |millis: u64| format!("completed in {millis} ms");
    let failed = |message: String| format!("failed: {message}");
    let what = match kind {
        EventType::NodeStarted => "started".to_owned(),
        EventType::NodeCompleted => {
            completed(from_value::<NodeCompleted>(payload).ok()?.duration_ms)
        }
        EventType::RunCompleted => completed(from_value::<RunCompleted>(payload).ok()?.duration_ms),
        EventType::NodeFailed => failed(from_value::<NodeFailed>(payload).ok()?.error.message),
        EventType::RunFailed => failed(from_value::<RunFailed>(payload).ok()?.error.message),
        EventType::NodeRetried => {
            let NodeRetried { delay_ms, last_error, .. } = from_value(payload).ok()?;
            format!("will be tried again in {delay_ms} ms: {}", last_error.message)
        }
        EventType::NodeSkipped => "skipped".to_owned(),
        EventType::NodeCancelled => "cancelled".to_owned(),
        EventType::RunCancelled => {
            let reason = from_value::<RunCancelled>(payload).ok()?.reason;
            format!("cancelled: {}", reason.unwrap_or_default())
        }
        _ => return None,
    };
    let subject = if step.is_empty() { "The run".to_owned() } else { format!("  {step}") };
    Some(format!("{subject} {what}"))
}
