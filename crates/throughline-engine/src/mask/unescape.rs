//! Undoes JSON, percent and form escapes in a text, and maps offsets back to the source. Searching
//! the result finds a value whichever of its characters an encoder chose to escape.

use std::borrow::Cow;
use std::ops::Range;

use super::push_merged;

/// A source text with one kind of escape undone.
pub(super) struct Unescaped<'a> {
    pub text: Cow<'a, [u8]>,
    /// For each escape, its range in the source and the end of its replacement in `text`.
    escapes: Vec<(Range<usize>, usize)>,
    /// The length of an escape at the source's end that more text could complete.
    unfinished: usize,
}

/// The result of parsing at a byte that may start an escape.
enum Escape {
    Byte { length: usize, meaning: u8 },
    Char { length: usize, meaning: char },
    Unfinished,
    Plain,
}

impl<'a> Unescaped<'a> {
    /// The source itself, and one variant for each kind of escape that it may hold.
    pub fn all(source: &'a [u8]) -> Vec<Self> {
        let mut all = vec![Self { text: source.into(), escapes: Vec::new(), unfinished: 0 }];
        all.extend(Self::of_json(source));
        let holds = |sign| memchr::memchr(sign, source).is_some();
        all.extend(holds(b'%').then(|| Self::unescape(source, [b'%'; 2], percent_escape)));
        all.extend(holds(b'+').then(|| Self::unescape(source, *b"%+", form_escape)));
        all
    }

    pub fn of_json(source: &[u8]) -> Option<Self> {
        memchr::memchr(b'\\', source).map(|_| Self::unescape(source, [b'\\'; 2], json_escape))
    }

    /// Parses an escape at each byte that is one of `signs`.
    fn unescape(source: &[u8], signs: [u8; 2], escape: impl Fn(&[u8]) -> Escape) -> Self {
        let (mut text, mut escapes) = (Vec::with_capacity(source.len()), Vec::new());
        let (mut at, mut unfinished) = (0, 0);
        while let Some(plain) = memchr::memchr2(signs[0], signs[1], &source[at..]) {
            text.extend_from_slice(&source[at..at + plain]);
            at += plain;
            let (rest, first) = (&source[at..], &source[at]);
            let length = match escape(rest) {
                Escape::Byte { length, meaning } => {
                    text.push(meaning);
                    length
                }
                Escape::Char { length, meaning } => {
                    text.extend_from_slice(meaning.encode_utf8(&mut [0; 4]).as_bytes());
                    length
                }
                Escape::Unfinished => {
                    unfinished = unfinished.max(rest.len());
                    text.push(*first);
                    1
                }
                Escape::Plain => {
                    text.push(*first);
                    1
                }
            };
            if length > 1 || *first == b'+' {
                escapes.push((at..at + length, text.len()));
            }
            at += length;
        }
        text.extend_from_slice(&source[at..]);
        Self { text: text.into(), escapes, unfinished }
    }

    /// The variants with a second level of escapes undone.
    pub fn nested(&self) -> Vec<Unescaped<'_>> {
        match self.escapes.is_empty() {
            true => Vec::new(),
            false => Unescaped::all(&self.text).split_off(1),
        }
    }

    pub fn source_of(&self, range: Range<usize>) -> Range<usize> {
        self.source(range.start)..self.source(range.end)
    }

    /// Maps an offset in `text` to the offset in the source.
    pub fn source(&self, at: usize) -> usize {
        let passed = self.escapes.partition_point(|(_, end)| *end <= at);
        self.escapes[..passed].last().map_or(at, |(source, end)| source.end + (at - end))
    }

    /// Moves an offset in the source that lies inside an escape back to the start of that escape.
    pub fn start_of_escape(&self, at: usize) -> usize {
        let next = self.escapes.partition_point(|(source, _)| source.end <= at);
        self.escapes.get(next).map_or(at, |(source, _)| source.start.min(at))
    }

    /// The text without an escape at its end that more text could complete.
    pub fn finished(&self) -> &[u8] {
        &self.text[..self.text.len().saturating_sub(self.unfinished)]
    }

    /// The offsets worth searching for a match of up to `reach` bytes: those near an escape, since
    /// the search of the source covers the rest. For the source itself, that is every offset.
    pub fn changed(&self, reach: usize) -> Vec<Range<usize>> {
        let (mut ranges, length) = (Vec::new(), self.text.len());
        if let Cow::Borrowed(_) = self.text {
            ranges.push(0..length);
        }
        for (_, end) in &self.escapes {
            // An escape just before a short value can be what makes it a whole word.
            push_merged(&mut ranges, end.saturating_sub(reach)..length.min(end + 2));
        }
        ranges
    }
}

fn json_escape(rest: &[u8]) -> Escape {
    let meaning = match rest {
        [b'\\'] => return Escape::Unfinished,
        [b'\\', b'u', ..] => return unicode_escape(rest).unwrap_or_else(|other| other),
        [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => *same,
        [b'\\', b'b', ..] => 0x08,
        [b'\\', b'f', ..] => 0x0c,
        [b'\\', b'n', ..] => b'\n',
        [b'\\', b'r', ..] => b'\r',
        [b'\\', b't', ..] => b'\t',
        _ => return Escape::Plain,
    };
    Escape::Byte { length: 2, meaning }
}

fn unicode_escape(rest: &[u8]) -> Result<Escape, Escape> {
    let first = hex_after(rest, b"\\u", 4)?;
    let second =
        if (0xd800..0xdc00).contains(&first) { hex_after(&rest[6..], b"\\u", 4)? } else { 0 };
    let meaning = char::decode_utf16([first, second]).next().and_then(Result::ok);
    let meaning = meaning.ok_or(Escape::Plain)?;
    Ok(Escape::Char { length: 6 * meaning.len_utf16(), meaning })
}

fn percent_escape(rest: &[u8]) -> Escape {
    match hex_after(rest, b"%", 2) {
        Ok(number) => Escape::Byte { length: 3, meaning: number.to_le_bytes()[0] },
        Err(other) => other,
    }
}

fn form_escape(rest: &[u8]) -> Escape {
    match rest {
        [b'+', ..] => Escape::Byte { length: 1, meaning: b' ' },
        _ => percent_escape(rest),
    }
}

/// Parses `sign` and then `digits` hex digits. The error says whether the bytes are unfinished or
/// no escape.
fn hex_after(rest: &[u8], sign: &[u8], digits: usize) -> Result<u16, Escape> {
    let Some(rest) = rest.strip_prefix(sign) else {
        return Err(if sign.starts_with(rest) { Escape::Unfinished } else { Escape::Plain });
    };
    (0..digits).try_fold(0, |number, index| {
        let digit = char::from(*rest.get(index).ok_or(Escape::Unfinished)?).to_digit(16);
        Ok(number << 4 | digit.ok_or(Escape::Plain)? as u16)
    })
}
