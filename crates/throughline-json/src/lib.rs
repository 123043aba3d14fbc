//! Users' JSON, kept as the text that it came in.
//!
//! [`parse`] checks a text once and builds nothing. An array or an object is indexed when something
//! first looks inside it, one level at a time, and its members are slices of the same text. A value
//! that is built from others shares them. So cloning and sizing cost nothing, and writing is a copy.
//!
//! Numbers keep their digits and objects their order. A slice keeps its whole text alive; see
//! [`Value::detached`].
//!
//! Types that hold a [`Value`] must be serialised and deserialised by this crate's functions.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod collections;
mod compare;
mod convert;
mod de;
mod index;
mod macros;
mod number;
mod parse;
pub mod reference;
mod ser;
mod shared;
mod value;

pub use collections::{Array, Object};
pub use compare::{Scientific, canonical, compare_numbers, values_equal};
pub use de::{from_slice, from_str, from_value};
pub use index::bytes_indexed;
#[doc(hidden)]
pub use macros::leaf;
pub use number::Number;
pub use parse::{Error, MAX_VALUES, parse, parse_batch, parse_shared, parse_stored, scalar_length};
pub use ser::{to_text, to_value, write_indented};
pub use value::{Value, leaves};

/// A string that is cheap to clone and to slice.
pub type Str = hipstr::HipStr<'static>;

/// The deepest nesting that a stored value may have. The parser stops at 128 levels, and a value
/// must still be readable inside the event and the envelope around it.
pub const MAX_DEPTH: usize = 64;

/// Checks that `value` can be stored and read back, and returns its size as compact JSON. The error
/// is the end of a sentence about the value, such as "nests deeper than 64 levels".
pub fn storable_size(value: &Value) -> Result<usize, String> {
    match value.depth() <= MAX_DEPTH {
        true => Ok(value.size()),
        false => Err(format!("nests deeper than {MAX_DEPTH} levels")),
    }
}

/// [`storable_size`] for an object.
pub fn storable_object_size(object: &Object) -> Result<usize, String> {
    storable_size(&object.clone().into())
}

/// The value's type as a message names it, such as "a string".
pub fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// The start of a user's text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    const LENGTH: usize = 200;
    match text.char_indices().nth(LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Bytes that a value can share.
pub type SharedBytes = hipstr::HipByt<'static>;
