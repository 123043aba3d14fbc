//! A text with one kind of escape undone, and the way back to its source. Searching that finds a
//! secret whichever of its characters an encoder chose to escape.

use std::borrow::Cow;
use std::ops::Range;

pub(super) struct Reading<'a> {
    pub text: Cow<'a, [u8]>,
    /// Each escape's place in the source, and where its meaning ends in the text.
    escapes: Vec<(Range<usize>, usize)>,
    /// The length of an escape at the source's end that more text could complete.
    unfinished: usize,
}

/// What stands at a byte that may start an escape.
enum Escape {
    Byte { length: usize, meaning: u8 },
    Char { length: usize, meaning: char },
    Unfinished,
    Plain,
}

impl<'a> Reading<'a> {
    /// The source as it is, and as each kind of escape that it may hold would have it.
    pub fn all(source: &'a [u8]) -> Vec<Self> {
        let mut all = vec![Self { text: source.into(), escapes: Vec::new(), unfinished: 0 }];
        all.extend(Self::of_json(source));
        if source.contains(&b'%') {
            all.push(Self::undoing(source, percent_escape));
        }
        if source.contains(&b'+') {
            all.push(Self::undoing(source, form_escape));
        }
        all
    }

    pub fn of_json(source: &[u8]) -> Option<Self> {
        source.contains(&b'\\').then(|| Self::undoing(source, json_escape))
    }

    fn undoing(source: &[u8], escape: impl Fn(&[u8]) -> Escape) -> Self {
        let (mut text, mut escapes) = (Vec::with_capacity(source.len()), Vec::new());
        let (mut at, mut unfinished) = (0, 0);
        while let Some(rest @ [first, ..]) = source.get(at..) {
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
            if length > 1 {
                escapes.push((at..at + length, text.len()));
            }
            at += length;
        }
        Self { text: text.into(), escapes, unfinished }
    }

    /// The place in the source of a place in the text.
    pub fn source(&self, at: usize) -> usize {
        let passed = self.escapes.partition_point(|(_, end)| *end <= at);
        self.escapes[..passed].last().map_or(at, |(source, end)| source.end + (at - end))
    }

    /// Moves a place in the source back to the start of the escape that it is in, if it is in one.
    pub fn start_of_escape(&self, at: usize) -> usize {
        let next = self.escapes.partition_point(|(source, _)| source.end <= at);
        self.escapes.get(next).map_or(at, |(source, _)| source.start.min(at))
    }

    /// The first place in the source from which more text could complete one of `forms`.
    pub fn open_from(&self, forms: &[String]) -> usize {
        let text = &self.text[..self.text.len().saturating_sub(self.unfinished)];
        let begins = |form: &String| {
            let earliest = (text.len() + 1).saturating_sub(form.len());
            (earliest..text.len()).find(|at| form.as_bytes().starts_with(&text[*at..]))
        };
        self.source(forms.iter().filter_map(begins).min().unwrap_or(text.len()))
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

/// The number that `digits` hex digits spell after `sign`, or else what the bytes are instead.
fn hex_after(rest: &[u8], sign: &[u8], digits: usize) -> Result<u16, Escape> {
    let Some(rest) = rest.strip_prefix(sign) else {
        return Err(if sign.starts_with(rest) { Escape::Unfinished } else { Escape::Plain });
    };
    (0..digits).try_fold(0, |number, index| {
        let digit = char::from(*rest.get(index).ok_or(Escape::Unfinished)?).to_digit(16);
        Ok(number << 4 | digit.ok_or(Escape::Plain)? as u16)
    })
}
