//! The votes on an approval, in words.

use throughline_protocol::Timestamp;
use throughline_protocol::text::shortened;
use throughline_service::approvals::{Vote, VoteKind};

use crate::format::{State, When};
use crate::highlight::Code;

const COMMENT_CHARS: usize = 2000;

pub(crate) struct VoteRow {
    pub by: String,
    /// The pass that was voted on. It is empty unless the step is a loop.
    pub pass: String,
    pub verb: &'static str,
    pub tone: &'static str,
    pub when: When,
    pub comment: String,
    pub edit: Option<Code>,
}

impl VoteRow {
    pub fn all(step: &str, votes: &[Vote], now: Timestamp) -> Vec<Self> {
        let row = |vote: &Vote| {
            let (verb, styled_as) = match vote.kind {
                VoteKind::Accept => ("approved", "completed"),
                VoteKind::EditAccept => ("approved with changes", "completed"),
                VoteKind::Reject => ("rejected", "failed"),
                VoteKind::Refine => ("asked for changes", "paused"),
                VoteKind::Revoked => ("no longer counts, since the key is revoked", "cancelled"),
            };
            Self {
                by: vote.by.as_deref().unwrap_or("Someone with the link").to_owned(),
                pass: if vote.node_id == step { String::new() } else { vote.node_id.clone() },
                verb,
                tone: State::of(styled_as).tone,
                when: When::new(vote.at, now),
                comment: shortened(vote.comment.as_deref().unwrap_or_default(), COMMENT_CHARS),
                edit: vote.edit.as_ref().map(Code::json),
            }
        };
        votes.iter().map(row).collect()
    }
}
