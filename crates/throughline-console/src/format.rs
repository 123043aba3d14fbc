//! Formats times, numbers and statuses for display. Templates call these functions, and pass each
//! argument by reference.

use std::fmt::Display;
use std::time::Duration;

use throughline_protocol::text::is_direction_mark;
pub(crate) use throughline_protocol::text::shortened;
use throughline_protocol::{RunId, Timestamp};
use throughline_service::approvals::VoteKind;
use throughline_service::runs::RunOverview;

/// How far an instant is from now.
pub(crate) fn relative(at: &Timestamp, now: &Timestamp) -> String {
    match (now.since(*at), at.since(*now)) {
        (past, _) if past.as_secs() >= 5 => format!("{} ago", roughly(past)),
        (_, ahead) if ahead.as_secs() >= 1 => format!("in {}", roughly(ahead)),
        _ => "just now".to_owned(),
    }
}

/// The page's script replaces this with the reader's local time.
pub(crate) fn in_utc(at: &Timestamp) -> String {
    format!("{:.19} UTC", at.to_string().replace('T', " "))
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

pub(crate) fn run_duration(run: &RunOverview, now: &Timestamp) -> String {
    duration(run.ended_at.unwrap_or(*now).since(run.id.created_at()))
}

/// With commas between its thousands.
pub(crate) fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// Such as `1 event` or `1,200 events`.
pub(crate) fn counted(number: &u64, noun: &str) -> String {
    format!("{} {noun}{}", count(*number), if *number == 1 { "" } else { "s" })
}

pub(crate) fn events_have(number: &u64) -> String {
    counted(number, "event") + if *number == 1 { " has" } else { " have" }
}

/// Cuts the middle out of a text of over `most` characters, since long names tend to differ at
/// their ends.
pub(crate) fn elided(text: &str, most: usize) -> String {
    let start = text.char_indices().nth(most / 2).map(|(index, _)| index);
    let end = text.char_indices().nth_back((most / 2).saturating_sub(1)).map(|(index, _)| index);
    match start.zip(end).filter(|(start, end)| start < end) {
        Some((start, end)) => format!("{}…{}", &text[..start], &text[end..]),
        None => text.to_owned(),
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

/// Percent-encodes text for a query.
pub(crate) fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// The CSS class and the icon for the status of a run, a step, a subscription or a delivery.
pub(crate) fn tone(status: impl Display) -> &'static str {
    match status.to_string().as_str() {
        "completed" | "active" | "delivered" | "healthy" => "good",
        "failed" | "undeliverable" | "rejected" | "failing" | "undelivered" => "bad",
        "running" | "retrying" | "cancelling" => "busy",
        "suspended" | "waiting-approval" | "waiting-input" | "waiting-external" => "wait",
        "paused" | "postponed" => "hold",
        "pending" | "not run" => "idle",
        _ => "off",
    }
}

/// Such a status in words.
pub(crate) fn label(status: impl Display) -> String {
    capitalised(match status.to_string().as_str() {
        "suspended" => "waiting",
        "waiting-approval" => "needs approval",
        "waiting-input" => "needs input",
        "waiting-external" => "awaits an event",
        other => other,
    })
}

/// What a voter did, and its tone.
pub(crate) fn vote(kind: &VoteKind) -> (&'static str, &'static str) {
    match kind {
        VoteKind::Accept => ("approved", "good"),
        VoteKind::EditAccept => ("approved with changes", "good"),
        VoteKind::Reject => ("rejected", "bad"),
        VoteKind::Refine => ("asked for changes", "hold"),
        VoteKind::Revoked => ("no longer counts, since the key is revoked", "off"),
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

    /// A choice for each value and its label.
    pub fn among(labelled: &[(&str, &str)], chosen: Option<&str>) -> Vec<Self> {
        labelled.iter().map(|(value, label)| Self::new(value, label, chosen)).collect()
    }

    pub fn of_statuses(names: &[&str], chosen: Option<&str>) -> Vec<Self> {
        names.iter().map(|name| Self::new(name, &label(name), chosen)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_its_ends() {
        assert_eq!(["", "äbcd", "äbcdé"].map(|text| elided(text, 4)), ["", "äbcd", "äb…dé"]);
    }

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
