//! A request to a language model, and its reply, in a form that is the same for every provider.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use throughline_json::{Number, Value};
use throughline_protocol::{Failure, wire_enum};

use crate::steps::api::{CallRequest, RateLimit};

wire_enum! {
    /// A wire format. Many servers besides OpenAI's speak the first.
    pub enum Provider {
        OpenAi = "openai",
        Anthropic = "anthropic",
    }
}

impl Provider {
    fn own_base_url(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
        }
    }

    /// The secrets that hold the key and the base URL of a step that sets neither.
    pub fn default_secrets(self) -> [&'static str; 2] {
        match self {
            Self::OpenAi => ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
            Self::Anthropic => ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"],
        }
    }
}

wire_enum! {
    pub enum Role {
        System = "system",
        User = "user",
        Assistant = "assistant",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

#[derive(Clone, PartialEq)]
pub struct ApiKey(pub String);

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ApiKey(..)")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChatRequest {
    pub provider: Provider,
    /// As the provider's SDK takes it: with `/v1` for OpenAI, and with or without for Anthropic.
    /// The provider's own by default.
    pub base_url: Option<url::Url>,
    pub api_key: Option<ApiKey>,
    pub model: String,
    pub system: Option<String>,
    /// Those of the user and the assistant.
    pub messages: Vec<Message>,
    /// Asked of the provider, as far as it can follow it. The engine checks the answer.
    pub schema: Option<Value>,
    pub max_tokens: Option<u64>,
    pub temperature: Option<Number>,
    pub stop: Vec<String>,
    /// Whether the text is wanted as it comes, in [`Input::Streamed`](crate::run::Input::Streamed).
    pub streams: bool,
    pub rate_limit: Option<RateLimit>,
}

impl CallRequest for Box<ChatRequest> {
    /// The texts are copied once more, into the request's body.
    fn size(&self) -> usize {
        let texts = self.messages.iter().map(|message| &message.content);
        2 * texts.chain(&self.system).map(String::len).sum::<usize>()
    }

    fn url(&self) -> Option<Cow<'_, url::Url>> {
        self.base().map(Cow::Owned)
    }

    fn headers(&self) -> Option<&http::HeaderMap> {
        None
    }

    fn texts(&self) -> Vec<&[u8]> {
        let messages = self.messages.iter().map(|message| &message.content);
        let settings = self.system.iter().chain(&self.stop).chain([&self.model]);
        let key = self.api_key.iter().map(|key| &key.0);
        messages.chain(settings).chain(key).map(String::as_bytes).collect()
    }

    fn streams(&self) -> bool {
        self.streams
    }
}

impl ChatRequest {
    /// Its base URL, or else the provider's own.
    pub fn base(&self) -> Option<url::Url> {
        self.base_url.clone().or_else(|| self.provider.own_base_url().parse().ok())
    }
}

#[derive(Clone, Debug)]
pub struct ChatReply {
    pub provider: Provider,
    /// As the provider names it, or else as it was asked for.
    pub model: String,
    /// Nothing if the server did not count. A refusal or half an answer is billed too.
    pub usage: Option<Usage>,
    /// The reply's headers if its status was an error, for their `Retry-After`.
    pub headers: http::HeaderMap,
    pub result: Result<Completion, Failure>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub content: String,
    pub finish: Finish,
}

wire_enum! {
    pub enum Finish {
        Stop = "stop",
        Length = "length",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Includes those that were read from a cache or written to one.
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}
