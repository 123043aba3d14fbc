//! Checks a text in one pass, and brings it into the one spelling that this crate writes: no white
//! space, no needless escape and no key twice. Text that is already so is not copied.

use std::hash::BuildHasher;
use std::sync::Arc;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, LinePosition, Peek};

use crate::index::{Document, MIN_SPAN_BYTES, Span, string_end};
use crate::{SharedBytes, Str, Value, ser};

/// How many values an untrusted text may hold, where an array or an object counts as four. This
/// bounds the memory of its index. 16 MiB of typical records stay below it.
pub const MAX_VALUES: usize = 1 << 22;
const MAX_LEVELS: u8 = 127;

/// A text that is not JSON, or a value that does not fit a type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{fault} at line {line} column {column}")]
    Syntax { fault: String, line: usize, column: usize, is_too_deep: bool },
    #[error("it holds more than {MAX_VALUES} values")]
    TooManyValues,
    #[error("{0}")]
    Mismatch(String),
}

/// Parses JSON from outside, which may start with a byte order mark. A `Vec` is kept, not copied.
pub fn parse(bytes: impl Into<Vec<u8>>) -> Result<Value, Error> {
    parse_shared(bytes.into().into())
}

/// [`parse`] for shared bytes.
pub fn parse_shared(bytes: SharedBytes) -> Result<Value, Error> {
    read(decode(bytes)?, MAX_VALUES)
}

/// [`parse`] with no limit on the number of values. The caller must bound each item's size before
/// it looks inside.
pub fn parse_batch(bytes: impl Into<Vec<u8>>) -> Result<Value, Error> {
    read(decode(bytes.into().into())?, usize::MAX)
}

fn decode(bytes: SharedBytes) -> Result<Str, Error> {
    let text = Str::from_utf8(bytes).map_err(|error| {
        syntax(error.as_bytes(), error.utf8_error().valid_up_to(), "invalid UTF-8", false)
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// The length of the string, number or word that `text` starts with, if that is valid JSON.
pub fn scalar_length(text: &str) -> usize {
    match text.starts_with('"') {
        true => string_end(text.as_bytes(), 0),
        false => text.find([',', ']', '}', ' ', '\t', '\r', '\n']).unwrap_or(text.len()),
    }
}

/// Parses a text that this host wrote, with no limit on the number of values.
pub fn parse_stored(text: impl Into<Str>) -> Result<Value, Error> {
    read(text.into(), usize::MAX)
}

fn read(text: Str, max_values: usize) -> Result<Value, Error> {
    let (value, may_repeat_keys) = check(text, max_values)?;
    match may_repeat_keys {
        // Writing the value from its indexes keeps only the last value of a repeated key.
        true => check(ser::from_indexes(&value).into(), max_values).map(|(value, _)| value),
        false => Ok(value),
    }
}

fn check(text: Str, max_values: usize) -> Result<(Value, bool), Error> {
    if u32::try_from(text.len()).is_err() {
        return Err(Error::TooManyValues);
    }
    let mut validator = Validator::new(&text);
    let depth = validator.document().map_err(|fault| validator.explain(&fault))?;
    if validator.values > max_values {
        return Err(Error::TooManyValues);
    }
    let Validator { output, spans, may_repeat_keys, .. } = validator;
    let text = output.finish(&text);
    let whole = Span { start: 0, end: text.len() as u32, depth };
    Ok((Arc::new(Document::new(text, spans)).value_at(whole), may_repeat_keys))
}

fn syntax(text: &[u8], index: usize, fault: impl ToString, is_too_deep: bool) -> Error {
    let LinePosition { line, column } = LinePosition::find(text, index);
    Error::Syntax { fault: fault.to_string(), line, column, is_too_deep }
}

/// The compact text so far: `written`, and then a range of the input that needs no change.
struct Output<'a> {
    input: &'a str,
    written: String,
    kept_from: usize,
    kept_to: usize,
}

impl Output<'_> {
    fn len(&self) -> usize {
        self.written.len() + self.kept_to - self.kept_from
    }

    /// Adds a token of the input, after the comma or colon that leads to it, if any.
    #[inline(always)]
    fn keep(&mut self, separator: &str, start: usize, end: usize) {
        if start != self.kept_to + separator.len() {
            self.restart_at(start, separator);
        }
        self.kept_to = end;
    }

    fn restart_at(&mut self, index: usize, separator: &str) {
        if self.written.is_empty() {
            self.written.reserve(self.input.len());
        }
        self.written.push_str(&self.input[self.kept_from..self.kept_to]);
        self.written.push_str(separator);
        (self.kept_from, self.kept_to) = (index, index);
    }

    fn finish(mut self, input: &Str) -> Str {
        if self.written.is_empty() && self.len() >= input.len() / 2 {
            return input.slice(self.kept_from..self.kept_to);
        }
        self.restart_at(0, "");
        self.written.shrink_to_fit();
        self.written.into()
    }
}

type Parsed<T> = Result<T, JiterError>;

/// Validates a text, and meanwhile writes its compact form and collects its spans.
struct Validator<'a> {
    input: &'a str,
    /// The tokenizer, whose indexes count from `offset` in the input.
    tokens: Jiter<'a>,
    offset: usize,
    next_backslash: usize,
    output: Output<'a>,
    spans: Vec<Span>,
    values: usize,
    /// The hashes of the keys of the objects that are open.
    keys: Vec<u64>,
    may_repeat_keys: bool,
}

