//! The votes on an approval, read from the step's events.
//!
//! The deciding vote is an `interrupt.resolved`. OpenWOP has no event for the others, so the engine
//! logs each as a `log.appended` with the vote in its `fields`.

use serde::Deserialize;
use throughline_engine::run::InterruptResolved;
use throughline_json::Value;
use throughline_protocol::{EventType, Timestamp};

use crate::runs::LoggedEvent;

const MAX_VOTES: usize = 100;

pub struct Vote {
    /// `None` for someone who had only a link.
    pub by: Option<String>,
    /// The step's id, with the pass if the step is a loop.
    pub node_id: String,
    pub kind: VoteKind,
    pub at: Timestamp,
    pub comment: Option<String>,
    pub edit: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum VoteKind {
    Accept,
    EditAccept,
    Reject,
    Refine,
    /// The voter's key was revoked, so their earlier vote no longer counts.
    Revoked,
}

/// The payload of a `log.appended` at an approval.
#[derive(Deserialize)]
pub(super) struct Note {
    pub message: String,
    pub fields: NoteFields,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NoteFields {
    pub action: Option<String>,
    pub asked_by: Option<String>,
    voted_by: Option<String>,
    revoked: Option<String>,
    feedback: Option<Value>,
    edit: Option<Value>,
}

impl VoteKind {
    fn of_action(action: &str) -> Option<Self> {
        match action {
            "accept" => Some(Self::Accept),
            "edit-accept" => Some(Self::EditAccept),
            "reject" => Some(Self::Reject),
            "refine" => Some(Self::Refine),
            _ => None,
        }
    }
}

impl Vote {
    /// The latest votes in a step's events, through all of its rounds, oldest first.
    pub fn latest(events: &[LoggedEvent]) -> Vec<Self> {
        let mut votes = Vec::from_iter(events.iter().rev().filter_map(Self::of).take(MAX_VOTES));
        votes.reverse();
        votes
    }

    fn of(event: &LoggedEvent) -> Option<Self> {
        let (node_id, at) = (event.node_id.to_owned(), event.time);
        if let Some(resolved) = event.payload_if::<InterruptResolved>(EventType::InterruptResolved)
        {
            return Some(Self {
                kind: VoteKind::of_action(resolved.action.as_deref()?)?,
                comment: comment_of(&resolved),
                by: resolved.resolved_by.map(|subject| subject.subject_id),
                edit: resolved.edited_artifact_data.filter(|edit| !edit.is_null()),
                node_id,
                at,
            });
        }
        let fields = event.payload_if::<Note>(EventType::LogAppended)?.fields;
        let (by, kind) = match fields.revoked {
            Some(name) => (Some(name), VoteKind::Revoked),
            None => (fields.voted_by, VoteKind::of_action(&fields.action?)?),
        };
        let comment = fields.feedback.as_ref().and_then(text_of);
        Some(Self { by, node_id, kind, at, comment, edit: fields.edit })
    }
}

pub(super) fn comment_of(resolved: &InterruptResolved) -> Option<String> {
    let feedback = resolved.resume_value.as_ref().and_then(|value| value["feedback"].as_str());
    resolved.refine_feedback.as_ref().and_then(text_of).or(feedback.map(str::to_owned))
}

/// Feedback is a text, or for `refine` an object that has one.
fn text_of(feedback: &Value) -> Option<String> {
    feedback["text"].as_str().or(feedback.as_str()).map(str::to_owned)
}
