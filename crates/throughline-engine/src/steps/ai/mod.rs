//! The `ai` step: what it logs while a model answers, and what it makes of the answer.

pub mod chat;
mod limits;
mod question;

use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ErrorCode, Failure};

use self::chat::{Completion, Finish, ModelReply};
pub(crate) use self::limits::check_model_options;
pub(crate) use self::question::question;
use super::http::retry_after;
use crate::flow::Sensitivity;
use crate::plan::{Ai, Schema, Step};
use crate::run::decision::DecisionBuilder;
use crate::run::payloads::{OutputChunk, ProviderUsage};
use crate::run::{Attempt, TaskId};

impl DecisionBuilder<'_> {
    pub(crate) fn begin_ai(&mut self, task: TaskId) -> Result<(), Failure> {
        self.abandon_stream(task);
        self.run.check_tokens_left()?;
        self.begin_call(task)
    }

    /// A piece comes again if the outcome of its commit was unknown, and its offset shows that.
    pub(crate) fn take_piece(&mut self, attempt: Attempt, offset: usize, text: &str) {
        let is_shown = self.plan.nodes[attempt.task.node].sensitive == Sensitivity::None;
        if is_shown && self.run.awaits(attempt) && self.task(attempt.task).streamed == offset {
            self.log_chunk(attempt.task, text, false, None);
        }
    }

    pub(crate) fn take_model_reply(&mut self, task: TaskId, reply: &ModelReply) {
        let plan = self.plan.clone();
        let Step::Ai(step) = &plan.nodes[task.node].step else { return };
        let judged = reply.result.as_ref().map_err(Failure::clone).and_then(|completion| {
            self.run.check_counted(reply)?;
            Ok((outputs(step, reply, completion)?, completion.finish))
        });
        match &judged {
            Ok((_, finish)) if self.task(task).streamed > 0 => {
                self.log_chunk(task, "", true, Some(closing_meta(reply, *finish)));
            }
            _ => self.abandon_stream(task),
        }
        if let Some(usage) = reply.usage {
            let counted = ProviderUsage {
                node_id: self.node_id(task),
                provider: reply.provider,
                model: reply.model.clone(),
                input_tokens: usage.input_tokens,
                output_tokens: usage.output_tokens,
                total_tokens: usage.total(),
            };
            self.log_at(task, counted);
        }
        match judged {
            Ok((outputs, _)) => self.complete_step(task, outputs),
            Err(failure) => {
                self.retry_or_fail(task, failure, retry_after(&reply.headers, self.now))
            }
        }
        self.end_if_overspent(task);
    }

    /// A last chunk with no finish reason tells a reader to drop what it has of this step's text.
    fn abandon_stream(&mut self, task: TaskId) {
        if self.task(task).streamed > 0 {
            self.log_chunk(task, "", true, None);
        }
    }

    fn log_chunk(&mut self, task: TaskId, text: &str, is_last: bool, meta: Option<Value>) {
        let (node_id, run_id) = (self.node_id(task), self.run.id.to_string());
        self.log_at(task, OutputChunk { node_id, run_id, chunk: text.to_owned(), is_last, meta });
    }
}

fn closing_meta(reply: &ModelReply, finish: Finish) -> Value {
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

fn outputs(step: &Ai, reply: &ModelReply, completion: &Completion) -> Result<Object, Failure> {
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
