//! How an event is matched without a search: a wait and an event get the same digest if, and only
//! if, the event is the awaited one.

use std::fmt::Write;

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use throughline_json::{self as json, Scientific, Value};

use crate::plan::Cipher;

pub type WatchDigest = [u8; 16];

/// What all the waits that share an index have in common. The event's type is no part of it, since
/// data may choose that. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selector {
    pub source: String,
    /// The correlation's keys, sorted.
    pub keys: Vec<String>,
}

impl Selector {
    pub(super) fn new(source: &str, correlation: &Value) -> Self {
        let members = correlation.as_object().into_iter().flatten();
        let mut keys = Vec::from_iter(members.map(|(key, _)| key.to_string()));
        keys.sort();
        Self { source: source.to_owned(), keys }
    }

    /// The digest of a correlation, or of an event's `data`. `None` if that lacks one of the keys.
    /// It goes through the cipher, so that a masked value cannot be found from it by guessing.
    pub fn digest(
        &self,
        event_type: &str,
        data: &Value,
        cipher: Option<&dyn Cipher>,
    ) -> Option<WatchDigest> {
        let mut text = json::to_text(self) + &json::to_text(event_type);
        for key in &self.keys {
            spell(data.get(key.as_str())?, &mut text);
        }
        let hash = HEXLOWER.encode(&Sha256::digest(text));
        let keyed = Sha256::digest(cipher.map(|cipher| cipher.seal(&hash)).unwrap_or(hash));
        Some(std::array::from_fn(|index| keyed[index]))
    }
}

/// Writes the one spelling that all values share for which [`json::values_equal`] holds.
fn spell(value: &Value, text: &mut String) {
    match value {
        Value::Number(number) => _ = write!(text, "{:?}", Scientific::of(number)),
        Value::Array(items) => {
            text.push('[');
            items.iter().for_each(|item| spell(item, text));
            text.push(']');
        }
        Value::Object(members) => {
            let mut members = Vec::from_iter(members.iter());
            members.sort_by_key(|(key, _)| key.as_str());
            text.push('{');
            for (key, member) in members {
                text.push_str(&json::to_text(key.as_str()));
                spell(member, text);
            }
            text.push('}');
        }
        Value::String(string) => text.push_str(&json::to_text(string.as_str())),
        other => text.push_str(&json::to_text(other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(id: &str) -> Option<WatchDigest> {
        let data = json::parse_stored(format!(r#"{{"other":1,"id":{id}}}"#)).unwrap();
        let selector = Selector { source: "shop".to_owned(), keys: vec!["id".to_owned()] };
        selector.digest("com.shop.paid", &data, None)
    }

    #[test]
    fn digests_are_equal_exactly_where_the_values_are() {
        let spellings = r#"1 1.0 10e-1 "1" "\u0031" 0 -0.0 10 null false "null" [] {} [1,2] [12]
            [[1],2] [1,[2]] [1.0,2e0] {"a":1,"b":2} {"b":2.0,"a":1} {"a":{"b":2}} ["a",1]
            9007199254740992 9007199254740993"#;
        let value = |text: &str| json::parse_stored(text.to_owned()).unwrap();
        for one in spellings.split_whitespace() {
            for other in spellings.split_whitespace() {
                let are_equal = json::values_equal(&value(one), &value(other));
                assert_eq!(digest(one) == digest(other), are_equal, "{one} and {other}");
            }
        }
    }

    /// Stored digests must still match after an upgrade.
    #[test]
    fn the_spelling_stays_the_same() {
        let mut text = String::new();
        spell(&json::json!({"b": [-12.5, null], "a": "x"}), &mut text);
        assert_eq!(text, r#"{"a""x""b"[Scientific { sign: -1, exponent: 2, digits: "125" }null]}"#);
    }
}
