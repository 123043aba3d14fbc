//! The votes at a gate, from its events.

use throughline_json::Value;
use throughline_protocol::text::shortened;
use throughline_protocol::{EventType, Timestamp};
use throughline_store::Event;

use super::step::payload;
use crate::console::code::Code;
use crate::console::show::{State, When, text};

/// The panel lists this many of the latest votes.
const SHOWN: usize = 100;
const COMMENT_CHARS: usize = 2000;

pub(in crate::console) struct Vote {
    pub by: String,
    /// Empty unless the gate is a loop.
    pub pass: String,
    pub verb: &'static str,
    pub tone: &'static str,
    pub when: When,
    pub comment: String,
    pub edit: Option<Code>,
}

/// Oldest first, through all rounds. `events` are those of the step `id` and its passes.
pub(in crate::console) fn of(id: &str, events: &[Event], now: Timestamp) -> Vec<Vote> {
    let latest = events.iter().rev().filter_map(|event| vote(id, event, now)).take(SHOWN);
    let mut votes = Vec::from_iter(latest);
    votes.reverse();
    votes
}

fn vote(id: &str, event: &Event, now: Timestamp) -> Option<Vote> {
    let kind = EventType::parse(event.record.kind)?;
    let payload = matches!(kind, EventType::LogAppended | EventType::InterruptResolved)
        .then(|| payload(event))?;
    let fields = &payload["fields"];
    let (by, action, comments, edit) = match kind {
        EventType::InterruptResolved => (
            &payload["resolvedBy"]["subjectId"],
            payload["action"].as_str()?,
            [&payload["refineFeedback"]["text"], &payload["resumeValue"]["feedback"]],
            &payload["editedArtifactData"],
        ),
        _ if fields["revoked"].is_string() => {
            (&fields["revoked"], "revoked", [&Value::Null; 2], &Value::Null)
        }
        _ => (
            &fields["votedBy"],
            fields["action"].as_str()?,
            [&fields["feedback"]["text"], &fields["feedback"]],
            &fields["edit"],
        ),
    };
    let (verb, like) = match action {
        "accept" => ("approved", "completed"),
        "edit-accept" => ("approved with changes", "completed"),
        "reject" => ("rejected", "failed"),
        "refine" => ("asked for changes", "paused"),
        "revoked" => ("no longer counts, since the key is revoked", "cancelled"),
        _ => return None,
    };
    let comment = comments.into_iter().find_map(Value::as_str).unwrap_or_default();
    Some(Vote {
        by: if by.is_null() { "Someone with the link".to_owned() } else { text(by) },
        pass: if event.record.subject == id {
            String::new()
        } else {
            event.record.subject.to_owned()
        },
        verb,
        tone: State::of(like).tone,
        when: When::new(event.entry.time, now),
        comment: shortened(comment, COMMENT_CHARS),
        edit: (!edit.is_null()).then(|| Code::json(edit)),
    })
}
