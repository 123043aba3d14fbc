//! OpenAI's chat completions, as it and the servers that copy it speak them.

use throughline_engine::steps::ai::{ChatRequest, Usage};
use throughline_json::{Value, json};
use url::Url;

use super::reading::{End, PartialCompletion};
use super::schema;

/// The request's body. The caller drops its null members.
pub(super) fn body(chat: &ChatRequest, url: &Url) -> Value {
    let system = chat.system.iter().map(|text| json!({"role": "system", "content": text}));
    let messages = system.chain(chat.messages.iter().map(|message| json!(message)));
    let format = chat.schema.as_ref().map(|schema| {
        let strict = schema::is_strict(schema);
        json!({
            "type": "json_schema",
            "json_schema": {"name": "output", "schema": schema, "strict": strict},
        })
    });
    // OpenAI's reasoning models refuse the older name, and many other servers ignore the newer.
    let domain = url.domain().unwrap_or_default();
    let is_openai = [".openai.com", ".azure.com"].iter().any(|end| domain.ends_with(end));
    let max_tokens = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    json!({
        "model": chat.model,
        "messages": Vec::from_iter(messages),
        max_tokens: chat.max_tokens,
        "temperature": chat.temperature,
        "stop": Some(&chat.stop).filter(|stop| !stop.is_empty()),
        "response_format": format,
        "stream": true,
        "stream_options": {"include_usage": true},
    })
}

/// Takes one chunk. The usage comes in the last, after the one with the finish reason.
pub(super) fn take(chunk: &Value, received: &mut PartialCompletion) {
    received.name_model(&chunk["model"]);
    let count = |name| chunk["usage"][name].as_u64();
    if let Some((input_tokens, output_tokens)) =
        count("prompt_tokens").zip(count("completion_tokens"))
    {
        received.usage = Some(Usage { input_tokens, output_tokens });
    }
    let choice = &chunk["choices"][0];
    received.content += choice["delta"]["content"].as_str().unwrap_or_default();
    received.refusal += choice["delta"]["refusal"].as_str().unwrap_or_default();
    received.end = match choice["finish_reason"].as_str() {
        None | Some("") => return,
        Some("stop" | "eos" | "eos_token" | "stop_sequence") => Some(End::Whole),
        Some("length" | "model_length") => Some(End::Truncated),
        Some("content_filter") => Some(End::Refused),
        Some(other) => Some(End::Other(other.to_owned())),
    };
}
