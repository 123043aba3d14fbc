//! Hides secrets in what comes back from a call.
//!
//! A secret is found as it is and in base64, and either of those JSON-escaped or percent-encoded
//! in any spelling. Other transformations, such as hex or a hash, are not recognised.

mod reading;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use data_encoding::{BASE64_NOPAD, BASE64URL_NOPAD};
use http::{HeaderMap, HeaderValue};
use memchr::memmem;
use throughline_json::{self as json, Object, Value};
use throughline_protocol::Failure;
use throughline_protocol::text::REDACTED;

use reading::Reading;

/// Less base64 than this would match ordinary words. A secret of four bytes has this much.
const SHORTEST_BASE64: usize = 4;

/// The secrets of one call. With none, it costs nothing and changes nothing.
#[derive(Clone, Default)]
pub struct Mask {
    forms: Vec<String>,
}

impl Mask {
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut forms = Vec::new();
        for secret in secrets {
            // Servers drop the space around a value, and what is left is no less secret.
            let secret = secret.as_ref().trim();
            forms.extend(base64_forms(secret));
            forms.extend((!secret.is_empty()).then(|| secret.to_owned()));
        }
        forms.sort();
        forms.dedup();
        Self { forms }
    }

    pub fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match self.find(bytes).as_slice() {
            [] => bytes.into(),
            found => replace(bytes, found, 0).0.into(),
        }
    }

    /// Mask a text before shortening it: half a secret is not recognised.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
        }
    }

    /// A reply's body. JSON stays JSON, and a body without a secret keeps its very bytes.
    pub fn body(&self, body: Bytes) -> Bytes {
        if self.forms.is_empty() {
            return body;
        }
        let Ok(mut value) = json::parse(&body[..]) else {
            return match self.bytes(&body) {
                Cow::Borrowed(_) => body,
                Cow::Owned(masked) => masked.into(),
            };
        };
        // Parsing drops the first of two members with one name, so the bytes are searched as well.
        let is_changed =
            self.may_be_in_json(json::to_text(&value).as_bytes()) && self.json(&mut value);
        if is_changed || self.is_in(&body) { json::to_text(&value).into() } else { body }
    }

    /// Searches the whole text as [`Mask::json`] searches each string, and so needs no index.
    fn may_be_in_json(&self, text: &[u8]) -> bool {
        self.is_in(text) || Reading::of_json(text).is_some_and(|strings| self.is_in(&strings.text))
    }

    /// Masks keys and strings. Any other value that spells a secret, such as a number or an object
    /// that is itself the secret, becomes the marker. Returns whether anything changed.
    pub fn json(&self, value: &mut Value) -> bool {
        !self.forms.is_empty() && (self.strings(value) | self.other_values(value))
    }

    /// A header whose name holds a secret is dropped. Names arrive in lower case.
    pub fn headers(&self, headers: &mut HeaderMap) {
        let lowered: Vec<_> = self.forms.iter().map(|form| form.to_ascii_lowercase()).collect();
        let telling = |name: &str| lowered.iter().any(|form| name.contains(form));
        for name in Vec::from_iter(headers.keys().filter(|name| telling(name.as_str())).cloned()) {
            headers.remove(name);
        }
        for value in headers.values_mut() {
            if let Cow::Owned(masked) = self.bytes(value.as_bytes()) {
                *value = masked.try_into().unwrap_or(HeaderValue::from_static(REDACTED));
            }
        }
    }

    /// Masks the message and the details, except the `reason`, which is the host's own word.
    pub fn failure(&self, mut failure: Failure) -> Failure {
        failure.message = self.quoting(&failure.message);
        for (name, detail) in failure.details.iter_mut().flat_map(|details| details.iter_mut()) {
            if name != "reason" {
                self.json(detail);
            }
        }
        failure
    }

    /// For a text that comes in pieces.
    pub fn stream(&self) -> MaskedStream<'_> {
        MaskedStream { mask: self, held: String::new(), hidden: 0 }
    }

    /// A message, whose quotations may have been cut short in the middle of a secret.
    fn quoting(&self, message: &str) -> String {
        let masked = self.text(message);
        let parts = masked.split_inclusive('…').map(|part| match part.strip_suffix('…') {
            Some(cut) => self.stream().push(cut) + "…",
            None => part.to_owned(),
        });
        parts.collect()
    }

    fn strings(&self, value: &mut Value) -> bool {
        match value {
            Value::String(text) => match self.text(text) {
                Cow::Borrowed(_) => false,
                Cow::Owned(masked) => {
                    *text = masked.into();
                    true
                }
            },
            Value::Object(members) if members.keys().any(|key| self.is_in(key.as_bytes())) => {
                let renamed = std::mem::take(members).into_iter();
                let renamed = renamed.map(|(key, member)| (self.text(&key).into_owned(), member));
                *members = Object::from_iter(renamed);
                in_children(value, |child| self.strings(child));
                true
            }
            _ => in_children(value, |child| self.strings(child)),
        }
    }

    fn other_values(&self, value: &mut Value) -> bool {
        let spelt = |value: &Value| {
            let text = json::to_text(value);
            self.forms.iter().filter(move |form| !REDACTED.contains(*form) && text.contains(*form))
        };
        if value.is_string() || spelt(value).next().is_none() {
            return false;
        }
        let changed = in_children(value, |child| self.other_values(child));
        // Without punctuation, a container spells it only by chance, as `["a\nope"]` does `nope`.
        let is_scalar = !value.is_array() && !value.is_object();
        let is_secret = spelt(value).any(|form| is_scalar || form.contains(['{', '[', ',', ':']));
        if is_secret {
            *value = REDACTED.into();
        }
        changed || is_secret
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        !self.find(bytes).is_empty()
    }

    /// Where the secrets are, in the order of their starts. They may overlap.
    fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if self.forms.is_empty() {
            return found;
        }
        for reading in Reading::all(bytes) {
            for form in &self.forms {
                let starts = starts(&reading.text, form.as_bytes());
                found.extend(starts.map(|at| reading.source(at)..reading.source(at + form.len())));
            }
        }
        found.sort_by_key(|range| range.start);
        found
    }
}

