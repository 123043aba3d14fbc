//! A JSON value, and the ways to look into one.

use std::{fmt, ops};

use crate::index::Slice;
use crate::shared::Measure;
use crate::{Array, Number, Object, Str, ser};

/// A JSON value that is cheap to clone. It displays as compact JSON, or under `{:#}` as indented
/// JSON.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Str),
    Array(Array),
    Object(Object),
}

macro_rules! views {
    ($($variant:ident: $is:ident, $as:ident -> $type:ty;)+) => {$(
        pub fn $is(&self) -> bool {
            matches!(self, Self::$variant(_))
        }

        pub fn $as(&self) -> Option<&$type> {
            if let Self::$variant(inner) = self { Some(inner) } else { None }
        }
    )+};
}

impl Value {
    views! {
        Number: is_number, as_number -> Number;
        String: is_string, as_str -> str;
        Array: is_array, as_array -> Vec<Self>;
        Object: is_object, as_object -> Object;
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self, Self::Bool(_))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.as_number()?.as_u64()
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    pub fn as_f64(&self) -> Option<f64> {
        self.as_number()?.as_f64()
    }

    pub fn as_array_mut(&mut self) -> Option<&mut Vec<Self>> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub fn as_object_mut(&mut self) -> Option<&mut Object> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    pub fn get(&self, key: impl Key) -> Option<&Self> {
        key.within(self)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.as_object_mut()?.get_mut(key)
    }

    /// Follows a JSON pointer.
    pub fn pointer(&self, pointer: &str) -> Option<&Self> {
        segments(pointer)?.try_fold(self, |value, segment| match value {
            Self::Array(items) => items.get(segment.parse::<usize>().ok()?),
            other => other.get(segment),
        })
    }

    pub fn pointer_mut(&mut self, pointer: &str) -> Option<&mut Self> {
        segments(pointer)?.try_fold(self, |value, segment| match value {
            Self::Array(items) => items.get_mut(segment.parse::<usize>().ok()?),
            other => other.get_mut(&segment),
        })
    }

    pub fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    /// The value's size as compact JSON. An array or an object computes it at most once.
    pub fn size(&self) -> usize {
        self.measure().size
    }

    /// How deeply arrays and objects nest in the value. A scalar has a depth of 0.
    pub fn depth(&self) -> usize {
        match self {
            Self::Array(_) | Self::Object(_) => self.measure().depth,
            _ => 0,
        }
    }

    pub(crate) fn measure(&self) -> Measure {
        let size = match self {
            Self::Array(items) => return items.0.measure(),
            Self::Object(members) => return members.0.measure(),
            Self::Null | Self::Bool(true) => 4,
            Self::Bool(false) => 5,
            Self::Number(number) => number.as_str().len(),
            Self::String(text) => ser::quoted_size(text),
        };
        Measure { size, depth: 0 }
    }

    /// The value as compact JSON. It shares the parsed text if the value makes up most of that.
    pub fn to_shared_text(&self) -> Str {
        let slice = match self {
            Self::Array(items) => items.0.slice(),
            Self::Object(members) => members.0.slice(),
            _ => None,
        };
        slice.and_then(Slice::shared_text).unwrap_or_else(|| ser::to_text(self).into())
    }

    /// A copy that shares no text, so that keeping a small part does not keep a large document in
    /// memory.
    pub fn detached(&self) -> Self {
        crate::parse_stored(ser::to_text(self)).unwrap_or_else(|_| self.clone())
    }
}

fn segments(pointer: &str) -> Option<impl Iterator<Item = String>> {
    let mut segments = pointer.split('/');
    segments.next().filter(|before| before.is_empty())?;
    Some(segments.map(|segment| segment.replace("~1", "/").replace("~0", "~")))
}

impl std::str::FromStr for Value {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        crate::parse(text)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let compact = ser::to_text(self);
        if out.alternate() { ser::write_indented(out, &compact) } else { out.write_str(&compact) }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// A member's name or an item's index.
pub trait Key {
    fn within<'a>(&self, value: &'a Value) -> Option<&'a Value>;
}

impl Key for usize {
    fn within<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        value.as_array()?.get(*self)
    }
}

macro_rules! names {
    ($($type:ty),+) => {$(
        impl Key for $type {
            fn within<'a>(&self, value: &'a Value) -> Option<&'a Value> {
                value.as_object()?.get(self)
            }
        }
    )+};
}

names!(str, String, Str);

impl<K: Key + ?Sized> Key for &K {
    fn within<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        (**self).within(value)
    }
}

/// A missing member or item reads as null.
impl<K: Key> ops::Index<K> for Value {
    type Output = Self;

    fn index(&self, key: K) -> &Self {
        self.get(key).unwrap_or(&Self::Null)
    }
}

/// A missing member is added, and a value that is no object first becomes an empty one.
impl ops::IndexMut<&str> for Value {
    fn index_mut(&mut self, key: &str) -> &mut Self {
        match self {
            Self::Object(members) => members.entry(key.into()).or_default(),
            other => {
                *other = Object::new().into();
                &mut other[key]
            }
        }
    }
}

/// A shorter array is filled up with nulls, and a value that is no array first becomes an empty one.
impl ops::IndexMut<usize> for Value {
    fn index_mut(&mut self, index: usize) -> &mut Self {
        match self {
            Self::Array(items) => {
                let length = items.len().max(index + 1);
                items.resize(length, Self::Null);
                &mut items[index]
            }
            other => {
                *other = Array::new().into();
                &mut other[index]
            }
        }
    }
}

/// The strings and the numbers in a value, in order.
pub fn leaves(value: &Value) -> Box<dyn Iterator<Item = &str> + '_> {
    match value {
        Value::Null | Value::Bool(_) => Box::new(std::iter::empty()),
        Value::Number(number) => Box::new(std::iter::once(number.as_str())),
        Value::String(text) => Box::new(std::iter::once(text.as_str())),
        Value::Array(items) => Box::new(items.iter().flat_map(leaves)),
        Value::Object(members) => Box::new(members.values().flat_map(leaves)),
    }
}
