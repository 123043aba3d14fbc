//! Turns a model's reply into an `ai` step's outcome.

use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ErrorCode, Failure, retry_after};

use super::{Ai, ChatReply, Completion, Finish, options};
use crate::config::Schema;
use crate::steps::api::{ModelUsage, Outcome, ReplyContext};

pub(super) fn outcome(step: &Ai, reply: &ChatReply, context: &ReplyContext) -> Outcome {
    let result = reply.result.as_ref().map_err(Failure::clone).and_then(|completion| {
        options::check_counted(context.options, reply)?;
        outputs(step, reply, completion)
    });
    let finish =
        reply.result.as_ref().ok().filter(|_| result.is_ok()).map(|completion| completion.finish);
    Outcome {
        retry_after: retry_after(&reply.headers, context.now),
        usage: reply.usage.map(|usage| ModelUsage {
            provider: reply.provider.as_str(),
            model: reply.model.clone(),
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
        }),
        stream_meta: finish.map(|finish| closing_meta(reply, finish)),
        ..result.into()
    }
}

fn closing_meta(reply: &ChatReply, finish: Finish) -> Value {
    let mut meta =
        json!({"finishReason": finish, "provider": reply.provider, "model": reply.model});
    if let Some(usage) = reply.usage {
        meta["usage"] = json!({
            "promptTokens": usage.input_tokens,
            "completionTokens": usage.output_tokens,
            "totalTokens": usage.total(),
        });
    }
    meta
}

fn outputs(step: &Ai, reply: &ChatReply, completion: &Completion) -> Result<Object, Failure> {
    let Completion { content, finish } = completion;
    if *finish == Finish::Length && (step.schema.is_some() || !step.accept_truncated) {
        let message = "the answer was cut off at the token limit; raise it, or ask for less";
        return Err(Failure::permanent(ErrorCode::UpstreamUnavailable, "truncated", message));
    }
    let usage = reply.usage.map(|usage| {
        json!({
            "inputTokens": usage.input_tokens,
            "outputTokens": usage.output_tokens,
            "totalTokens": usage.total(),
        })
    });
    let data = step.schema.as_ref().map(|schema| data(content, schema)).transpose()?;
    let members = [
        ("content", Some(content.as_str().into())),
        ("data", data),
        ("usage", Some(usage.into())),
        ("finishReason", Some(finish.as_str().into())),
        ("model", Some(reply.model.as_str().into())),
    ];
    Ok(members.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
}

/// A model that is not held to the schema likes to put its JSON in a Markdown fence.
fn data(content: &str, schema: &Schema) -> Result<Value, Failure> {
    let unfit = |message: String| {
        Failure::transient(ErrorCode::UpstreamUnavailable, "schema-mismatch", message)
            .with("content", json::excerpt(content))
    };
    let text = content.trim();
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let text = fenced.map_or(text, |inner| inner.strip_prefix("json").unwrap_or(inner));
    let value = json::parse(text.as_bytes())
        .map_err(|error| unfit(format!("the model's answer is not JSON: {error}")))?;
    schema
        .check(&value)
        .map_err(|fault| unfit(format!("the model's answer does not fit the schema: {fault}")))?;
    Ok(value)
}
