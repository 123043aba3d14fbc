//! Writing JSON.
//!
//! serde has no way to say "this is JSON already". A number or a slice is therefore serialised as
//! bytes, which [`to_text`] copies as they are.

use std::{fmt, io};

use serde::{Serialize, Serializer};

use crate::index::string_end;
use crate::{Array, Number, Object, Value};

struct BytesAreJson;

impl serde_json::ser::Formatter for BytesAreJson {
    fn write_byte_array<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        json: &[u8],
    ) -> io::Result<()> {
        out.write_all(json)
    }
}

/// A buffer that leaves room after a large piece, so that the few bytes which close it do not
/// double its size.
struct Buffer(Vec<u8>);

impl io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > self.0.capacity() {
            self.0.reserve(bytes.len() + 128);
        }
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Compact JSON. The serialiser fails only on a map whose keys are not strings, and no type here
/// has one.
pub fn to_text(value: &(impl Serialize + ?Sized)) -> String {
    let mut out = Buffer(Vec::with_capacity(128));
    let written =
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, BytesAreJson));
    written.ok().and_then(|()| String::from_utf8(out.0).ok()).unwrap_or_default()
}

/// A copy of `value`, which shares nothing with it.
pub fn to_value(value: &(impl Serialize + ?Sized)) -> Value {
    crate::parse_stored(to_text(value)).unwrap_or_default()
}

/// Writes compact JSON with a line for each item and member, and two spaces for each level.
pub fn write_indented(out: &mut impl fmt::Write, compact: &str) -> fmt::Result {
    let (text, mut at, mut level) = (compact.as_bytes(), 0, 0_usize);
    while let Some(&byte) = text.get(at) {
        let end = match (byte, text.get(at + 1)) {
            (b'"', _) => string_end(text, at),
            (b'[', Some(b']')) | (b'{', Some(b'}')) => at + 2,
            _ => compact.ceil_char_boundary(at + 1),
        };
        let token = &compact[at..end];
        match token {
            "[" | "{" | "," => {
                level += usize::from(token != ",");
                write!(out, "{token}\n{:1$}", "", 2 * level)?;
            }
            "]" | "}" => {
                level = level.saturating_sub(1);
                write!(out, "\n{:1$}{token}", "", 2 * level)?;
            }
            ":" => out.write_str(": ")?,
            _ => out.write_str(token)?,
        }
        at = end;
    }
    Ok(())
}

fn needs_escape(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..0x20)
}

/// Whether the text needs no escapes.
pub(crate) fn is_plain(text: &str) -> bool {
    // Without an early exit, this is vectorised.
    !text.bytes().fold(false, |found, byte| found | needs_escape(byte))
}

pub(crate) fn quoted_size(text: &str) -> usize {
    let size = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
        ..0x20 => 6,
        _ => 1,
    };
    2 + if is_plain(text) { text.len() } else { text.bytes().map(size).sum() }
}

pub(crate) fn push_quoted(out: &mut String, text: &str) {
    match is_plain(text) {
        true => out.extend(["\"", text, "\""]),
        false => out.push_str(&to_text(text)),
    }
}

/// A value that is written from its indexes, and not copied from its text.
pub(crate) struct Rewritten {
    pub value: Value,
    /// Whether keys are sorted, and exponents written as `e+1` and `e-1`.
    pub is_canonical: bool,
}

pub(crate) fn from_indexes(value: &Value) -> String {
    to_text(&Rewritten { value: value.clone(), is_canonical: false })
}

impl Serialize for Rewritten {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Self { value, is_canonical: self.is_canonical };
        match &self.value {
            Value::Array(items) => out.collect_seq(items.scan().map(inner)),
            Value::Object(members) => {
                // The index is made on a copy, and so is gone as soon as the object is written.
                let mut members = Vec::from_iter(Object(members.0.without_index()));
                if self.is_canonical {
                    members.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
                }
                out.collect_map(members.into_iter().map(|(key, value)| (key, inner(value))))
            }
            Value::Number(number) if self.is_canonical => {
                match number.as_str().split_once(['e', 'E']) {
                    Some((digits, power)) => {
                        let sign = if power.starts_with(['+', '-']) { "" } else { "+" };
                        out.serialize_bytes(format!("{digits}e{sign}{power}").as_bytes())
                    }
                    None => number.serialize(out),
                }
            }
            other => other.serialize(out),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(flag) => out.serialize_bool(*flag),
            Self::Number(number) => number.serialize(out),
            Self::String(text) => out.serialize_str(text),
            Self::Array(items) => items.serialize(out),
            Self::Object(members) => members.serialize(out),
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(self.0.as_bytes())
    }
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.slice() {
            Some(slice) => out.serialize_bytes(slice.text().as_bytes()),
            None => out.collect_seq(self),
        }
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.slice() {
            Some(slice) => out.serialize_bytes(slice.text().as_bytes()),
            None => out.collect_map(self),
        }
    }
}
