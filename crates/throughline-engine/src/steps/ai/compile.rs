//! Reads an `ai` step's config.

use serde::Deserialize;
use throughline_expr::{ExprError, one_or_many};
use throughline_json::{self as json, Number, Value};
use throughline_protocol::suggest::nearest;

use super::{Ai, Message, Provider, Role};
use crate::config::NodeConfig;
use crate::param::{FromJson, Param, Text, expected};
use crate::steps::Step;
use crate::steps::api::RateLimitSetting;
use crate::syntax::{Tree, hint_for, optional};

pub(super) fn compile(node: &NodeConfig, schema: Option<&Tree>) -> Option<Step> {
    let NodeConfig { exprs, fields, vertex, .. } = node;
    let provider = node.param("provider");
    let model = fields.required("model").and_then(|model| exprs.text(model));
    let base_url = optional(fields.get("baseUrl"), |url| {
        exprs.seeing_secrets().url(url, "write one such as https://models.example.com/v1")
    });
    let api_key = optional(fields.get("apiKey"), |key| api_key(node, key));
    let (system, prompt) = (node.text("systemPrompt"), node.text("prompt"));
    let messages = node.param("messages");
    let schema = optional(schema, |schema| exprs.checker.schema(schema));
    let (max_tokens, temperature) = (node.param("maxTokens"), node.param("temperature"));
    let stop = node.param("stopSequences");
    let (accept_truncated, stream) = (node.flag("acceptTruncated"), node.flag("stream"));
    let rate_limit = RateLimitSetting::compile(node);

    let provider = provider?.unwrap_or(Param::Fixed(Provider::OpenAi));
    let (base_url, api_key) = (base_url?, api_key?);
    if base_url.is_none() && api_key.is_none() {
        let possible = match &provider {
            Param::Fixed(provider) => std::slice::from_ref(provider),
            Param::Computed(_) => Provider::ALL,
        };
        for name in possible.iter().flat_map(|provider| provider.default_secrets()) {
            exprs.note_secret(name);
        }
    }
    let ai = Ai {
        provider,
        model: model?,
        base_url,
        api_key,
        system: system?,
        messages: messages?,
        prompt: prompt?,
        schema: schema?,
        max_tokens: max_tokens?,
        temperature: temperature?,
        stop: stop?,
        accept_truncated: accept_truncated?.unwrap_or(false),
        streams: stream?.unwrap_or(vertex.setting("forEach").is_none()),
        rate_limit: rate_limit?,
    };
    Some(ai.into())
}

fn api_key(node: &NodeConfig, tree: &Tree) -> Option<Param<Text>> {
    let key = node.exprs.seeing_secrets().text(tree)?;
    if matches!(key, Param::Fixed(_)) {
        node.exprs.warn_of_clear_secret(tree);
    }
    Some(key)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Messages(pub Vec<Message>);

#[derive(Clone, Debug, PartialEq)]
pub struct Temperature(pub Number);

/// The texts at which a model stops.
#[derive(Clone, Debug, PartialEq)]
pub struct Stops(pub Vec<String>);

impl FromJson for Provider {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let name = value.as_str().unwrap_or_default().to_ascii_lowercase();
        Self::parse(&name).ok_or_else(|| {
            let meant = nearest(&name, Self::NAMES.iter().copied());
            let otherwise = "use `openai` with a `base_url` for any server that speaks its API";
            expected("`openai` or `anthropic`", &value).advise(Some(hint_for(meant, otherwise)))
        })
    }
}

impl FromJson for Messages {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let items = value.as_array().ok_or_else(|| expected("a list of messages", &value))?;
        let read = |item: &Value| {
            let role = Role::deserialize(&item["role"]).map_err(|_| {
                expected("a `role` of `user`, `assistant` or `system`", &item["role"])
            })?;
            let content = item["content"].as_str().ok_or_else(|| {
                let found = json::kind(&item["content"]);
                ExprError::new(format!("a message's `content` must be text, not {found}"))
            })?;
            Ok(Message { role, content: content.to_owned() })
        };
        items.iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl FromJson for Temperature {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        match value {
            Value::Number(number) if number.as_f64().is_some_and(|n| (0.0..=2.0).contains(&n)) => {
                Ok(Self(number))
            }
            other => Err(expected("a number from 0 to 2", &other)),
        }
    }
}

impl FromJson for Stops {
    fn from_json(value: Value) -> Result<Self, ExprError> {
        let read = |item: &Value| match item.as_str() {
            Some(text) if !text.is_empty() => Ok(text.to_owned()),
            _ => Err(expected("a text to stop at", item)),
        };
        one_or_many(&value).iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}
