//! Finds the members of an array or an object in a text that has been checked and made compact.

use std::cell::Cell;
use std::sync::Arc;

use jiter::Jiter;

use crate::shared::Shared;
use crate::{Array, Number, Object, Str, Value};

/// A document keeps the span of each array or object of at least this size, so that a scan can skip
/// it.
pub(crate) const MIN_SPAN_BYTES: u32 = 48;

thread_local! {
    static INDEXED: Cell<usize> = const { Cell::new(0) };
}

/// About how much memory this thread has put into indexes so far. The difference between two
/// readings is what the work between them added to the values that it read.
pub fn bytes_indexed() -> usize {
    INDEXED.get()
}

pub(crate) fn count_indexed(bytes: usize) {
    INDEXED.set(INDEXED.get().wrapping_add(bytes));
}

/// Where a value lies in its document.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
    pub depth: u8,
}

/// A valid, compact JSON text, which the values inside it share.
pub(crate) struct Document {
    text: Str,
    /// The spans of its large arrays and objects, in the order of their starts.
    spans: Box<[Span]>,
}

/// An array or an object in a document.
#[derive(Clone)]
pub(crate) struct Slice {
    document: Arc<Document>,
    span: Span,
}

impl Document {
    pub fn new(text: Str, spans: Vec<Span>) -> Self {
        /// The memory of the document itself and of its root value.
        const OWN_BYTES: usize = 256;
        count_indexed(OWN_BYTES + size_of_val(&*spans));
        Self { text, spans: spans.into() }
    }

    pub fn value_at(self: &Arc<Self>, span: Span) -> Value {
        let (start, end) = (span.start as usize, span.end as usize);
        let slice = || (end - start > 2).then(|| Slice { document: Arc::clone(self), span });
        match self.text.as_bytes()[start] {
            b'[' => Value::Array(Array(slice().map(Shared::of_text).unwrap_or_default())),
            b'{' => Value::Object(Object(slice().map(Shared::of_text).unwrap_or_default())),
            b'"' => Value::String(self.string_at(span)),
            b't' => Value::Bool(true),
            b'f' => Value::Bool(false),
            b'n' => Value::Null,
            _ => Value::Number(Number(self.text.slice(start..end))),
        }
    }

    fn string_at(&self, span: Span) -> Str {
        let (start, end) = (span.start as usize, span.end as usize);
        let quoted = &self.text.as_bytes()[start..end];
        if !quoted.contains(&b'\\') {
            return self.text.slice(start + 1..end - 1);
        }
        count_indexed(quoted.len());
        Jiter::new(quoted).next_str().unwrap_or_default().into()
    }
}

impl Slice {
    pub fn text(&self) -> &str {
        &self.document.text[self.span.start as usize..self.span.end as usize]
    }

    /// The slice's text as a shared string, unless that would keep a much larger text in memory.
    pub fn shared_text(&self) -> Option<Str> {
        let text = self.document.text.slice(self.span.start as usize..self.span.end as usize);
        (text.capacity() <= text.len() + text.len() / 4).then_some(text)
    }

    pub fn depth(&self) -> usize {
        self.span.depth.into()
    }

    pub fn items(&self) -> impl Iterator<Item = Value> {
        self.parts().map(|span| self.document.value_at(span))
    }

    pub fn members(&self) -> impl Iterator<Item = (Str, Value)> {
        let (document, mut parts) = (&self.document, self.parts());
        std::iter::from_fn(move || {
            Some((document.string_at(parts.next()?), document.value_at(parts.next()?)))
        })
    }

    /// The member whose key is written as `key`, between its quotes.
    pub fn find(&self, key: &str) -> Option<Value> {
        let (text, mut parts) = (self.document.text.as_bytes(), self.parts());
        loop {
            let (name, value) = (parts.next()?, parts.next()?);
            if &text[name.start as usize + 1..name.end as usize - 1] == key.as_bytes() {
                return Some(self.document.value_at(value));
            }
        }
    }

    /// An array's items, or an object's keys and values in turn.
    fn parts(&self) -> impl Iterator<Item = Span> {
        let text = &self.document.text.as_bytes()[..self.span.end as usize];
        let (mut start, mut spans) = (self.span.start + 1, &*self.document.spans);
        std::iter::from_fn(move || {
            let at = start as usize;
            let (end, depth) = match *text.get(at)? {
                b'"' => (string_end(text, at), 0),
                b'[' | b'{' => {
                    spans = spans_from(spans, start);
                    match spans.first().filter(|span| span.start == start) {
                        Some(span) => (span.end as usize, span.depth),
                        None => container_end(text, at),
                    }
                }
                _ => {
                    let is_end = |byte: &u8| matches!(byte, b',' | b']' | b'}');
                    (at + text[at..].iter().position(is_end)?, 0)
                }
            };
            let span = Span { start, end: end as u32, depth };
            start = span.end + 1;
            Some(span)
        })
    }
}

/// The spans that start at `start` or later. In a list of records the first is usually among the
/// next few, so those are tried before a binary search.
fn spans_from(spans: &[Span], start: u32) -> &[Span] {
    let near = spans.iter().take(4).position(|span| span.start >= start);
    &spans[near.unwrap_or_else(|| spans.partition_point(|span| span.start < start))..]
}

/// The index past the string that opens at `start`.
#[inline]
pub(crate) fn string_end(text: &[u8], start: usize) -> usize {
    /// This many bytes are searched one by one, since most strings are too short for a vectorised
    /// search to pay.
    const SHORT: usize = 16;
    let mut at = start + 1;
    while let Some(rest) = text.get(at..) {
        let near = rest.iter().take(SHORT).position(|byte| matches!(byte, b'"' | b'\\'));
        let Some(found) = near.or_else(|| memchr::memchr2(b'"', b'\\', rest)) else { break };
        if rest[found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    text.len()
}

/// The index past the array or object that opens at `at`, and how deeply it nests.
fn container_end(text: &[u8], mut at: usize) -> (usize, u8) {
    let (mut open, mut depth) = (0, 0);
    while let Some(byte) = text.get(at) {
        at = if *byte == b'"' { string_end(text, at) } else { at + 1 };
        match byte {
            b'[' | b'{' => open += 1,
            b']' | b'}' if open == 1 => break,
            b']' | b'}' => open -= 1,
            _ => {}
        }
        depth = depth.max(open);
    }
    (at, depth)
}
