//! Formats times, numbers and states for display.

use std::time::Duration;

use throughline_protocol::text::is_direction_mark;
use throughline_protocol::{RunId, Timestamp};

/// An instant, and how far it is from now.
#[derive(Clone)]
pub(crate) struct When {
    pub at: Timestamp,
    pub relative: String,
}

impl When {
    pub fn new(at: Timestamp, now: Timestamp) -> Self {
        let relative = match (now.since(at), at.since(now)) {
            (past, _) if past.as_secs() >= 5 => format!("{} ago", roughly(past)),
            (_, ahead) if ahead.as_secs() >= 1 => format!("in {}", roughly(ahead)),
            _ => "just now".to_owned(),
        };
        Self { at, relative }
    }

    /// The page's script replaces this with the reader's local time.
    pub fn in_utc(&self) -> String {
        format!("{:.19} UTC", self.at.to_string().replace('T', " "))
    }
}

pub(crate) fn roughly(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

pub(crate) fn duration(span: Duration) -> String {
    match span.as_secs() {
        0 => format!("{} ms", span.as_millis()),
        seconds @ 1..60 => format!("{seconds}.{} s", span.subsec_millis() / 100),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{} d {} h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// With commas between its thousands.
pub(crate) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// An API's message, which begins in lower case, as a sentence.
pub(crate) fn sentence(message: &str) -> String {
    let stop = if message.ends_with(['.', '?', '!']) { "" } else { "." };
    capitalised(message) + stop
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Replaces bidirectional control characters, which could disguise the text that an approver reads.
pub(crate) fn in_written_order(text: &str) -> String {
    text.replace(is_direction_mark, "\u{fffd}")
}

/// A run's id without its tenant, as the console's paths have it.
pub(crate) fn local_id(id: &str) -> &str {
    id.rsplit('/').next().unwrap_or(id)
}

pub(crate) fn run_name(id: &RunId) -> String {
    local_id(&id.to_string()).to_owned()
}

/// The state of a run, a step, a subscription or a delivery. Each tone has a colour and a shape.
#[derive(Clone)]
pub(crate) struct State {
    pub label: String,
    pub tone: &'static str,
}

impl State {
    pub fn of(name: &str) -> Self {
        let tone = match name {
            "completed" | "active" | "delivered" => "good",
            "failed" | "undeliverable" | "rejected" => "bad",
            "running" | "retrying" | "cancelling" => "busy",
            "suspended" | "waiting-approval" | "waiting-input" | "waiting-external" => "wait",
            "paused" => "hold",
            "pending" | "not run" => "idle",
            _ => "off",
        };
        let label = match name {
            "suspended" => "Waiting".to_owned(),
            "waiting-approval" => "Needs approval".to_owned(),
            "waiting-input" => "Needs input".to_owned(),
            "waiting-external" => "Awaits an event".to_owned(),
            other => capitalised(other),
        };
        Self { label, tone }
    }
}

/// One choice of a `select`.
pub(crate) struct Choice {
    pub value: String,
    pub label: String,
    pub is_chosen: bool,
}

impl Choice {
    pub fn new(value: &str, label: &str, chosen: Option<&str>) -> Self {
        Self { value: value.to_owned(), label: label.to_owned(), is_chosen: chosen == Some(value) }
    }

    pub fn of_states(names: &[&str], chosen: Option<&str>) -> Vec<Self> {
        names.iter().map(|name| Self::new(name, &State::of(name).label, chosen)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_and_counts_change_their_units_at_the_boundaries() {
        let spans = [999, 1000, 59_999, 60_000, 3_600_000, 90_000_000].map(Duration::from_millis);
        assert_eq!(
            spans.map(duration),
            ["999 ms", "1.0 s", "59.9 s", "1 min 0 s", "1 h 0 min", "1 d 1 h"]
        );
        assert_eq!([999, 1000, 1_002_030].map(count), ["999", "1,000", "1,002,030"]);
    }
}
