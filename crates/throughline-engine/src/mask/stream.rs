//! Masks a text that comes in pieces.

use super::patterns::{LONG_BYTES, may_continue_word};
use super::unescape::Unescaped;
use super::{Mask, Origin, replace};

/// Lets a text through as it comes, and holds back only an end that could begin a masked value.
pub struct MaskedStream<'a> {
    mask: &'a Mask,
    held: String,
    /// How many bytes of `held` are covered by a marker that has already been returned.
    hidden: usize,
}

impl Mask {
    pub fn stream(&self) -> MaskedStream<'_> {
        MaskedStream { mask: self, held: String::new(), hidden: 0 }
    }
}

impl MaskedStream<'_> {
    /// Returns what is now safe to show, which may be nothing.
    pub fn push(&mut self, piece: &str) -> String {
        if self.mask.is_empty() {
            return piece.to_owned();
        }
        self.held.push_str(piece);
        let variants = Unescaped::all(self.held.as_bytes());
        let undecided = |unescaped: &Unescaped| self.undecided_from(unescaped.finished());
        let settled = safe_boundary(&variants, |outer| {
            safe_boundary(&Unescaped::all(outer.finished()), undecided)
        });
        self.release(self.held.floor_char_boundary(settled))
    }

    /// Returns the rest. If the text was cut short, drop the stream instead: the rest may be most
    /// of a masked value.
    pub fn finish(mut self) -> String {
        self.release(self.held.len())
    }

    /// The first offset whose masking depends on text that is still to come. A short value matches
    /// only as a whole word, so an unfinished word is held back.
    fn undecided_from(&self, text: &[u8]) -> usize {
        let patterns = &self.mask.0;
        let partial_match = patterns.partial_match(text, 1).map_or(text.len(), |(start, ..)| start);
        let reach = if patterns.has_short { 2 * LONG_BYTES } else { 0 };
        let before = text[..partial_match].iter().rev().take(reach);
        partial_match - before.take_while(|byte| may_continue_word(**byte)).count()
    }

    fn release(&mut self, length: usize) -> String {
        let mut found = self.mask.find(self.held.as_bytes(), |_, origin| origin != Origin::Unread);
        found.retain(|range| range.start < length);
        let (masked, hidden) = replace(&self.held[..length], &found, self.hidden);
        self.hidden = hidden.saturating_sub(length);
        self.held.drain(..length);
        masked
    }
}

/// The earliest offset in the source that `undecided` gives for any of the variants. It never lies
/// inside an escape, since half an escape would be read differently later.
fn safe_boundary(variants: &[Unescaped], undecided: impl Fn(&Unescaped) -> usize) -> usize {
    let earliest = variants.iter().map(|variant| variant.source(undecided(variant))).min();
    variants.iter().fold(earliest.unwrap_or_default(), |at, variant| variant.start_of_escape(at))
}
