//! The guard against event triggers that start one another for ever.

use serde::{Deserialize, Serialize};
use throughline_json::{Object, json};
use throughline_protocol::{ErrorCode, Failure};

const MAX_LINKS: usize = 16;

/// A workflow's id, a slash and a trigger's name.
const MAX_LINK_BYTES: usize = 257;

/// The event triggers whose runs led to a run or an event, earliest first. A run passes its chain on
/// to its children, and to the events that it publishes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chain(Vec<String>);

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Fire,
    /// The trigger starts a run that fails at once with this, to report the loop.
    Fail(Failure),
    /// The event comes from such a failed run, and must not start the loop again.
    Ignore,
}

impl Chain {
    /// Reads the chain from a run's `metadata`, where a client can put anything.
    pub fn of(metadata: &Object) -> Self {
        let links = metadata.get("trigger").and_then(|trigger| trigger["chain"].as_array());
        let links = links.into_iter().flatten().filter_map(|link| link.as_str());
        let links = links.filter(|link| link.len() <= MAX_LINK_BYTES).take(MAX_LINKS + 1);
        Self(links.map(str::to_owned).collect())
    }

    pub(crate) fn as_metadata(&self) -> Option<Object> {
        let trigger = || ("trigger".to_owned(), json!({"chain": self}));
        (!self.is_empty()).then(|| Object::from_iter([trigger()]))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the trigger that an event with this chain has matched.
    pub fn extend(&mut self, link: String) -> Verdict {
        let links = &mut self.0;
        let is_again = links.contains(&link);
        let has_looped = (1..links.len()).any(|index| links[..index].contains(&links[index]));
        if links.len() > MAX_LINKS || (is_again && has_looped) {
            return Verdict::Ignore;
        }
        links.push(link);
        if !is_again && links.len() <= MAX_LINKS {
            return Verdict::Fire;
        }
        let message = format!(
            "a trigger may not fire because of its own run, nor more than {MAX_LINKS} in a row: {}",
            links.join(" -> ")
        );
        Verdict::Fail(Failure::permanent(ErrorCode::LoopLimitExceeded, "trigger-loop", message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter for the verdict on each link in turn.
    fn verdicts(links: impl IntoIterator<Item = char>) -> String {
        let mut chain = Chain::default();
        let letter = |link: char| match chain.extend(link.to_string()) {
            Verdict::Fire => '+',
            Verdict::Fail(_) => '!',
            Verdict::Ignore => '-',
        };
        links.into_iter().map(letter).collect()
    }

    #[test]
    fn a_loop_is_reported_once_and_an_outsider_still_hears_of_it() {
        assert_eq!(verdicts("ababacc".chars()), "++!--+-");
    }

    #[test]
    fn a_chain_without_a_loop_has_an_end_too() {
        assert_eq!(verdicts('a'..='s'), "+".repeat(16) + "!--");
    }
}
