//! Making values from Rust's own types, and comparing them with those.

use std::borrow::Cow;

use crate::{Array, Number, Object, Str, Value};

macro_rules! variants {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Value {
            fn from(inner: $type) -> Self {
                Self::$variant(inner.into())
            }
        }
    )+};
}

variants!(bool => Bool, Number => Number, Array => Array, Object => Object);
variants!(Str => String, String => String, &str => String);

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl From<$type> for Number {
            fn from(integer: $type) -> Self {
                Self(itoa::Buffer::new().format(integer).into())
            }
        }

        variants!($type => Number);
        comparable!($type, |value, integer| value.as_number() == Some(&Number::from(*integer)));
    )+};
}

macro_rules! comparable {
    ($type:ty, |$value:ident, $other:ident| $is_equal:expr) => {
        impl PartialEq<$type> for Value {
            fn eq(&self, $other: &$type) -> bool {
                let $value = self;
                $is_equal
            }
        }

        impl PartialEq<$type> for &Value {
            fn eq(&self, other: &$type) -> bool {
                **self == *other
            }
        }

        impl PartialEq<Value> for $type {
            fn eq(&self, value: &Value) -> bool {
                *value == *self
            }
        }
    };
}

integers!(u8, u16, u32, u64, usize, i32, i64);
comparable!(bool, |value, flag| value.as_bool() == Some(*flag));
comparable!(f64, |value, float| value.as_f64() == Some(*float));
comparable!(Str, |value, text| value.as_str() == Some(text));
comparable!(String, |value, text| value.as_str() == Some(text));

impl PartialEq<str> for Value {
    fn eq(&self, text: &str) -> bool {
        self.as_str() == Some(text)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, text: &&str) -> bool {
        self == *text
    }
}

impl PartialEq<Value> for &str {
    fn eq(&self, value: &Value) -> bool {
        value == self
    }
}

/// An infinity or a NaN becomes null.
impl From<f64> for Value {
    fn from(float: f64) -> Self {
        Number::from_f64(float).into()
    }
}

impl From<Cow<'_, str>> for Value {
    fn from(text: Cow<'_, str>) -> Self {
        text.into_owned().into()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(inner: Option<T>) -> Self {
        inner.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Clone + Into<Self>> From<&[T]> for Value {
    fn from(items: &[T]) -> Self {
        items.iter().cloned().collect()
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().collect())
    }
}

impl<K: Into<Str>, V: Into<Self>> FromIterator<(K, V)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(members: I) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key, value.into())).collect())
    }
}

impl From<&Self> for Value {
    fn from(value: &Self) -> Self {
        value.clone()
    }
}
