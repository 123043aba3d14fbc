//! Asks a language model, over OpenAI's chat completions or Anthropic's messages.

mod anthropic;
mod faults;
mod openai;
mod reading;
mod schema;

use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde::Serialize;
use serde_json::{Number, Value};
use throughline_feed::egress::{Egress, Request, Streaming};
use throughline_protocol::{ErrorCode, Failure, json, wire_enum};
use tokio::time::Instant;
use url::Url;

use super::mask::Mask;
use reading::Answer;

/// A stream spends a few hundred bytes on each token, so this holds the longest answer of today's
/// models.
const MAX_STREAM_BYTES: usize = 64 << 20;

wire_enum! {
    /// A wire format. Many servers besides OpenAI's speak the first.
    pub enum Provider {
        OpenAi = "openai",
        Anthropic = "anthropic",
    }
}

wire_enum! {
    pub enum Role {
        User = "user",
        Assistant = "assistant",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

/// It holds a key, and so has no `Debug`.
#[derive(Clone)]
pub struct Question {
    pub provider: Provider,
    /// As the provider's SDK takes it: with `/v1` for OpenAI, and with or without for Anthropic.
    /// The provider's own by default.
    pub base_url: Option<Url>,
    pub api_key: Option<String>,
    pub model: String,
    pub system: Option<String>,
    pub messages: Vec<Message>,
    /// Asked of the provider, as far as it can follow it. The caller must still check the answer.
    pub schema: Option<Value>,
    pub max_tokens: Option<u64>,
    pub temperature: Option<Number>,
    pub stop: Vec<String>,
    /// Whether an answer that stopped at a token limit is a result, and not a failure.
    pub accept_truncated: bool,
    /// For the whole exchange.
    pub timeout: Duration,
    /// The most bytes that the answer's text may take.
    pub output_limit: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub content: String,
    /// The model as the provider names it, or else as it was asked for.
    pub model: String,
    /// Nothing if the server did not count.
    pub usage: Option<Usage>,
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

#[derive(Clone, Debug, PartialEq)]
pub struct ModelFailure {
    pub failure: Failure,
    /// The reply's headers if its status was an error, for their `Retry-After`.
    pub headers: HeaderMap,
    /// What the provider had counted, since a refusal or half an answer is billed too.
    pub usage: Option<Usage>,
}

/// Asks once, and hands `sink` the text as it comes. Text, result and failure have all passed
/// `mask`. After a failure, whatever the sink got is void. Dropping the future hangs up.
pub async fn ask(
    egress: &dyn Egress,
    question: &Question,
    mask: &Mask,
    mut sink: impl FnMut(&str) + Send,
) -> Result<Completion, Box<ModelFailure>> {
    let (mut answer, mut headers) = (Answer::default(), HeaderMap::new());
    let exchange = async {
        // Far enough to be no limit, and near enough to add to the clock.
        let deadline = Instant::now() + question.timeout.min(Duration::from_secs(u32::MAX.into()));
        let opened = Streaming::open(egress, request(question)?, deadline).await;
        let mut reply = opened.map_err(|cut| faults::of_cut(cut, question))?;
        if !reply.status().is_success() {
            headers = reply.headers().clone();
            return Err(faults::of_status(&mut reply, mask).await);
        }
        answer.read(&mut reply, question, mask, &mut sink).await
    };
    let finish = exchange.await.map_err(|failure| {
        mask.headers(&mut headers);
        Box::new(ModelFailure { failure: mask.failure(failure), headers, usage: answer.usage })
    })?;
    let content = match question.schema {
        Some(_) => String::from_utf8_lossy(&mask.body(answer.content.into())).into_owned(),
        None => mask.text(&answer.content).into_owned(),
    };
    let model = json::excerpt(&mask.text(answer.model.as_ref().unwrap_or(&question.model)));
    Ok(Completion { content, model, usage: answer.usage, finish })
}

fn request(question: &Question) -> Result<Request, Failure> {
    let mut headers = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (ACCEPT, HeaderValue::from_static("text/event-stream")),
    ]);
    let key = question.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty());
    let (url, mut body, credential) = match question.provider {
        Provider::OpenAi => {
            let url = endpoint(question, openai::BASE_URL, "/chat/completions")?;
            let body = openai::body(question, &url);
            (url, body, key.map(|key| (AUTHORIZATION, format!("Bearer {key}"))))
        }
        Provider::Anthropic => {
            headers.insert("anthropic-version", HeaderValue::from_static(anthropic::VERSION));
            let url = endpoint(question, anthropic::BASE_URL, "/v1/messages")?;
            let name = HeaderName::from_static("x-api-key");
            (url, anthropic::body(question), key.map(|key| (name, key.to_owned())))
        }
    };
    if let Some((name, text)) = credential {
        let mut value = HeaderValue::try_from(text)
            .map_err(|_| unusable("the API key holds a line break or a control character"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    if let Some(members) = body.as_object_mut() {
        members.retain(|_, member| !member.is_null());
    }
    Ok(Request {
        method: Method::POST,
        url,
        headers,
        body: json::to_text(&body).into(),
        body_limit: MAX_STREAM_BYTES,
        body_patience: None,
    })
}

/// The base, its query kept, and as much of `path` as the base does not end in already.
fn endpoint(question: &Question, default: &str, path: &str) -> Result<Url, Failure> {
    let base = question.base_url.as_ref().map_or(default, Url::as_str);
    let mut url = Url::parse(base).map_err(|_| unusable("the base URL is not a URL"))?;
    let start = url.path().trim_end_matches('/');
    let ends = path.match_indices('/').skip(1).map(|(at, _)| at).chain([path.len()]);
    let given = ends.filter(|end| start.ends_with(&path[..*end])).max().unwrap_or(0);
    let whole = format!("{start}{}", &path[given..]);
    url.set_path(&whole);
    Ok(url)
}

fn unusable(message: &str) -> Failure {
    Failure::permanent(ErrorCode::NodeConfigInvalid, "model-settings", message)
}
