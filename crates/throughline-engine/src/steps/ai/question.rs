//! Turns an `ai` step's settings into a question.

use std::collections::BTreeMap;

use throughline_expr::{Budget, ExprError, Scope};
use throughline_json::Value;
use throughline_protocol::{ErrorCode, Failure};
use url::Url;

use super::chat::{ANTHROPIC_MAX_TOKENS, ApiKey, ChatRequest, Message, Provider, Role};
use crate::param::{FromJson, Param, Text};
use crate::plan::{Ai, Loop, Messages, Node};
use crate::run::Run;
use crate::run::calls::secrets::SECRETS;
use crate::run::scope::{RunScope, expression_failure, missing_secret};
use crate::steps::http::check_size;

/// The ports on which OpenWOP's chat node takes a single message.
const TEXT_PORTS: [&str; 3] = ["prompt", "text", "input"];

/// The run's `configurable.ai` comes before the step's own settings.
pub(crate) fn question(
    run: &Run,
    node: &Node,
    step: &Ai,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<ChatRequest, Failure> {
    let provider = step.provider.resolve(scope, budget).map_err(expression_failure("provider"))?;
    let model = match run.model_option("model").as_str() {
        Some(model) => model.to_owned(),
        None => step.model.resolve(scope, budget).map_err(expression_failure("model"))?.0,
    };
    run.check_model_allowed(&model)?;
    let (base_url, api_key) = credentials(step, provider, scope, budget)?;

    let system = setting(&step.system, "system", scope, budget)?;
    let (instructions, messages): (Vec<_>, Vec<_>) = conversation(node, step, scope, budget)?
        .into_iter()
        .partition(|message| message.role == Role::System);
    if messages.is_empty() {
        return Err(expression_failure("messages")(ExprError::new("there is nothing to answer")));
    }
    let system = system.map(|text| text.0).into_iter();
    let system = Vec::from_iter(system.chain(instructions.into_iter().map(|one| one.content)));
    let system = system.join("\n\n");
    let stop = setting(&step.stop, "stop", scope, budget)?.map(|stops| stops.0).unwrap_or_default();
    let texts = messages.iter().map(|one| &one.content).chain([&system, &model]).chain(&stop);
    check_size(texts.map(String::len).sum())?;

    let max_tokens = setting(&step.max_tokens, "max_tokens", scope, budget)?;
    let max_tokens = run.model_option("maxTokens").as_u64().or(max_tokens.map(|n| n.0.into()));
    let max_tokens =
        max_tokens.or((provider == Provider::Anthropic).then_some(ANTHROPIC_MAX_TOKENS));
    let temperature = setting(&step.temperature, "temperature", scope, budget)?;
    let has_items = matches!(node.looping.as_deref(), Some(Loop::ForEach { .. }));
    Ok(ChatRequest {
        provider,
        base_url,
        api_key,
        model,
        system: Some(system).filter(|text| !text.is_empty()),
        messages,
        schema: step.schema.as_ref().map(|schema| schema.source.clone()),
        max_tokens: max_tokens.into_iter().chain(run.answer_ceiling()).min(),
        temperature: (run.model_option("temperature").as_number().cloned())
            .or(temperature.map(|temperature| temperature.0)),
        stop,
        streams: step.stream.unwrap_or(!has_items),
    })
}

fn setting<T: FromJson + Clone>(
    param: &Option<Param<T>>,
    name: &str,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<Option<T>, Failure> {
    let resolved = param.as_ref().map(|param| param.resolve(scope, budget));
    resolved.transpose().map_err(expression_failure(name))
}

/// The default secrets apply only as a pair, so that a step's own `base_url` never gets the
/// default key, nor the default base URL a step's own key.
fn credentials(
    step: &Ai,
    provider: Provider,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<(Option<Url>, Option<ApiKey>), Failure> {
    if step.base_url.is_some() || step.api_key.is_some() {
        let url = step.base_url.as_ref().map(|url| url.render(scope, budget)).transpose();
        let key = step.api_key.as_ref().map(|key| key.resolve_field(scope, budget)).transpose();
        let key = key.map_err(expression_failure("api_key"))?.flatten();
        return Ok((url.map_err(expression_failure("base_url"))?, key.map(ApiKey)));
    }
    let [key_name, url_name] = provider.default_secrets();
    let secret = |name: &str| scope.name(SECRETS)?.get(name)?.as_str();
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

fn conversation(
    node: &Node,
    step: &Ai,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<Vec<Message>, Failure> {
    let mut messages = setting(&step.messages, "messages", scope, budget)?;
    let mut prompt = setting(&step.prompt, "prompt", scope, budget)?;
    if messages.is_none() && prompt.is_none() {
        let mut ports = scope.ports(budget)?;
        let wired = ports.remove("messages").map(Messages::from_json).transpose();
        messages = wired.map_err(ExprError::new).map_err(expression_failure("inputs.messages"))?;
        if messages.is_none() {
            let wired = TEXT_PORTS.iter().find_map(|port| ports.remove(port));
            let given = wired.unwrap_or_else(|| upstream(node, scope));
            check_size(given.size())?;
            prompt = Text::from_json(given).ok();
        }
    }
    let last = prompt.map(|text| Message { role: Role::User, content: text.0 });
    Ok(messages.into_iter().flat_map(|messages| messages.0).chain(last).collect())
}

/// Published workflows lead bare edges into a chat node, and mean it to read its sources' outputs.
fn upstream(node: &Node, scope: &RunScope) -> Value {
    let outputs = node.incoming.iter().filter_map(|edge| scope.outputs(edge.source));
    let merged: BTreeMap<_, _> = outputs.flatten().collect();
    match merged.is_empty() {
        true => scope.variables().clone(),
        false => merged.into_iter().map(|(name, value)| (name.clone(), value)).collect(),
    }
}
