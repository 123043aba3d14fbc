//! What a run's `configurable` says about its model calls.

use throughline_json::{Value, excerpt};
use throughline_protocol::{ApiError, ErrorCode, Failure};

use super::chat::ModelReply;
use crate::plan::{Plan, Step};
use crate::run::decision::DecisionBuilder;
use crate::run::payloads::CapBreached;
use crate::run::{Run, TaskId};

/// Refuses an option that the workflow's model calls would not keep to. A child checks the same.
pub(crate) fn check_model_options(plan: &Plan, configurable: &Value) -> Result<(), ApiError> {
    let asks = plan.nodes.iter().any(|node| matches!(node.step, Step::Ai(_)));
    if !asks && plan.children().next().is_none() {
        return Ok(());
    }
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

impl Run {
    pub(crate) fn model_option(&self, name: &str) -> &Value {
        self.option("ai", name)
    }

    fn token_budget(&self) -> Option<u64> {
        self.option("budget", "maxTokens").as_u64()
    }

    pub(crate) fn check_model_allowed(&self, model: &str) -> Result<(), Failure> {
        let lists = |name| {
            let patterns = self.option("budget", name).as_array()?;
            Some(patterns.iter().filter_map(Value::as_str).any(|pattern| matches(pattern, model)))
        };
        if lists("modelDeny") == Some(true) || lists("modelAllow") == Some(false) {
            let message = format!("the run's budget does not allow the model `{}`", excerpt(model));
            return Err(Failure::permanent(ErrorCode::Forbidden, "model-denied", message));
        }
        Ok(())
    }

    pub(crate) fn check_tokens_left(&self) -> Result<(), Failure> {
        match self.token_budget() {
            Some(limit) if self.spending().tokens >= limit => {
                let message = format!("nothing is left of the run's budget of {limit} tokens");
                Err(Failure::permanent(ErrorCode::BudgetExhausted, BREACH, message))
            }
            _ => Ok(()),
        }
    }

    /// A budget that counted nothing would never run out.
    pub(crate) fn check_counted(&self, reply: &ModelReply) -> Result<(), Failure> {
        if reply.usage.is_none() && self.token_budget().is_some() {
            let message = "the server did not count its tokens, so the run's budget cannot be kept";
            return Err(Failure::permanent(ErrorCode::UpstreamUnavailable, "uncounted", message));
        }
        Ok(())
    }
}

const BREACH: &str = "budget-tokens";

impl DecisionBuilder<'_> {
    pub(crate) fn end_if_overspent(&mut self, task: TaskId) {
        let observed = self.run.spending().tokens;
        if let Some(limit) = self.run.token_budget().filter(|limit| observed > *limit) {
            let node_id = Some(self.node_id(task));
            let message = format!("the run has used {observed} tokens, and its budget is {limit}");
            let breach = CapBreached { kind: BREACH.to_owned(), limit, observed, node_id };
            self.breach(breach, ErrorCode::BudgetExhausted, message);
        }
    }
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
