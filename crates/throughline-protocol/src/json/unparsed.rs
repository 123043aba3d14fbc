//! What can be learnt of a JSON text without building its values, which take far more room.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

/// A value or a key takes about 100 bytes of memory, and an array or an object counts as four. Any
/// request's body comes to less, and so does 4 MiB of anything but brackets.
const MAX_VALUES: usize = 1 << 21;

/// The texts of the first `most` items of an array, or nothing if `text` does not open as one.
pub fn items(text: &[u8], most: usize) -> serde_json::Result<Option<Vec<&[u8]>>> {
    let text = super::without_bom(text);
    if !text.trim_ascii_start().starts_with(b"[") {
        return Ok(None);
    }
    let mut reader = Deserializer::from_slice(text);
    let items = reader.deserialize_seq(First(most))?;
    reader.end().map(|()| Some(items))
}

struct First(usize);

impl<'a> Visitor<'a> for First {
    type Value = Vec<&'a [u8]>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while items.len() < self.0 {
            let Some(item) = array.next_element::<&RawValue>()? else { return Ok(items) };
            items.push(item.get().as_bytes());
        }
        IgnoredAny.visit_seq(array).map(|_| items)
    }
}

/// The size of `text` with no white space and every string empty. No spelling of it is shorter.
pub fn size_outside_strings(text: &[u8]) -> usize {
    outside_strings(text).filter(|byte| !byte.is_ascii_whitespace()).count()
}

/// Refuses an array or object of more than [`MAX_VALUES`]. The error completes a sentence whose
/// subject is the text.
pub fn check_values(text: &[u8]) -> Result<(), String> {
    let values = |byte| match byte {
        b'[' | b'{' => 4,
        b',' | b':' => 1,
        _ => 0,
    };
    let text = super::without_bom(text).trim_ascii_start();
    // It takes two bytes to make four values.
    let could_pass = text.len() > MAX_VALUES / 2 && matches!(text.first(), Some(b'[' | b'{'));
    match could_pass && outside_strings(text).map(values).sum::<usize>() > MAX_VALUES {
        true => Err(format!("holds more than {MAX_VALUES} values")),
        false => Ok(()),
    }
}

fn outside_strings(text: &[u8]) -> impl Iterator<Item = u8> {
    let (mut in_string, mut is_escaped) = (false, false);
    text.iter().copied().filter(move |byte| {
        let is_quote = *byte == b'"' && !is_escaped;
        is_escaped = in_string && *byte == b'\\' && !is_escaped;
        in_string ^= is_quote;
        is_quote || !in_string
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_cut_out_as_written_and_the_rest_is_still_checked() {
        let first_two = |text: &'static str| items(text.as_bytes(), 2);
        let found = first_two("\u{feff} [ {\"a\": \"],\"} , 1.0, 3]\n").unwrap().unwrap();
        assert_eq!(found, [&b"{\"a\": \"],\"}"[..], b"1.0"]);
        assert_eq!(first_two("{}").unwrap(), None);
        assert!(first_two("[1, 2, 3,]").is_err() && first_two("[1] 2").is_err());
    }

    #[test]
    fn only_what_is_outside_strings_counts_as_values() {
        let zeros = |count: usize| format!("[{}0]", "0,".repeat(count));
        assert!(check_values(zeros(MAX_VALUES - 4).as_bytes()).is_ok());
        assert!(check_values(zeros(MAX_VALUES - 3).as_bytes()).is_err());
        assert!(check_values(format!(r#"["{}"]"#, zeros(MAX_VALUES)).as_bytes()).is_ok());
    }

    #[test]
    fn strings_and_white_space_have_no_size() {
        let size = size_outside_strings(br#"{ "a\"[": [1, "\\", 22] }"#);
        assert_eq!(size, r#"{"":[1,"",22]}"#.len());
    }
}
