//! What the providers send, after the types of their own SDKs.

use crate::support::*;

pub fn stream(events: &[String]) -> Answer {
    Answer::status(200).body("text/event-stream", &events.concat())
}

pub fn error(status: u16, error: Value) -> Answer {
    Answer::status(status).body("application/json", &json!({"error": error}).to_string())
}

pub mod openai {
    use super::*;

    fn chunk(choices: Value, usage: Value) -> String {
        let chunk = json!({
            "id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "small-1",
            "choices": choices, "usage": usage,
        });
        format!("data: {chunk}\n\n")
    }

    pub fn delta(delta: Value) -> String {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), Value::Null)
    }

    pub fn piece(text: &str) -> String {
        delta(json!({"content": text}))
    }

    pub fn finish(reason: &str) -> String {
        chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}]), Value::Null)
    }

    /// Counts 7 tokens in and 3 out.
    pub fn end(reason: &str) -> String {
        let usage = json!({"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10});
        finish(reason) + &chunk(json!([]), usage) + "data: [DONE]\n\n"
    }

    pub fn answer(text: &str) -> Answer {
        stream(&[delta(json!({"role": "assistant", "content": ""})), piece(text), end("stop")])
    }
}

pub mod anthropic {
    use super::*;

    pub fn event(data: Value) -> String {
        format!("event: {}\ndata: {data}\n\n", text(&data["type"]))
    }

    /// Counts 7 tokens in, of which 2 are from the cache.
    pub fn beginning(text: &str) -> String {
        let message = json!({
            "id": "msg_1", "type": "message", "role": "assistant", "model": "small-1", "content": [],
            "usage": {"input_tokens": 5, "cache_read_input_tokens": 2, "output_tokens": 1},
        });
        let (block, delta) =
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}));
        [
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "ping"}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        ]
        .map(event)
        .concat()
    }

    /// Counts 3 tokens out.
    pub fn end(reason: &str) -> String {
        let (delta, usage) = (json!({"stop_reason": reason}), json!({"output_tokens": 3}));
        [
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": delta, "usage": usage}),
            json!({"type": "message_stop"}),
        ]
        .map(event)
        .concat()
    }
}
