//! The `ai` step asks a language model, and checks its answer against a schema if it has one.

mod chat;
mod compile;
pub(crate) mod options;
mod reply;
mod request;

use throughline_expr::UrlTemplate;
use throughline_protocol::Failure;

pub use self::chat::{
    ApiKey, ChatReply, ChatRequest, Completion, Finish, Message, Provider, Role, Usage,
};
use self::compile::{Messages, Stops, Temperature};
use super::api::{
    Call, CallPolicy, EffectClass, Key, Outcome, Outputs, RateLimitSetting, ReplyContext, Retries,
    Seam, ShortStep, Shown, StepContext, StepType,
};
use crate::config::Schema;
use crate::limits::DEFAULT_MODEL_TIMEOUT;
use crate::param::{Count, Param, Text};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.ai.chatCompletion",
    short_name: Some("ai"),
    description: "Asks a language model",
    keys: &[
        Key::new("provider", "type: string, examples: [openai, anthropic]"),
        Key::new("model", Key::TEXT).required(),
        Key::renamed("base_url", "baseUrl", Key::STRING),
        Key::renamed(
            "api_key",
            "apiKey",
            "type: [string, number, boolean], examples: ['{{ secrets.NAME }}']",
        ),
        Key::renamed("system", "systemPrompt", Key::TEXT),
        Key::new("prompt", Key::TEXT),
        Key::new("messages", "type: [array, string]").about("A list of {role, content}"),
        Key::renamed("schema", "outputSchema", Key::SCHEMA),
        Key::renamed("max_tokens", "maxTokens", Key::COUNT),
        Key::new("temperature", "type: [number, string], minimum: 0, maximum: 2"),
        Key::renamed("stop", "stopSequences", Key::NAMES),
        Key::renamed("accept_truncated", "acceptTruncated", Key::FLAG),
        Key::new("stream", Key::FLAG),
        Key::config_only("retryOnInvalidJson"),
        Key::RATE_LIMIT,
    ],
    outputs: Outputs::OfNode(|node| {
        let data = node.config("outputSchema").map(|_| "data");
        Some(["content", "usage", "finishReason", "model"].into_iter().chain(data).collect())
    }),
    effect: EffectClass::Query(Seam { name: "node.ai", kind: "provider-sdk" }),
    retries: Retries::Allowed,
    has_timeout: true,
    settings_shown: Shown::Never,
    expand,
    compile: |node| compile::compile(node, node.fields.get("outputSchema")),
};

/// OpenWOP's chat node that must have a schema.
pub(crate) const STRUCTURED_OUTPUT: StepType = StepType {
    compile: |node| compile::compile(node, node.fields.required("outputSchema")),
    ..TYPE.alias("core.ai.structuredOutput")
};

#[derive(Debug)]
pub struct Ai {
    provider: Param<Provider>,
    model: Param<Text>,
    base_url: Option<UrlTemplate>,
    api_key: Option<Param<Text>>,
    system: Option<Param<Text>>,
    /// With neither `messages` nor `prompt`, the step asks about what its ports or its sources give.
    messages: Option<Param<Messages>>,
    prompt: Option<Param<Text>>,
    schema: Option<Schema>,
    max_tokens: Option<Param<Count<{ u32::MAX }>>>,
    temperature: Option<Param<Temperature>>,
    stop: Option<Param<Stops>>,
    /// Whether an answer that stopped at a token limit is a result, and not a failure.
    accept_truncated: bool,
    streams: bool,
    rate_limit: Option<RateLimitSetting>,
}

fn expand(step: &mut ShortStep) {
    if step.fields.get("prompt").or(step.fields.get("messages")).is_none() {
        let message = "an `ai` step needs `prompt` or `messages`";
        let hint = "add `prompt` with what to ask";
        step.report.error(&step.fields.tree.key_location(), message, hint);
    }
    step.default("provider", "openai");
    step.default("acceptTruncated", false);
}

impl Call for Ai {
    type Request = Box<ChatRequest>;
    type Reply = Box<ChatReply>;

    fn policy(&self) -> CallPolicy<'_> {
        CallPolicy {
            default_timeout: DEFAULT_MODEL_TIMEOUT,
            url: self.base_url.as_ref(),
            at_most_once: false,
            sets_own_key: false,
            is_read_only: true,
            uses_model: true,
            reads_sources: self.prompt.is_none() && self.messages.is_none(),
        }
    }

    fn request(&self, context: &mut StepContext) -> Result<Box<ChatRequest>, Failure> {
        request::render(self, context).map(Box::new)
    }

    fn outcome(&self, reply: &Box<ChatReply>, context: &ReplyContext) -> Outcome {
        reply::outcome(self, reply, context)
    }

    fn reply_size(reply: &Box<ChatReply>) -> usize {
        reply.result.as_ref().map_or(0, |completion| completion.content.len())
    }
}
