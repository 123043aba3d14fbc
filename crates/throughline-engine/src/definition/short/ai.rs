//! An `ai` step as the config of OpenWOP's chat node.

use crate::syntax::fields::Fields;
use crate::syntax::report::Report;
use crate::syntax::tree::Tree;

pub const KEYS: &[&str] = &[
    "provider",
    "model",
    "base_url",
    "api_key",
    "system",
    "prompt",
    "messages",
    "schema",
    "max_tokens",
    "temperature",
    "stop",
    "accept_truncated",
    "stream",
];

pub fn config(step: &Fields, report: &Report) -> Vec<(&'static str, Option<Tree>)> {
    if step.get("prompt").or(step.get("messages")).is_none() {
        let message = "an `ai` step needs `prompt` or `messages`";
        report.error(&step.tree.key_location(), message, "add `prompt` with what to ask");
    }
    let member = |key: &&'static str| {
        let given = step.get(key).cloned();
        match *key {
            "provider" => ("provider", given.or_else(|| Some(step.tree.with_scalar("openai")))),
            "base_url" => ("baseUrl", given),
            "api_key" => ("apiKey", given),
            "system" => ("systemPrompt", given),
            "schema" => ("outputSchema", given),
            "max_tokens" => ("maxTokens", given),
            "stop" => ("stopSequences", given),
            "accept_truncated" => {
                ("acceptTruncated", given.or_else(|| Some(step.tree.with_scalar(false))))
            }
            same => (same, given),
        }
    };
    KEYS.iter().map(member).collect()
}
