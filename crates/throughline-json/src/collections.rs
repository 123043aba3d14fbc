//! Arrays and objects. Dereferencing one to its items or members builds its index.

use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasherDefault;
use std::ops::{Deref, DerefMut};

use indexmap::IndexMap;

use crate::index::Slice;
use crate::shared::{Measure, Parts, Shared};
use crate::{Str, Value, ser};

type Items = Vec<Value>;
type Members = IndexMap<Str, Value, BuildHasherDefault<ahash::AHasher>>;

#[derive(Clone, Default, PartialEq)]
pub struct Array(pub(crate) Shared<Items>);

/// A JSON object. Its members keep their order, which does not count for equality.
#[derive(Clone, Default, PartialEq)]
pub struct Object(pub(crate) Shared<Members>);

impl Array {
    pub const fn new() -> Self {
        Self(Shared::EMPTY)
    }

    /// The items, without making an index.
    pub fn scan(&self) -> impl Iterator<Item = Value> {
        let built = self.0.slice().is_none().then(|| self.iter().cloned());
        self.0.slice().map(Slice::items).into_iter().flatten().chain(built.into_iter().flatten())
    }
}

impl Object {
    /// The size of the largest object that [`Object::find`] scans.
    pub const SCANNED_BYTES: usize = 4096;

    pub const fn new() -> Self {
        Self(Shared::EMPTY)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.parts().get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.0.parts_mut().get_mut(key)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Like `get`, but scans a small object instead of indexing it. That is quicker for one look at
    /// each record of a list, and takes no memory.
    pub fn find(&self, key: &str) -> Option<Cow<'_, Value>> {
        let unindexed = self.0.slice().filter(|_| self.0.parts_if_known().is_none());
        match unindexed.filter(|slice| slice.text().len() <= Self::SCANNED_BYTES) {
            Some(slice) if ser::is_plain(key) => slice.find(key).map(Cow::Owned),
            _ => self.get(key).map(Cow::Borrowed),
        }
    }

    pub fn insert(&mut self, key: impl Into<Str>, value: Value) -> Option<Value> {
        self.0.parts_mut().insert(key.into(), value)
    }

    /// Removes a member, and keeps the order of the others.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.contains_key(key).then(|| self.shift_remove(key))?
    }

    pub fn into_values(self) -> impl Iterator<Item = Value> {
        self.0.into_parts().into_values()
    }
}

/// The memory that a value takes in an index, beside its text.
fn index_bytes(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::Array(_) => Shared::<Items>::NODE_BYTES,
            Value::Object(_) => Shared::<Members>::NODE_BYTES,
            _ => 0,
        }
}

impl Parts for Items {
    fn none() -> &'static Self {
        const { &Vec::new() }
    }

    fn read(slice: &Slice) -> (Self, usize) {
        let mut items = Vec::from_iter(slice.items());
        items.shrink_to_fit();
        let bytes = items.iter().map(index_bytes).sum();
        (items, bytes)
    }

    fn measure(&self) -> Measure {
        Measure::around(self.iter().map(Value::measure))
    }
}

impl Parts for Members {
    fn none() -> &'static Self {
        static NONE: Members = Members::with_hasher(BuildHasherDefault::new());
        &NONE
    }

    fn read(slice: &Slice) -> (Self, usize) {
        /// A key, its hash and its place in the table.
        const ENTRY_BYTES: usize = size_of::<Str>() + 24;
        // Gathered first, so that the table is made once and at its size.
        let members = Self::from_iter(Vec::from_iter(slice.members()));
        let bytes = members.values().map(|value| ENTRY_BYTES + index_bytes(value)).sum();
        (members, bytes)
    }

    fn measure(&self) -> Measure {
        Measure::around(self.iter().map(|(key, value)| {
            let Measure { size, depth } = value.measure();
            Measure { size: size.saturating_add(ser::quoted_size(key) + 1), depth }
        }))
    }
}

macro_rules! collection {
    ($name:ident, $parts:ty) => {
        impl $name {
            /// The size as compact JSON.
            pub fn size(&self) -> usize {
                self.0.measure().size
            }

            /// See [`Value::detached`].
            pub fn detached(&self) -> Self {
                crate::from_str(&ser::to_text(self)).unwrap_or_else(|_| self.clone())
            }

            /// Unlike `len`, this builds no index.
            pub fn is_empty(&self) -> bool {
                self.0.slice().is_none() && self.0.parts().is_empty()
            }
        }

        impl Deref for $name {
            type Target = $parts;

            fn deref(&self) -> &$parts {
                self.0.parts()
            }
        }

        impl DerefMut for $name {
            fn deref_mut(&mut self) -> &mut $parts {
                self.0.parts_mut()
            }
        }

        impl IntoIterator for $name {
            type Item = <$parts as IntoIterator>::Item;
            type IntoIter = <$parts as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.0.into_parts().into_iter()
            }
        }

        impl<'a> IntoIterator for &'a $name {
            type Item = <&'a $parts as IntoIterator>::Item;
            type IntoIter = <&'a $parts as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }

        impl Eq for $name {}

        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(&ser::to_text(self))
            }
        }
    };
}

collection!(Array, Items);
collection!(Object, Members);

impl From<Items> for Array {
    fn from(items: Items) -> Self {
        Self(Shared::of_parts(items))
    }
}

impl From<Array> for Items {
    fn from(array: Array) -> Self {
        array.0.into_parts()
    }
}

impl<T: Into<Value>> FromIterator<T> for Array {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Items::from_iter(items.into_iter().map(Into::into)).into()
    }
}

impl<K: Into<Str>> FromIterator<(K, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(members: I) -> Self {
        let members = members.into_iter().map(|(key, value)| (key.into(), value));
        Self(Shared::of_parts(members.collect()))
    }
}

impl<K: Into<Str>> Extend<(K, Value)> for Object {
    fn extend<I: IntoIterator<Item = (K, Value)>>(&mut self, members: I) {
        self.0.parts_mut().extend(members.into_iter().map(|(key, value)| (key.into(), value)));
    }
}
