//! The settings of an `ai` step.

use serde::Deserialize;
use throughline_expr::UrlTemplate;
use throughline_json::{self as json, Number, Value};
use throughline_protocol::suggest::did_you_mean;

use super::Schema;
use crate::param::{Count, FromJson, Param, Text, expected};
use crate::steps::ai::chat::{Message, Provider, Role};

#[derive(Debug)]
pub struct Ai {
    pub provider: Param<Provider>,
    pub model: Param<Text>,
    pub base_url: Option<UrlTemplate>,
    pub api_key: Option<Param<Text>>,
    /// Those that `base_url` and `api_key` read, or the providers' defaults if it sets neither.
    pub secrets: Vec<String>,
    pub system: Option<Param<Text>>,
    /// With neither `messages` nor `prompt`, the step asks about what reaches it.
    pub messages: Option<Param<Messages>>,
    pub prompt: Option<Param<Text>>,
    pub schema: Option<Schema>,
    pub max_tokens: Option<Param<Count<{ u32::MAX }>>>,
    pub temperature: Option<Param<Temperature>>,
    pub stop: Option<Param<Stops>>,
    /// Whether an answer that stopped at a token limit is a result, and not a failure.
    pub accept_truncated: bool,
    /// By default a step streams, unless it has `for_each`.
    pub stream: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Messages(pub Vec<Message>);

#[derive(Clone, Debug, PartialEq)]
pub struct Temperature(pub Number);

/// The texts at which a model stops.
#[derive(Clone, Debug, PartialEq)]
pub struct Stops(pub Vec<String>);

impl FromJson for Provider {
    fn from_json(value: Value) -> Result<Self, String> {
        let name = value.as_str().unwrap_or_default().to_ascii_lowercase();
        Self::parse(&name).ok_or_else(|| {
            let slip = did_you_mean(&name, Self::NAMES.iter().copied());
            let other = "; use `openai` with a `base_url` for any server that speaks its API";
            expected("`openai` or `anthropic`", &value)
                + if slip.is_empty() { other } else { &slip }
        })
    }
}

impl FromJson for Messages {
    fn from_json(value: Value) -> Result<Self, String> {
        let items = value.as_array().ok_or_else(|| expected("a list of messages", &value))?;
        let read = |item: &Value| {
            let role = Role::deserialize(&item["role"]).map_err(|_| {
                expected("a `role` of `user`, `assistant` or `system`", &item["role"])
            })?;
            let content = item["content"].as_str().ok_or_else(|| {
                format!("a message's `content` must be text, not {}", json::kind(&item["content"]))
            })?;
            Ok(Message { role, content: content.to_owned() })
        };
        items.iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl FromJson for Temperature {
    fn from_json(value: Value) -> Result<Self, String> {
        match value {
            Value::Number(number) if number.as_f64().is_some_and(|n| (0.0..=2.0).contains(&n)) => {
                Ok(Self(number))
            }
            other => Err(expected("a number from 0 to 2", &other)),
        }
    }
}

impl FromJson for Stops {
    fn from_json(value: Value) -> Result<Self, String> {
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let read = |item: &Value| match item.as_str() {
            Some(text) if !text.is_empty() => Ok(text.to_owned()),
            _ => Err(expected("a text to stop at", item)),
        };
        items.iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}
