//! Finds secret values in text and JSON, and replaces them with `[REDACTED]`.
//!
//! A value is found in upper or lower case, in base64 and in hex, and each of those JSON-escaped or
//! percent-encoded in any spelling, once or twice. A value that an excerpt has truncated is found
//! too. The time that a search takes hardly depends on how many values there are.

pub(crate) mod credentials;
mod patterns;
mod stream;
#[cfg(test)]
mod tests;
mod unescape;
mod view;

use std::ops::Range;

use data_encoding::{BASE64_NOPAD, BASE64URL_NOPAD, HEXLOWER};
use memchr::memmem;
use throughline_json::{self as json, Value, leaves};
use throughline_protocol::text::REDACTED;

pub(crate) use self::patterns::LONG_BYTES;
use self::patterns::PatternSet;
pub use self::stream::MaskedStream;
use self::unescape::Unescaped;
pub(crate) use self::view::{Revealed, View};

/// A fetched value shorter than this is not masked, since it would match too much other data.
const SHORTEST_FETCHED: usize = 3;
/// Encodings take several times a value's memory, so once a mask is this large only stored secrets
/// get them.
const MAX_BYTES_WITH_ENCODINGS: usize = 1 << 20;
/// The shortest text before an ellipsis that is treated as the start of a truncated value.
const SHORTEST_TRUNCATED: usize = 4;
/// The length of the longest escape, such as `\ud83d\ude00`.
const LONGEST_ESCAPE: usize = 12;

/// Where a masked value came from, which decides where it is masked. A later variant is masked in
/// more places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A short part of a sensitive output that no step reads. Other data can equal it only by
    /// chance, so it is masked in errors alone.
    Unread,
    /// A value that a step fetched. The workflow may show it with `reveal`.
    Fetched,
    /// A stored secret, which is never shown.
    Secret,
}

/// The set of values to mask. An empty one costs nothing.
#[derive(Clone, Default, PartialEq)]
pub struct Mask(PatternSet);

impl Mask {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// Returns whether the value is new.
    pub fn add(&mut self, value: &str, origin: Origin) -> bool {
        let is_new = self.add_whole(value, origin);
        // A secret that is a JSON key file can come back parsed, so each of its members is masked
        // too.
        if is_new
            && origin == Origin::Secret
            && let Ok(parsed @ Value::Object(_)) = json::parse(value)
        {
            let parts = leaves(&parsed).filter(|part| part.len() >= SHORTEST_FETCHED);
            parts.for_each(|part| _ = self.add_whole(part, origin));
        }
        is_new
    }

    pub(crate) fn add_whole(&mut self, value: &str, origin: Origin) -> bool {
        // Servers drop the space around a value, and what is left is no less secret.
        let value = value.trim();
        let shortest = if origin == Origin::Secret { 1 } else { SHORTEST_FETCHED };
        let is_new =
            value.len() >= shortest && value != REDACTED && self.0.add(value.as_bytes(), origin);
        if is_new && (origin == Origin::Secret || self.bytes() < MAX_BYTES_WITH_ENCODINGS) {
            encodings(value).for_each(|pattern| _ = self.0.add(pattern.as_bytes(), origin));
        }
        is_new
    }

    /// Whether any masked value occurs in the text.
    pub(crate) fn is_in(&self, text: &[u8]) -> bool {
        !self.find(text, |_, _| true).is_empty()
    }

    /// Whether a masked value may occur in a JSON text. It searches the raw text, and so builds no
    /// index.
    fn may_be_in_json(&self, text: &str) -> bool {
        let strings = Unescaped::of_json(text.as_bytes());
        self.is_in(strings.as_ref().map_or(text.as_bytes(), |strings| &strings.text))
    }

    /// The ranges of the matches that `accepts` lets through, in order. Ranges that touch are
    /// merged.
    fn find(
        &self,
        text: &[u8],
        mut accepts: impl FnMut(&[u8], Origin) -> bool,
    ) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        if self.is_empty() {
            return found;
        }
        let mut note = |range, pattern: &[u8], origin| {
            if accepts(pattern, origin) {
                push_merged(&mut found, range);
            }
        };
        for outer in Unescaped::all(text) {
            self.search(&outer, &mut |range, pattern, origin| {
                note(outer.source_of(range), pattern, origin)
            });
            // An error's body is often JSON that quotes a request.
            for inner in outer.nested() {
                self.search(&inner, &mut |range, pattern, origin| {
                    note(outer.source_of(inner.source_of(range)), pattern, origin)
                });
            }
        }
        found.sort_by_key(|range| range.start);
        let mut merged = Vec::new();
        found.into_iter().for_each(|range| push_merged(&mut merged, range));
        merged
    }

    fn search(&self, unescaped: &Unescaped, found: &mut impl FnMut(Range<usize>, &[u8], Origin)) {
        for starts in unescaped.changed(self.0.longest + LONG_BYTES) {
            self.0.search(&unescaped.text, starts, found);
        }
        for end in memmem::find_iter(&unescaped.text, "…") {
            if let Some((start, pattern, origin)) = self.truncated_match(&unescaped.text[..end]) {
                found(start..end, pattern, origin);
            }
        }
    }

    /// Finds a value whose beginning is at the end of `text`, even if that ends in the middle of an
    /// escape.
    fn truncated_match(&self, text: &[u8]) -> Option<(usize, &[u8], Origin)> {
        let last = text.len().saturating_sub(LONGEST_ESCAPE)..text.len();
        let escapes = last.filter(|at| matches!(text[*at], b'%' | b'\\'));
        let partial_match = |end| self.0.partial_match(&text[..end], SHORTEST_TRUNCATED);
        escapes.chain([text.len()]).filter_map(partial_match).min_by_key(|(start, ..)| *start)
    }
}

impl std::fmt::Debug for Mask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mask").finish_non_exhaustive()
    }
}

fn push_merged(ranges: &mut Vec<Range<usize>>, range: Range<usize>) {
    match ranges.last_mut() {
        Some(last) if (last.start..=last.end).contains(&range.start) => {
            last.end = last.end.max(range.end)
        }
        _ => ranges.push(range),
    }
}

/// Replaces each range with the marker, and leaves out the first `hidden` bytes. Also returns where
/// the last range ends, which may be past the text.
fn replace(text: &str, ranges: &[Range<usize>], mut hidden: usize) -> (String, usize) {
    let mut masked = String::with_capacity(text.len());
    let between = |from, to| text.get(text.ceil_char_boundary(from)..text.floor_char_boundary(to));
    for range in ranges {
        if hidden <= range.start {
            masked.extend([between(hidden, range.start).unwrap_or_default(), REDACTED]);
        }
        hidden = hidden.max(range.end);
    }
    masked.push_str(between(hidden, text.len()).unwrap_or_default());
    (masked, hidden)
}

/// The value in base64 and hex. Within longer data it can start at any of three offsets in a base64
/// group, so each offset gives a pattern of the characters that depend on the value alone.
fn encodings(value: &str) -> impl Iterator<Item = String> {
    let within = move |offset: usize, encoding: &data_encoding::Encoding| {
        let shifted = [&[0; 2][..offset], value.as_bytes()].concat();
        let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        encoding.encode(&shifted).get(own).map(str::to_owned)
    };
    let is_short = value.len() < LONG_BYTES;
    (0..3)
        .flat_map(move |offset| [within(offset, &BASE64_NOPAD), within(offset, &BASE64URL_NOPAD)])
        .flatten()
        .filter(|pattern| pattern.len() >= LONG_BYTES)
        .chain([if is_short { BASE64_NOPAD } else { HEXLOWER }.encode(value.as_bytes())])
}
