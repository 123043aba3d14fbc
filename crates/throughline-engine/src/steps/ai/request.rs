//! Renders an `ai` step's request.

use std::collections::BTreeMap;

use throughline_expr::{ExprError, SECRETS};
use throughline_json::Value;
use throughline_protocol::{ErrorCode, Failure};
use url::Url;

use super::compile::Messages;
use super::{Ai, ApiKey, ChatRequest, Message, Provider, Role, options};
use crate::param::{FromJson, Text};
use crate::steps::api::{
    RunView, StepContext, check_request_size, expression_failure, missing_secret,
};

/// The ports on which OpenWOP's chat node takes a single message.
const TEXT_PORTS: [&str; 3] = ["prompt", "text", "input"];

/// Anthropic's API requires a limit on an answer, and every one of its models allows this much.
const ANTHROPIC_MAX_TOKENS: u64 = 4096;

/// The run's `configurable.ai` overrides the step's own settings.
pub(super) fn render(step: &Ai, context: &mut StepContext) -> Result<ChatRequest, Failure> {
    let run_options = context.run.options();
    let overrides = &run_options["ai"];
    let provider = context.resolve("provider", &step.provider)?;
    let model = match overrides["model"].as_str() {
        Some(model) => model.to_owned(),
        None => context.resolve("model", &step.model)?.0,
    };
    options::check_model_allowed(run_options, &model)?;
    let (base_url, api_key) = credentials(step, provider, context)?;

    let system = context.resolve_optional("system", &step.system)?;
    let (instructions, messages): (Vec<_>, Vec<_>) =
        conversation(step, context)?.into_iter().partition(|message| message.role == Role::System);
    if messages.is_empty() {
        return Err(expression_failure("messages")(ExprError::new("there is nothing to answer")));
    }
    let system = system.map(|text| text.0).into_iter();
    let system =
        Vec::from_iter(system.chain(instructions.into_iter().map(|one| one.content))).join("\n\n");
    let stop =
        context.resolve_optional("stop", &step.stop)?.map(|stops| stops.0).unwrap_or_default();
    let texts = messages.iter().map(|one| &one.content).chain([&system, &model]).chain(&stop);
    check_request_size(texts.map(String::len).sum())?;

    let own_limit =
        context.resolve_optional("max_tokens", &step.max_tokens)?.map(|count| count.0.into());
    let required_limit = (provider == Provider::Anthropic).then_some(ANTHROPIC_MAX_TOKENS);
    let max_tokens = overrides["maxTokens"].as_u64().or(own_limit).or(required_limit);
    let temperature = context.resolve_optional("temperature", &step.temperature)?;
    Ok(ChatRequest {
        provider,
        base_url,
        api_key,
        model,
        system: Some(system).filter(|text| !text.is_empty()),
        messages,
        schema: step.schema.as_ref().map(|schema| schema.source.clone()),
        max_tokens: max_tokens.into_iter().chain(options::inherited_max_tokens(run_options)).min(),
        temperature: overrides["temperature"].as_number().cloned().or(temperature.map(|own| own.0)),
        stop,
        streams: step.streams,
        rate_limit: step.rate_limit.as_ref().map(|limit| limit.render(context)).transpose()?,
    })
}

/// The default secrets apply only as a pair, so that a step's own `base_url` never gets the
/// default key, nor the default base URL a step's own key.
fn credentials(
    step: &Ai,
    provider: Provider,
    StepContext { run, budget }: &mut StepContext,
) -> Result<(Option<Url>, Option<ApiKey>), Failure> {
    if step.base_url.is_some() || step.api_key.is_some() {
        let url = step.base_url.as_ref().map(|url| url.render(*run, budget)).transpose();
        let key = step.api_key.as_ref().map(|key| key.resolve_field(*run, budget)).transpose();
        let key = key.map_err(expression_failure("api_key"))?.flatten();
        return Ok((url.map_err(expression_failure("base_url"))?, key.map(ApiKey)));
    }
    let [key_name, url_name] = provider.default_secrets();
    let secret = |name: &str| run.name(SECRETS)?.get(name)?.as_str();
    let url =
        secret(url_name).map(|text| Url::parse(text.trim())).transpose().map_err(|error| {
            let message = format!("the secret `{url_name}` is not a URL: {error}");
            Failure::permanent(ErrorCode::NodeConfigInvalid, "model-settings", message)
        })?;
    match secret(key_name) {
        None if url.is_none() => Err(missing_secret(key_name)),
        key => Ok((url, key.map(|key| ApiKey(key.to_owned())))),
    }
}

fn conversation(step: &Ai, context: &mut StepContext) -> Result<Vec<Message>, Failure> {
    let mut messages = context.resolve_optional("messages", &step.messages)?;
    let mut prompt = context.resolve_optional("prompt", &step.prompt)?;
    if messages.is_none() && prompt.is_none() {
        let mut ports = context.ports()?;
        let wired = ports.remove("messages").map(Messages::from_json).transpose();
        messages = wired.map_err(expression_failure("inputs.messages"))?;
        if messages.is_none() {
            let wired = TEXT_PORTS.iter().find_map(|port| ports.remove(port));
            let given = wired.unwrap_or_else(|| merged_sources(context.run));
            check_request_size(given.size())?;
            prompt = Text::from_json(given).ok();
        }
    }
    let last = prompt.map(|text| Message { role: Role::User, content: text.0 });
    Ok(messages.into_iter().flat_map(|messages| messages.0).chain(last).collect())
}

/// Published workflows lead bare edges into a chat node, and mean it to read its sources' outputs.
fn merged_sources(run: &dyn RunView) -> Value {
    let merged: BTreeMap<_, _> = run.source_outputs().into_iter().flatten().collect();
    match merged.is_empty() {
        true => run.variables().clone(),
        false => merged.into_iter().map(|(name, value)| (name.clone(), value)).collect(),
    }
}
