//! A channel is a value that steps add to. It is the fold of its writes, by its reducer.

use std::time::Duration;

use bigdecimal::BigDecimal;
use throughline_json::{Value, json, kind};
use throughline_protocol::{Timestamp, wire_enum};

use crate::config::Schema;

/// The most entries of a list. One write can move all of them.
pub const MAX_ENTRIES: u32 = 10_000;
/// The most entries of a `votes` or `message` channel, where a write compares itself with every
/// entry.
const MAX_KEYED_ENTRIES: u32 = 1_000;
/// The longest number that a counter takes. Its sum is exact, so an exponent could make it any
/// length.
const MAX_ADDEND_CHARS: usize = 64;

const WRITTEN_AT: &str = "_ts";

#[derive(Debug)]
pub struct Channel {
    pub reducer: Reducer,
    pub initial: Value,
    /// Each value that is written must fit this.
    pub schema: Option<Schema>,
    /// Past this many entries, the oldest go.
    pub max_size: Option<u32>,
    pub ttl: Option<Duration>,
}

wire_enum! {
    pub enum Reducer {
        Replace = "replace",
        Append = "append",
        Feedback = "feedback",
        Merge = "merge",
        Counter = "counter",
        Votes = "votes",
        Message = "message",
    }
}

impl Reducer {
    /// What a channel holds before any write, unless it has a default.
    pub fn empty(self) -> Value {
        match self {
            Self::Replace => Value::Null,
            Self::Merge => json!({}),
            Self::Counter => json!(0),
            Self::Append | Self::Feedback | Self::Votes | Self::Message => json!([]),
        }
    }

    /// Whether the reducer can start from this value.
    pub fn starts_from(self, value: &Value) -> bool {
        match self {
            Self::Replace => true,
            Self::Counter => addend(value).is_some(),
            _ => kind(value) == kind(&self.empty()),
        }
    }

    /// The member that tells entries apart.
    fn key(self) -> Option<&'static str> {
        match self {
            Self::Votes => Some("userId"),
            Self::Message => Some("messageId"),
            _ => None,
        }
    }
}

impl Channel {
    /// Checks that `value` can be written while the channel holds `held`. The error says why not.
    pub(crate) fn check(&self, held: &Value, value: &Value) -> Result<(), String> {
        if let Some(schema) = &self.schema {
            schema.check(value).map_err(|fault| format!("does not fit its schema: {fault}"))?;
        }
        let needed = match (self.reducer, self.reducer.key()) {
            (Reducer::Merge, _) if !value.is_object() => Some("an object".to_owned()),
            (Reducer::Counter, _) if addend(value).is_none() => {
                Some(format!("a number of up to {MAX_ADDEND_CHARS} digits, with no exponent"))
            }
            (_, Some(key)) if value[key].is_null() => Some(format!("an object with `{key}`")),
            _ => None,
        };
        if let Some(needed) = needed {
            return Err(format!("must be {needed}"));
        }
        let most = if self.reducer.key().is_some() { MAX_KEYED_ENTRIES } else { MAX_ENTRIES };
        let entries = held.as_array().filter(|_| self.reducer != Reducer::Replace);
        let is_full = entries.is_some_and(|entries| entries.len() >= most as usize);
        match is_full && self.max_size.is_none_or(|size| size > most) {
            true => Err(format!("would be one too many: the channel holds {most} entries")),
            false => Ok(()),
        }
    }

    /// Takes in a value that has passed [`Channel::check`]. `ttl` is the writing step's own, if it has one.
    pub(crate) fn reduce(
        &self,
        held: &mut Value,
        value: Value,
        ttl: Option<Duration>,
        at: Timestamp,
    ) {
        match (self.reducer, held, value) {
            (Reducer::Replace, held, value) => *held = value,
            (Reducer::Merge, Value::Object(held), Value::Object(members)) => held.extend(members),
            (Reducer::Counter, Value::Number(held), value) => {
                let sum = held.as_str().parse::<BigDecimal>().ok().zip(addend(&value));
                if let Some(Ok(sum)) = sum.map(|(a, b)| (a + b).to_plain_string().parse()) {
                    *held = sum;
                }
            }
            (_, Value::Array(list), value) => self.add_entry(list, value, ttl.or(self.ttl), at),
            _ => {}
        }
    }

    fn add_entry(&self, list: &mut Vec<Value>, value: Value, ttl: Option<Duration>, at: Timestamp) {
        let now = at.millis_since(Timestamp::default());
        let ttl = ttl.filter(|_| self.reducer != Reducer::Message);
        if let Some(ttl) = ttl {
            let age = |entry: &Value| Some(now.saturating_sub(entry[WRITTEN_AT].as_u64()?));
            let is_stale = |entry: &&Value| age(entry).map(Duration::from_millis) > Some(ttl);
            let lasting = list.iter().take_while(|entry| age(entry).is_none()).count();
            let stale = list[lasting..].iter().take_while(is_stale).count();
            list.drain(lasting..lasting + stale);
        }
        if let Some(key) = self.reducer.key() {
            let is_same = |entry: &Value| match entry.get(WRITTEN_AT) {
                Some(_) => entry["value"][key] == value[key],
                None => entry[key] == value[key],
            };
            match self.reducer {
                Reducer::Message if list.iter().any(is_same) => return,
                Reducer::Message => {}
                _ => list.retain(|entry| !is_same(entry)),
            }
        }
        list.push(if ttl.is_some() { json!({"value": value, WRITTEN_AT: now}) } else { value });
        let excess = self.max_size.map_or(0, |most| list.len().saturating_sub(most as usize));
        list.drain(..excess);
    }
}

fn addend(value: &Value) -> Option<BigDecimal> {
    let text = value.as_number()?.as_str();
    (text.len() <= MAX_ADDEND_CHARS && !text.contains(['e', 'E'])).then(|| text.parse().ok())?
}
