//! The wire format of Anthropic's Messages API.

use throughline_engine::steps::ai::ChatRequest;
use throughline_json::{Value, json};

use super::reading::{End, PartialCompletion};
use super::schema;

pub(super) const VERSION: &str = "2023-06-01";

/// The request's body. The caller drops its null members.
pub(super) fn body(chat: &ChatRequest) -> Value {
    let format = |schema| json!({"format": {"type": "json_schema", "schema": schema}});
    json!({
        "model": chat.model,
        "system": chat.system,
        "messages": chat.messages,
        "max_tokens": chat.max_tokens,
        "temperature": chat.temperature,
        "stop_sequences": Some(&chat.stop).filter(|stop| !stop.is_empty()),
        "output_config": chat.schema.as_ref().map(schema::narrowed).map(format),
        "stream": true,
    })
}

/// Takes one event. Those of other types, such as pings and thinking, are no part of the answer.
pub(super) fn take(event: &Value, received: &mut PartialCompletion) {
    let delta = &event["delta"];
    match event["type"].as_str().unwrap_or_default() {
        "message_start" => {
            received.name_model(&event["message"]["model"]);
            count(&event["message"]["usage"], received);
        }
        "content_block_start" => {
            received.content += event["content_block"]["text"].as_str().unwrap_or_default();
        }
        "content_block_delta" => received.content += delta["text"].as_str().unwrap_or_default(),
        "message_delta" => {
            count(&event["usage"], received);
            received.refusal += delta["stop_details"]["explanation"].as_str().unwrap_or_default();
            received.end = match delta["stop_reason"].as_str() {
                None => return,
                Some("end_turn" | "stop_sequence") => Some(End::Whole),
                Some("max_tokens" | "model_context_window_exceeded") => Some(End::Truncated),
                Some("refusal") => Some(End::Refused),
                Some(other) => Some(End::Other(other.to_owned())),
            };
        }
        "message_stop" => received.is_over = true,
        _ => {}
    }
}

/// Each count is a running total, and one that an event leaves out stays as it was.
fn count(usage: &Value, received: &mut PartialCompletion) {
    if !usage.is_object() {
        return;
    }
    let names = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    for (name, part) in names.into_iter().zip(&mut received.input_parts) {
        *part = usage[name].as_u64().unwrap_or(*part);
    }
    let total = received.usage.get_or_insert_default();
    total.input_tokens = received.input_parts.into_iter().fold(0, u64::saturating_add);
    total.output_tokens = usage["output_tokens"].as_u64().unwrap_or(total.output_tokens);
}
