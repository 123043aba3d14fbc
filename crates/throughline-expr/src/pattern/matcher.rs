//! Searches with a pattern, and charges for the work that each search really takes.
//!
//! One search is linear in its text, but it can read far past its match, so a search for every
//! match can be quadratic. A lazy DFA therefore goes first, and counts the bytes that it reads and
//! the states that it builds. The full engine then looks only as far as the match that this found.

use std::sync::Arc;

use regex_automata::util::captures::{Captures, GroupInfo};
use regex_automata::{Anchored, Input, hybrid, meta};

use super::Pattern;
use crate::{Budget, Result};

/// What starting a search costs.
const OPERATIONS_PER_SEARCH: usize = 4;

/// Where the DFA cannot decide, the full engine takes at least this much more of the text.
const MIN_WINDOW_BYTES: usize = 16;

/// A pattern with the states that one step's searches have built for it.
#[derive(Debug)]
pub(crate) struct Matcher {
    pattern: Arc<Pattern>,
    scanned: hybrid::dfa::Cache,
    searched: meta::Cache,
}

enum Scan {
    NoMatch,
    EndsAt(usize),
    /// The DFA cannot decide `\b` beside a character that is not ASCII.
    UndecidedAt(usize),
}

impl Matcher {
    /// Lends out the matcher that `budget` keeps for `source`, which is made at its first use.
    pub fn with<T>(
        source: &str,
        budget: &mut Budget,
        work: impl FnOnce(&mut Self, &mut Budget) -> Result<T>,
    ) -> Result<T> {
        let (source, mut matcher) = match budget.matchers.remove_entry(source) {
            Some(entry) => entry,
            None => (source.to_owned(), Box::new(Self::new(source, budget)?)),
        };
        let result = work(&mut matcher, budget);
        budget.matchers.insert(source, matcher);
        result
    }

    fn new(source: &str, budget: &mut Budget) -> Result<Self> {
        let pattern = Pattern::get(source, budget)?;
        // The full engine keeps two tables, with both ends of every group for every state.
        let entries = pattern.scanner.get_nfa().states().len() * pattern.regex.captures_len();
        budget.spend_bytes(entries.saturating_mul(4 * size_of::<usize>()))?;
        let (scanned, searched) = (pattern.scanner.create_cache(), pattern.regex.create_cache());
        Ok(Self { pattern, scanned, searched })
    }

    pub fn groups(&self) -> &GroupInfo {
        self.pattern.regex.group_info()
    }

    /// The first match. With `anchored`, it must begin where the text does.
    pub fn first(
        &mut self,
        text: &str,
        anchored: Anchored,
        budget: &mut Budget,
    ) -> Result<Option<Captures>> {
        self.search(Input::new(text).anchored(anchored), text, budget)
    }

    /// Visits up to `limit` matches in order. An empty match right after another does not count.
    pub fn each(
        &mut self,
        text: &str,
        mut limit: usize,
        budget: &mut Budget,
        mut visit: impl FnMut(&Captures, std::ops::Range<usize>, &mut Budget) -> Result<()>,
    ) -> Result<()> {
        let (mut from, mut last_end) = (0, None);
        while limit > 0 && from <= text.len() {
            let Some(groups) = self.search(Input::new(text).range(from..), text, budget)? else {
                break;
            };
            let Some(found) = groups.get_match() else { break };
            if !found.is_empty() || last_end != Some(found.end()) {
                visit(&groups, found.range(), budget)?;
                limit -= 1;
            }
            last_end = Some(found.end());
            from = found.end();
            if found.is_empty() {
                from += text[from..].chars().next().map_or(1, char::len_utf8);
            }
        }
        Ok(())
    }

    fn search(
        &mut self,
        mut input: Input,
        text: &str,
        budget: &mut Budget,
    ) -> Result<Option<Captures>> {
        loop {
            budget.spend_operations(OPERATIONS_PER_SEARCH + self.pattern.regex.captures_len())?;
            let scan = self.scan(&input, budget)?;
            let (pattern, cache) = (&*self.pattern, &mut self.searched);
            let window = match scan {
                Scan::NoMatch => return Ok(None),
                Scan::EndsAt(end) if text.is_char_boundary(end) => {
                    let found =
                        pattern.regex.search_with(cache, &input.clone().range(input.start()..end));
                    let Some(found) = found else { return Ok(None) };
                    input.clone().range(found.range()).anchored(Anchored::Yes)
                }
                Scan::EndsAt(at) | Scan::UndecidedAt(at) => input
                    .clone()
                    .range(input.start()..pattern.next_barrier(text, at + MIN_WINDOW_BYTES)),
            };
            // The full engine's worst case, in which each byte visits each position.
            budget.spend_bytes(window.get_span().len().saturating_mul(pattern.width))?;
            let mut groups = pattern.regex.create_captures();
            pattern.regex.search_captures_with(cache, &window, &mut groups);
            if groups.is_match() || window.end() == text.len() || input.get_anchored().is_anchored()
            {
                return Ok(groups.is_match().then_some(groups));
            }
            input.set_start(window.end() + 1);
        }
    }

    fn scan(&mut self, input: &Input, budget: &mut Budget) -> Result<Scan> {
        let (Pattern { scanner, width, .. }, cache) = (&*self.pattern, &mut self.scanned);
        // A new state takes a row of the table, and a visit to each position for its transitions.
        let state_cost =
            width.saturating_add(64).saturating_mul(4 + scanner.byte_classes().alphabet_len() / 4);
        let Ok(mut state) = scanner.start_state_forward(cache, input) else {
            return Ok(Scan::UndecidedAt(input.start()));
        };
        let (mut outcome, mut size, mut read) = (Scan::NoMatch, cache.memory_usage(), 0);
        // A match shows one byte after its end, so the end of the text is a step of its own.
        for at in input.start()..=input.end() {
            let next = match input.haystack().get(at) {
                Some(byte) => scanner.next_state(cache, state, *byte),
                None => scanner.next_eoi_state(cache, state),
            };
            let Some(next) = next.ok().filter(|next| !next.is_quit()) else {
                outcome = Scan::UndecidedAt(at);
                break;
            };
            if next != state && cache.memory_usage() != size {
                size = cache.memory_usage();
                budget.spend_bytes(state_cost)?;
            }
            (state, read) = (next, read + 1);
            if state.is_match() {
                outcome = Scan::EndsAt(at);
            } else if state.is_dead() {
                break;
            }
        }
        budget.spend_bytes(read).map(|()| outcome)
    }
}
