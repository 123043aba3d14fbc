//! What a run's `configurable` says about its model calls.

use throughline_json::{Value, excerpt, json};
use throughline_protocol::{ApiError, ErrorCode, Failure};

use super::ChatReply;

/// Refuses an option that model calls would not keep to. `asks` is whether the workflow makes any
/// itself; its children check the rest when they start.
pub fn check(configurable: &Value, asks: bool) -> Result<(), ApiError> {
    let budget = &configurable["budget"];
    let is_no_list = |names: &Value| {
        !names.is_null() && !names.as_array().is_some_and(|all| all.iter().all(Value::is_string))
    };
    let (path, fault) = if asks && !budget["maxCostUsd"].is_null() {
        ("budget.maxCostUsd", "cannot be kept, since this host knows no prices; use `maxTokens`")
    } else if asks && budget["onExhaustion"].as_str().is_some_and(|then| then != "fail") {
        ("budget.onExhaustion", "can only be `fail` on this host")
    } else if is_no_list(&budget["modelAllow"]) {
        ("budget.modelAllow", "must be a list of models' names")
    } else if is_no_list(&budget["modelDeny"]) {
        ("budget.modelDeny", "must be a list of models' names")
    } else if asks && !configurable["ai"]["promptOverrides"].is_null() {
        ("ai.promptOverrides", "is not supported; take the prompt from an input")
    } else {
        return Ok(());
    };
    let field = format!("configurable.{path}");
    Err(ApiError::invalid_field(&field, format!("`{field}` {fault}")))
}

/// An ancestor's `ai.maxTokens`, which lowers a step's own limit and never raises it.
pub(super) fn inherited_max_tokens(options: &Value) -> Option<u64> {
    options["extensions"]["throughline"]["maxTokensPerAnswer"].as_u64()
}

/// The `configurable.extensions` that pass that limit on to a child run.
pub fn extensions_for_child(options: &Value) -> Option<Value> {
    let own = options["ai"]["maxTokens"].as_u64();
    let most = own.into_iter().chain(inherited_max_tokens(options)).min()?;
    Some(json!({"throughline": {"maxTokensPerAnswer": most}}))
}

pub(super) fn check_model_allowed(options: &Value, model: &str) -> Result<(), Failure> {
    let lists = |name: &str| {
        let patterns = options["budget"][name].as_array()?;
        Some(patterns.iter().filter_map(Value::as_str).any(|pattern| matches(pattern, model)))
    };
    if lists("modelDeny") == Some(true) || lists("modelAllow") == Some(false) {
        let message = format!("the run's budget does not allow the model `{}`", excerpt(model));
        return Err(Failure::permanent(ErrorCode::Forbidden, "model-denied", message));
    }
    Ok(())
}

/// A budget of tokens would never run out if replies were not counted.
pub(super) fn check_counted(options: &Value, reply: &ChatReply) -> Result<(), Failure> {
    if reply.usage.is_none() && options["budget"]["maxTokens"].as_u64().is_some() {
        let message = "the server did not count its tokens, so the run's budget cannot be kept";
        return Err(Failure::permanent(ErrorCode::UpstreamUnavailable, "uncounted", message));
    }
    Ok(())
}

/// `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let rest = parts.next().and_then(|first| name.strip_prefix(first));
    let Some(last) = parts.next_back() else { return rest == Some("") };
    let rest = rest.and_then(|rest| rest.strip_suffix(last));
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_any_text() {
        let patterns = ["a-big-1", "*", "a-*", "*-1", "a*big*1", "a", "a-big-1*1", "*1*big*"];
        let matched = patterns.map(|pattern| super::matches(pattern, "a-big-1"));
        assert_eq!(matched, [true, true, true, true, true, false, false, false]);
    }
}