impl<'a> Validator<'a> {
    fn new(input: &'a str) -> Self {
        Self {
            input,
            tokens: Jiter::new(input.as_bytes()),
            offset: 0,
            next_backslash: backslash_from(input, 0),
            output: Output { input, written: String::new(), kept_from: 0, kept_to: 0 },
            spans: Vec::new(),
            values: 0,
            keys: Vec::new(),
            may_repeat_keys: false,
        }
    }

    fn explain(&self, fault: &JiterError) -> Error {
        let (text, index) = (self.input.as_bytes(), self.offset + fault.index);
        match &fault.error_type {
            JiterErrorType::JsonError(fault) => {
                syntax(text, index, fault, *fault == JsonErrorType::RecursionLimitExceeded)
            }
            JiterErrorType::WrongType { .. } => syntax(text, index, "expected value", false),
        }
    }

    fn index(&self) -> usize {
        self.offset + self.tokens.current_index()
    }

    /// Validates the whole text, and returns its depth.
    fn document(&mut self) -> Parsed<u8> {
        let first = self.tokens.peek()?;
        let depth = self.value("", first, 0)?;
        self.tokens.finish().map(|()| depth)
    }

    #[inline(always)]
    fn value(&mut self, separator: &str, first: Peek, level: u8) -> Parsed<u8> {
        let start = self.index();
        self.values += 1;
        match first {
            Peek::String => {
                self.tokens.known_bytes()?;
                return self.string(separator, start, self.index()).map(|_| 0);
            }
            Peek::Array | Peek::Object => return self.container(separator, first, level),
            Peek::True | Peek::False => self.tokens.known_bool(first).map(drop)?,
            Peek::Null => self.tokens.known_null()?,
            _ => {
                if let Err(fault) = self.tokens.known_number_bytes(first) {
                    self.long_number(start, fault)?;
                }
            }
        }
        self.output.keep(separator, start, self.index());
        Ok(0)
    }

    /// Accepts a number of any length. jiter refuses a whole part of over 4,300 digits, so it is
    /// restarted at the last of them.
    #[cold]
    fn long_number(&mut self, start: usize, fault: JiterError) -> Parsed<()> {
        if fault.error_type != JiterErrorType::JsonError(JsonErrorType::NumberOutOfRange) {
            return Err(fault);
        }
        let digits = self.input.bytes().skip(start + 1).take_while(u8::is_ascii_digit);
        self.offset = start + digits.count();
        self.tokens = Jiter::new(&self.input.as_bytes()[self.offset..]);
        self.tokens.next_number_bytes().map(drop)
    }

