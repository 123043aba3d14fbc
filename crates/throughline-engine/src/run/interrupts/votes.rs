//! The votes on an approval: which of them count, and what they add up to.

use throughline_json::{Value, json, values_equal};

use crate::run::log::Vote;
use crate::steps::approval::{Action, RejectionPolicy};

/// Who cast a vote, and with which key.
#[derive(Clone, Debug, PartialEq)]
pub struct Voter {
    pub name: String,
    /// The key's id. A vote that an earlier release logged has none.
    pub key: Option<String>,
}

/// Every vote, oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Votes(Vec<Entry>);

#[derive(Clone, Debug, PartialEq)]
struct Entry {
    vote: Vote,
    /// A vote counts until its voter casts another, or their key is revoked.
    counts: bool,
}

impl Vote {
    /// `None` for a voter who held only a token.
    pub(crate) fn name(&self) -> Option<&str> {
        Some(self.by.as_str()).filter(|name| !name.is_empty())
    }

    pub(crate) fn comment(&self) -> Option<&str> {
        let feedback = self.feedback.as_ref()?;
        feedback.as_str().or(feedback["text"].as_str()).filter(|text| !text.is_empty())
    }

    /// Whether two votes have the same action and, for an edit, the same value. So nobody's
    /// approval counts for an edit that they did not see.
    fn agrees_with(&self, other: &Self) -> bool {
        let same_value = match (&self.edited, &other.edited) {
            (Some(ours), Some(theirs)) => values_equal(ours, theirs),
            (ours, theirs) => ours == theirs,
        };
        self.action == other.action && same_value
    }
}

impl Votes {
    pub fn cast(&mut self, vote: Vote) {
        self.revoke(&vote.by);
        self.0.push(Entry { vote, counts: true });
    }

    pub fn revoke(&mut self, name: &str) {
        self.0.iter_mut().for_each(|entry| entry.counts &= entry.vote.by != name);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn counted(&self) -> impl Iterator<Item = &Vote> {
        self.0.iter().filter(|entry| entry.counts).map(|entry| &entry.vote)
    }

    /// Whether `latest`, which is among the votes, decides the approval.
    pub fn is_decided_by(&self, latest: &Vote, quorum: u64, policy: RejectionPolicy) -> bool {
        let count = self.counted().filter(|vote| vote.agrees_with(latest)).count() as u64;
        match (latest.action, policy) {
            (Action::Reject, RejectionPolicy::SingleVeto) => true,
            (Action::Reject, RejectionPolicy::Majority) => count * 2 > quorum,
            _ => count >= quorum,
        }
    }

    /// The `refineFeedback` of `latest`, with every counted comment in its text, a line each. If
    /// another comment is about another part of the work, it is about the whole.
    pub fn combined_feedback(&self, latest: &Vote) -> Value {
        let mut combined = latest.feedback.clone().unwrap_or_default();
        let others = || self.counted().filter(|vote| vote.by != latest.by);
        if others().all(|vote| vote.comment().is_none()) {
            return combined;
        }
        let part = |vote: &Vote| {
            let mut part = vote.feedback.as_ref()?.as_object()?.clone();
            part.remove("text");
            Some(Value::from(part))
        };
        let own = part(latest).unwrap_or_default();
        let mut commenting = others().filter(|vote| vote.comment().is_some());
        if !commenting.all(|vote| part(vote).is_some_and(|part| values_equal(&part, &own))) {
            combined = json!({"scope": "whole"});
        }
        combined["text"] =
            Vec::from_iter(self.counted().filter_map(Vote::comment)).join("\n").into();
        combined
    }

    /// The output `votes`, without the members in `omitted`.
    pub fn listed(&self, omitted: &[&str]) -> Value {
        let listed = self.0.iter().map(|Entry { vote, counts }| {
            let mut entry = json!({
                "by": vote.name(), "action": vote.action, "feedback": vote.feedback,
                "edit": vote.edited, "counted": counts,
            });
            if let Some(members) = entry.as_object_mut() {
                members.retain(|name, _| !omitted.contains(&name.as_str()));
            }
            entry
        });
        listed.collect()
    }
}
