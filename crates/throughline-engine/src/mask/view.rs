//! Applies a mask to a text, a JSON value or a failure.

use std::collections::BTreeSet;

use throughline_json::{Array, Object, Str, Value, leaves};
use throughline_protocol::Failure;
use throughline_protocol::text::REDACTED;

use super::patterns::LONG_BYTES;
use super::{Mask, Origin, replace};

/// The masked values that have passed the filter `reveal`.
#[derive(Debug, Default)]
pub(crate) struct Revealed(BTreeSet<Vec<u8>>);

/// A mask without the values that have been revealed.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    mask: &'a Mask,
    revealed: &'a Revealed,
    is_for_errors: bool,
}

impl Mask {
    pub(crate) fn view(&self) -> View<'_> {
        static NOTHING: Revealed = Revealed(BTreeSet::new());
        self.view_with(&NOTHING)
    }

    pub(crate) fn view_with<'a>(&'a self, revealed: &'a Revealed) -> View<'a> {
        View { mask: self, revealed, is_for_errors: false }
    }

    /// The masked values that occur in `values`, apart from stored secrets.
    pub(crate) fn revealed_in(&self, values: &[Value]) -> Revealed {
        let mut revealed = Revealed::default();
        for text in values.iter().take_while(|_| !self.is_empty()).flat_map(leaves) {
            self.find(text.as_bytes(), |pattern, origin| {
                origin == Origin::Fetched && revealed.0.insert(pattern.to_vec())
            });
        }
        revealed
    }
}

impl View<'_> {
    /// The view for error messages, which also masks [`Origin::Unread`] values.
    pub fn of_errors(self) -> Self {
        Self { is_for_errors: true, ..self }
    }

    /// Masks in place, and returns whether anything changed.
    pub fn hide<T: Maskable>(self, shown: &mut T) -> bool {
        let masked = if self.mask.is_empty() { None } else { shown.masked(self) };
        masked.map(|masked| *shown = masked).is_some()
    }

    /// A masked copy.
    pub fn of<T: Maskable + Clone>(self, value: &T) -> T {
        let mut shown = value.clone();
        self.hide(&mut shown);
        shown
    }

    /// The parts of a value that are masked, as they are spelt there.
    pub fn hidden_in(self, value: &Value) -> BTreeSet<String> {
        let is_hidden = !self.mask.is_empty() && self.mask.may_be_in_json(&value.to_shared_text());
        let texts = leaves(value).take_while(|_| is_hidden).flat_map(|text| {
            let ranges =
                self.mask.find(text.as_bytes(), |pattern, origin| self.accepts(pattern, origin));
            ranges.into_iter().map(|range| {
                &text[text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end)]
            })
        });
        texts.map(str::to_owned).collect()
    }

    fn accepts(self, pattern: &[u8], origin: Origin) -> bool {
        match origin {
            Origin::Unread => self.is_for_errors,
            Origin::Fetched => !self.revealed.0.contains(pattern),
            Origin::Secret => true,
        }
    }

    fn text(self, text: &str) -> Option<String> {
        self.mask_text_if(text, |_, _| true)
    }

    /// Masks a member's name. A short fetched value often equals a name by chance, and is left
    /// alone.
    fn name(self, name: &str) -> Option<String> {
        self.mask_text_if(name, |pattern, origin| {
            origin == Origin::Secret || pattern.len() >= LONG_BYTES
        })
    }

    fn mask_text_if(self, text: &str, accepts: impl Fn(&[u8], Origin) -> bool) -> Option<String> {
        let accepts =
            |pattern: &[u8], origin| accepts(pattern, origin) && self.accepts(pattern, origin);
        let ranges = self.mask.find(text.as_bytes(), accepts);
        (!ranges.is_empty()).then(|| replace(text, &ranges, 0).0)
    }
}

pub(crate) trait Maskable: Sized {
    /// A masked copy, or `None` if there is nothing to mask.
    fn masked(&self, view: View) -> Option<Self>;
}

impl Maskable for String {
    fn masked(&self, view: View) -> Option<Self> {
        view.text(self)
    }
}

impl Maskable for Value {
    fn masked(&self, view: View) -> Option<Self> {
        match self {
            Self::Null | Self::Bool(_) => None,
            Self::Number(number) => view.text(number.as_str()).map(|_| REDACTED.into()),
            Self::String(text) => view.text(text).map(Self::from),
            _ if !view.mask.may_be_in_json(&self.to_shared_text()) => None,
            Self::Array(items) => {
                let mut shown = Vec::clone(items);
                let has_changed =
                    shown.iter_mut().fold(false, |changed, item| view.hide(item) | changed);
                has_changed.then(|| Self::Array(shown.into()))
            }
            Self::Object(members) => members.masked(view).map(Self::Object),
        }
    }
}

impl Maskable for Array {
    fn masked(&self, view: View) -> Option<Self> {
        Value::Array(self.clone()).masked(view)?.as_array().cloned().map(Self::from)
    }
}

impl Maskable for Object {
    fn masked(&self, view: View) -> Option<Self> {
        let (mut masked, mut has_changed) = (Self::new(), false);
        for (name, member) in self.iter() {
            // An HTTP status is never masked, even if a secret has the same digits.
            let is_status = name == "status" && member.is_number();
            let shown = if is_status { None } else { member.masked(view) };
            let shown_name = view.name(name).map(|name| match masked.contains_key(&name) {
                true => format!("{name} {}", masked.len()),
                false => name,
            });
            has_changed |= shown.is_some() || shown_name.is_some();
            let name = shown_name.map_or_else(|| name.clone(), Str::from);
            masked.insert(name, shown.unwrap_or_else(|| member.clone()));
        }
        has_changed.then_some(masked)
    }
}

/// The details `reason` and `status` are written by the host, and are not masked.
impl Maskable for Failure {
    fn masked(&self, view: View) -> Option<Self> {
        let (view, mut shown) = (view.of_errors(), self.clone());
        let details = shown.details.iter_mut().flat_map(|details| details.iter_mut());
        let details = details.filter(|(name, _)| !matches!(name.as_str(), "reason" | "status"));
        let has_changed = details.fold(false, |changed, (_, detail)| view.hide(detail) | changed);
        (view.hide(&mut shown.message) | has_changed).then_some(shown)
    }
}

impl<T: Maskable> Maskable for Option<T> {
    fn masked(&self, view: View) -> Option<Self> {
        self.as_ref()?.masked(view).map(Some)
    }
}
