//! How an event is matched without a search: a wait and an event get the same digest if, and only
//! if, the event is the awaited one.

use std::fmt::Write;

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use throughline_json::{self as json, Scientific, Value};

use crate::plan::Cipher;
use crate::steps::wait_for_event::correlated;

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
            let value = correlated(data, key)?;
            spell(id_as_number(value).as_ref().unwrap_or(value), &mut text);
        }
        let hash = HEXLOWER.encode(&Sha256::digest(text));
        let keyed = Sha256::digest(cipher.map(|cipher| cipher.seal(&hash)).unwrap_or(hash));
        Some(std::array::from_fn(|index| keyed[index]))
    }
}

/// Services differ on whether an id is `42` or `"42"`, and a wait that told them apart would never end.
fn id_as_number(value: &Value) -> Option<Value> {
    let digits = value.as_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?;
    json::parse(digits.as_bytes()).ok()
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
        let spellings = r#"1 1.0 10e-1 "a" "\u0061" "01" "1.0" "" 0 -0.0 10 null false "null" [] {} [1,2] [12]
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

    #[test]
    fn a_whole_number_matches_its_digits_and_a_key_can_be_a_path() {
        assert_eq!(digest("9007199254740993"), digest(r#""9007199254740993""#));
        let selector = Selector { source: "shop".to_owned(), keys: vec!["meta.id".to_owned()] };
        let of = |data| selector.digest("com.shop.paid", &data, None).unwrap();
        assert_eq!(of(json::json!({"meta.id": 7})), of(json::json!({"meta": {"id": 7, "n": 1}})));
    }

    /// Stored digests must still match after an upgrade.
    #[test]
    fn the_spelling_stays_the_same() {
        let mut text = String::new();
        spell(&json::json!({"b": [-12.5, null], "a": "x"}), &mut text);
        assert_eq!(text, r#"{"a""x""b"[Scientific { sign: -1, exponent: 2, digits: "125" }null]}"#);
    }
}