impl std::fmt::Debug for Mask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mask").finish_non_exhaustive()
    }
}

/// Lets a text through as it comes, and holds back only an end that could begin a secret.
pub struct MaskedStream<'a> {
    mask: &'a Mask,
    held: String,
    /// How much of the held text a marker that is already out stands for.
    hidden: usize,
}

impl MaskedStream<'_> {
    /// Returns what is now safe to show, which may be nothing.
    pub fn push(&mut self, piece: &str) -> String {
        if self.mask.forms.is_empty() {
            return piece.to_owned();
        }
        self.held.push_str(piece);
        let readings = Reading::all(self.held.as_bytes());
        let open = readings.iter().map(|reading| reading.open_from(&self.mask.forms)).min();
        // An escape that was cut in two would read differently afterwards.
        let whole = |at, reading: &Reading| reading.start_of_escape(at);
        let settled = readings.iter().fold(open.unwrap_or_default(), whole);
        self.release(self.held.floor_char_boundary(settled))
    }

    /// Returns the rest. If the text was cut short, drop the stream instead: the rest may be most
    /// of a secret.
    pub fn finish(mut self) -> String {
        self.release(self.held.len())
    }

    fn release(&mut self, length: usize) -> String {
        let mut found = self.mask.find(self.held.as_bytes());
        found.retain(|range| range.start < length);
        let (masked, hidden) = replace(&self.held.as_bytes()[..length], &found, self.hidden);
        self.hidden = hidden.saturating_sub(length);
        self.held.drain(..length);
        String::from_utf8_lossy(&masked).into_owned()
    }
}

/// Enough of the places where `form` starts to cover all of them. Of those that overlap a match it
/// takes only the last, so that a secret which repeats itself costs no more than another.
fn starts<'a>(text: &'a [u8], form: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let (forward, backward) = (memmem::Finder::new(form), memmem::FinderRev::new(form));
    std::iter::successors(forward.find(text), move |at| {
        let (next, end) = (at + 1, at + form.len());
        let overlapping = backward.rfind(&text[next..text.len().min(end + form.len() - 1)]);
        overlapping.map(|last| next + last).or_else(|| Some(end + forward.find(&text[end..])?))
    })
}

/// Puts one marker for each group of ranges that overlap, and leaves out the first `hidden` bytes.
/// Also returns where the last range ends, which may be past the bytes.
fn replace(bytes: &[u8], found: &[Range<usize>], mut hidden: usize) -> (Vec<u8>, usize) {
    let mut masked = Vec::with_capacity(bytes.len());
    for range in found {
        if let Some(before) = bytes.get(hidden..range.start) {
            masked.extend_from_slice(before);
            masked.extend_from_slice(REDACTED.as_bytes());
        }
        hidden = hidden.max(range.end);
    }
    masked.extend_from_slice(bytes.get(hidden..).unwrap_or_default());
    (masked, hidden)
}

/// The characters that the secret alone decides, for each place that it can have in a group of
/// three bytes.
fn base64_forms(secret: &str) -> impl Iterator<Item = String> {
    let form = move |offset: usize, encoding: &data_encoding::Encoding| {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        encoding.encode(&shifted).get(own).map(str::to_owned)
    };
    (0..3)
        .flat_map(move |offset| [form(offset, &BASE64_NOPAD), form(offset, &BASE64URL_NOPAD)])
        .flatten()
        .filter(|form| form.len() >= SHORTEST_BASE64)
}

/// Visits every child, and returns whether any visit said so.
fn in_children(value: &mut Value, mut visit: impl FnMut(&mut Value) -> bool) -> bool {
    let visit = |changed, child| visit(child) | changed;
    match value {
        Value::Array(items) => items.iter_mut().fold(false, visit),
        Value::Object(members) => members.values_mut().fold(false, visit),
        _ => false,
    }
}
