//! Asks a language model, over OpenAI's chat completions or Anthropic's messages.

mod anthropic;
mod errors;
mod openai;
mod reading;
mod schema;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use throughline_engine::mask::Mask;
use throughline_engine::steps::ai::{ChatReply, ChatRequest, Completion, Provider};
use throughline_json as json;
use throughline_platform::egress::{Request, ResponseReader, deadline_after};
use throughline_protocol::{ErrorCode, Failure};
use url::Url;

use self::reading::PartialCompletion;
use super::CallContext;

/// A stream spends a few hundred bytes on each token, so this holds the longest answer of today's
/// models.
const MAX_STREAM_BYTES: usize = 64 << 20;

/// Makes one request, and passes the text to the context's sink as it comes. After a failure, that
/// text is void.
pub(super) async fn ask(chat: &ChatRequest, context: CallContext<'_>) -> ChatReply {
    let CallContext { egress, timeout, reservation, mask, sink, .. } = context;
    let mut masking = mask.map(Mask::stream);
    let mut show = |text: &str| masking.iter_mut().for_each(|masking| sink(&masking.push(text)));
    let (mut received, mut headers) = (PartialCompletion::default(), HeaderMap::new());
    let exchange = async {
        let opened = ResponseReader::open(egress, request(chat)?, deadline_after(timeout)).await;
        let mut reply = opened.map_err(|error| errors::of_exchange(error, timeout))?;
        if !reply.status().is_success() {
            headers = reply.headers().clone();
            return Err(errors::of_status(&mut reply).await);
        }
        received.read(&mut reply, chat.provider, timeout, reservation, &mut show).await
    };
    let result = exchange.await.map(|finish| Completion { content: received.content, finish });
    if let Some(masking) = masking.filter(|_| result.is_ok()) {
        sink(&masking.finish());
    }
    let model = json::excerpt(received.model.as_ref().unwrap_or(&chat.model));
    ChatReply { provider: chat.provider, model, usage: received.usage, headers, result }
}

fn request(chat: &ChatRequest) -> Result<Request, Failure> {
    let mut headers = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (ACCEPT, HeaderValue::from_static("text/event-stream")),
    ]);
    let key = chat.api_key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty());
    let (url, mut body, credential) = match chat.provider {
        Provider::OpenAi => {
            let url = endpoint(chat, "/chat/completions")?;
            let body = openai::body(chat, &url);
            (url, body, key.map(|key| (AUTHORIZATION, format!("Bearer {key}"))))
        }
        Provider::Anthropic => {
            headers.insert("anthropic-version", HeaderValue::from_static(anthropic::VERSION));
            let url = endpoint(chat, "/v1/messages")?;
            let name = HeaderName::from_static("x-api-key");
            (url, anthropic::body(chat), key.map(|key| (name, key.to_owned())))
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
    let body = json::to_text(&body).into();
    Ok(Request { method: Method::POST, url, headers, body, body_limit: MAX_STREAM_BYTES })
}

/// The base, its query kept, and as much of `path` as the base does not end in already.
fn endpoint(chat: &ChatRequest, path: &str) -> Result<Url, Failure> {
    let mut url = chat.base().ok_or_else(|| unusable("the base URL is not a URL"))?;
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
