//! A growing set of byte patterns, and a case-insensitive search for all of them at once.
//!
//! A run can add a pattern with each pass of a loop, so an Aho-Corasick automaton would be rebuilt
//! all the time. Instead a bit filter rules out most offsets in a text, and an ordered map checks
//! the rest.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use super::Origin;

/// A pattern shorter than this matches only as a whole word.
pub(crate) const LONG_BYTES: usize = 8;
/// A longer pattern is split into pieces of this size, which bounds the work at each offset and
/// also finds excerpts of it.
const PIECE_BYTES: usize = 128;
/// The memory that a pattern takes in the map and the filter, beside its text.
const PATTERN_OVERHEAD_BYTES: usize = 64;

#[derive(Clone, Default)]
pub(super) struct PatternSet {
    /// Each pattern, in lower case.
    patterns: BTreeMap<Box<[u8]>, Origin>,
    /// One bit is set for the first bytes of each pattern. The length is a power of two, and at
    /// least the number of patterns.
    filter: Vec<u64>,
    pub longest: usize,
    pub has_short: bool,
    pub bytes: usize,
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

    /// Reports each match that begins at an offset in `starts`.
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

    /// The long patterns that `text` starts with, longest first.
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

    /// The first offset at which the rest of `text`, of `least` bytes or more, is a proper prefix
    /// of a pattern.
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

/// Whether the bytes next to a match continue its word, as those around `4711` do in `A-4711.5`.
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

/// The filter's word and bit for a pattern's first bytes, whatever their case.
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