    /// Outputs the string at `start..end`, which includes its quotes. If it had to be rewritten,
    /// returns its offset in the output.
    #[inline(always)]
    fn string(&mut self, separator: &str, start: usize, end: usize) -> Parsed<Option<usize>> {
        if self.next_backslash < end {
            return self.escaped_string(separator, start, end);
        }
        self.output.keep(separator, start, end);
        Ok(None)
    }

    fn escaped_string(
        &mut self,
        separator: &str,
        start: usize,
        end: usize,
    ) -> Parsed<Option<usize>> {
        let quoted = &self.input.as_bytes()[start..end];
        self.next_backslash = backslash_from(self.input, end);
        let may_be_needless = |at: usize| matches!(quoted.get(at + 1), Some(b'u' | b'/'));
        if !memchr::memchr_iter(b'\\', quoted).any(may_be_needless) {
            self.output.keep(separator, start, end);
            return Ok(None);
        }
        self.output.restart_at(end, separator);
        let (at, mut alone) = (self.output.len(), Jiter::new(quoted));
        let in_input = |fault: JiterError| JiterError {
            index: start - self.offset + fault.index,
            error_type: fault.error_type,
        };
        ser::push_quoted(&mut self.output.written, alone.next_str().map_err(in_input)?);
        Ok(Some(at))
    }

    fn container(&mut self, separator: &str, first: Peek, level: u8) -> Parsed<u8> {
        if level == MAX_LEVELS {
            let error_type = JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded);
            return Err(JiterError { error_type, index: self.tokens.current_index() });
        }
        self.values += 3;
        self.output.keep(separator, self.index(), self.index() + 1);
        let (slot, start) = (self.spans.len(), self.output.len() as u32 - 1);
        self.spans.push(Span { start, end: start, depth: 0 });
        let inner =
            if first == Peek::Array { self.items(level + 1) } else { self.members(level + 1) };
        let depth = inner? + 1;
        self.output.keep("", self.index() - 1, self.index());
        match self.output.len() as u32 {
            end if end - start < MIN_SPAN_BYTES => self.spans.truncate(slot),
            end => self.spans[slot] = Span { start, end, depth },
        }
        Ok(depth)
    }

    fn items(&mut self, level: u8) -> Parsed<u8> {
        let (mut next, mut separator, mut depth) = (self.tokens.known_array()?, "", 0);
        while let Some(first) = next {
            depth = depth.max(self.value(separator, first, level)?);
            (next, separator) = (self.tokens.array_step()?, ",");
        }
        Ok(depth)
    }

    fn members(&mut self, level: u8) -> Parsed<u8> {
        const HASHER: foldhash::fast::FixedState = foldhash::fast::FixedState::with_seed(0);
        let input = self.input.as_bytes();
        let with_quotes = |key: &[u8]| {
            let start = key.as_ptr().addr() - input.as_ptr().addr() - 1;
            (start, start + key.len() + 2)
        };
        let (mut next, mut separator) = (self.tokens.next_object_bytes()?.map(with_quotes), "");
        let (outer_keys, mut depth) = (self.keys.len(), 0);
        // One bit for each hash, which spares most objects any comparison of their keys.
        let (mut seen, mut shared_bits) = (0_u128, 0);
        while let Some((start, end)) = next {
            let hash = HASHER.hash_one(match self.string(separator, start, end)? {
                Some(at) => &self.output.written.as_bytes()[at..],
                None => &input[start..end],
            });
            shared_bits |= seen & 1 << (hash >> 57);
            seen |= 1 << (hash >> 57);
            self.keys.push(hash);
            let first = self.tokens.peek()?;
            depth = depth.max(self.value(":", first, level)?);
            (next, separator) = (self.tokens.next_key_bytes()?.map(with_quotes), ",");
        }
        if shared_bits != 0 {
            let keys = &mut self.keys[outer_keys..];
            keys.sort_unstable();
            self.may_repeat_keys |= keys.windows(2).any(|pair| pair[0] == pair[1]);
        }
        self.keys.truncate(outer_keys);
        Ok(depth)
    }
}

fn backslash_from(text: &str, from: usize) -> usize {
    memchr::memchr(b'\\', &text.as_bytes()[from..]).map_or(usize::MAX, |found| from + found)
}
