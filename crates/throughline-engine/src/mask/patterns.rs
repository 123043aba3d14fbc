//! A growing set of byte strings, and the search for all of them at once.
//!
//! A run can learn a new value with each pass of a loop, so an automaton would be built again all
//! the time. Here a bit filter rules out most places in a text, and an ordered map judges the rest.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use super::Origin;

/// A shorter form is found only where it stands alone.
pub(crate) const LONG_BYTES: usize = 8;
/// A longer form is kept in pieces, which bounds the work at each place and finds excerpts of it.
const PIECE_BYTES: usize = 128;
/// What the map and the filter take for a form, beside its text.
const PATTERN_OVERHEAD_BYTES: usize = 64;

#[derive(Clone, Default)]
pub(super) struct PatternSet {
    /// In lower case.
    patterns: BTreeMap<Box<[u8]>, Origin>,
    /// A bit for the first bytes of each form. It has a word or more for each, and a power of two.
    filter: Vec<u64>,
    longest: usize,
    has_short: bool,
    bytes: usize,
}

impl PartialEq for PatternSet {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl PatternSet {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn longest(&self) -> usize {
        self.longest
    }

    pub fn has_short(&self) -> bool {
        self.has_short
    }

    /// Returns whether anything changed.
    pub fn add(&mut self, pattern: &[u8], origin: Origin) -> bool {
        let last = pattern.len().saturating_sub(PIECE_BYTES);
        let pieces = pattern.chunks_exact(PIECE_BYTES).chain([&pattern[last..]]);
        pieces.fold(false, |is_new, piece| self.add_piece(piece, origin) | is_new)
    }

    fn add_piece(&mut self, piece: &[u8], origin: Origin) -> bool {
        let key = piece.to_ascii_lowercase().into_boxed_slice();
        if let Some(known) = self.patterns.get_mut(&key) {
            return std::mem::replace(known, origin.max(*known)) < origin;
        }
        self.patterns.insert(key, origin);
        self.bytes += piece.len() + PATTERN_OVERHEAD_BYTES;
        self.longest = self.longest.max(piece.len());
        self.has_short |= piece.len() < LONG_BYTES;
        if self.patterns.len() > self.filter.len() {
            self.filter = vec![0; (2 * self.patterns.len()).next_power_of_two().max(128)];
            self.patterns.keys().for_each(|pattern| set_bit(&mut self.filter, pattern));
        }
        set_bit(&mut self.filter, piece);
        true
    }

    fn may_start(&self, head: u64) -> bool {
        let (word, bit) = bit_of(head, self.filter.len());
        self.filter.get(word).is_some_and(|word| word & bit != 0)
    }

    /// Reports each form that starts at one of `starts`.
    pub fn search(
        &self,
        text: &[u8],
        starts: Range<usize>,
        found: &mut impl FnMut(Range<usize>, &[u8], Origin),
    ) {
        let heads = text[starts.start..].array_windows::<LONG_BYTES>();
        for (at, head) in starts.clone().zip(heads) {
            if self.may_start(u64::from_le_bytes(*head)) {
                for (pattern, origin) in self.prefixes_of(&text[at..]) {
                    found(at..at + pattern.len(), pattern, origin);
                }
            }
        }
        for at in starts.take_while(|_| self.has_short) {
            if continues_word(text[..at].iter().rev()) {
                continue;
            }
            for end in at + 1..(at + LONG_BYTES).min(text.len() + 1) {
                let word = &text[at..end];
                if !continues_word(text[end..].iter())
                    && self.may_start(head_of(word))
                    && let Some((pattern, origin)) =
                        self.patterns.get_key_value(&*word.to_ascii_lowercase())
                {
                    found(at..end, pattern, *origin);
                }
            }
        }
    }

    /// The long forms that `text` starts with, longest first.
    fn prefixes_of(&self, text: &[u8]) -> impl Iterator<Item = (&[u8], Origin)> {
        let mut rest = text[..text.len().min(self.longest)].to_ascii_lowercase();
        std::iter::from_fn(move || {
            while rest.len() >= LONG_BYTES {
                let up_to = (Bound::Unbounded, Bound::Included(&*rest));
                let (pattern, origin) = self.patterns.range::<[u8], _>(up_to).next_back()?;
                let shared =
                    pattern.iter().zip(&rest).take_while(|(one, other)| one == other).count();
                if shared == pattern.len() && shared >= LONG_BYTES {
                    rest.truncate(shared - 1);
                    return Some((&**pattern, *origin));
                }
                rest.truncate(shared);
            }
            None
        })
    }

    /// The first place from which the rest of `text`, of `least` bytes or more, starts a longer form.
    pub fn partial_match(&self, text: &[u8], least: usize) -> Option<(usize, &[u8], Origin)> {
        let offset = text.len().saturating_sub(self.longest);
        let tail = text[offset..].to_ascii_lowercase();
        (0..(tail.len() + 1).saturating_sub(least)).find_map(|at| {
            let start = &tail[at..];
            if start.len() >= LONG_BYTES && !self.may_start(head_of(start)) {
                return None;
            }
            let after = (Bound::Excluded(start), Bound::Unbounded);
            let (pattern, origin) = self.patterns.range::<[u8], _>(after).next()?;
            pattern.starts_with(start).then_some((offset + at, &**pattern, *origin))
        })
    }
}

/// Whether the bytes beside a word carry it on, as those around `4711` do in `A-4711.5`.
fn continues_word<'a>(mut outward: impl Iterator<Item = &'a u8>) -> bool {
    match outward.next() {
        Some(b'-' | b'_' | b'.') => outward.next().is_some_and(u8::is_ascii_alphanumeric),
        next => next.is_some_and(u8::is_ascii_alphanumeric),
    }
}

pub(super) fn may_continue_word(byte: u8) -> bool {
    continues_word([byte, b'a'].iter())
}

fn head_of(pattern: &[u8]) -> u64 {
    pattern.iter().take(LONG_BYTES).rfold(0, |head, byte| head << 8 | u64::from(*byte))
}

/// The word and the bit. A letter's case makes no difference to them.
fn bit_of(head: u64, words: usize) -> (usize, u64) {
    const LOWER_CASE: u64 = u64::from_le_bytes([0x20; LONG_BYTES]);
    let hash = (head | LOWER_CASE).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let index = hash >> (58 - words.trailing_zeros().min(32));
    ((index >> 6) as usize, 1 << (index & 63))
}

fn set_bit(filter: &mut [u64], pattern: &[u8]) {
    let (word, bit) = bit_of(head_of(pattern), filter.len());
    filter[word] |= bit;
}
