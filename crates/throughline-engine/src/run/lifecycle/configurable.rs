//! Checks a run's `configurable` options against the protocol and the workflow's own schema.

use throughline_json::{Object, Value, excerpt};
use throughline_protocol::suggest::did_you_mean;
use throughline_protocol::{ApiError, ErrorCode};

use crate::plan::Plan;
use crate::run::related::budget::check_model_options;

#[derive(Clone, Copy)]
enum Rule {
    /// A whole number from this one up.
    CountFrom(u64),
    NumberUpTo(f64),
    Text,
    Anything,
    /// Belongs to a family that this host does not advertise, so it could not be honoured.
    Unsupported,
}

const SECTIONS: &[(&str, &[(&str, Rule)])] = &[
    (
        "run",
        &[
            ("recursionLimit", Rule::CountFrom(1)),
            ("runTimeoutMs", Rule::CountFrom(1)),
            ("maxLoopIterations", Rule::CountFrom(1)),
            ("escalationThreshold", Rule::NumberUpTo(f64::MAX)),
        ],
    ),
    (
        "ai",
        &[
            ("provider", Rule::Unsupported),
            ("credentialRef", Rule::Unsupported),
            ("model", Rule::Text),
            ("temperature", Rule::NumberUpTo(2.0)),
            ("maxTokens", Rule::CountFrom(1)),
            ("promptOverrides", Rule::Anything),
            ("reasoningVerbosity", Rule::Text),
            ("maxRefusals", Rule::CountFrom(0)),
        ],
    ),
    ("distillation", &[("tokenBudget", Rule::CountFrom(1))]),
    (
        "budget",
        &[
            ("maxTokens", Rule::CountFrom(0)),
            ("maxCostUsd", Rule::NumberUpTo(f64::MAX)),
            ("maxToolCalls", Rule::CountFrom(0)),
            ("maxRetries", Rule::CountFrom(0)),
            ("modelAllow", Rule::Anything),
            ("modelDeny", Rule::Anything),
            ("thresholdPercent", Rule::NumberUpTo(100.0)),
            ("onExhaustion", Rule::Text),
        ],
    ),
];

/// Checks `configurable` against the protocol and the workflow's own schema. Null sections, which
/// the Python client sends, are dropped.
pub(crate) fn checked_configurable(
    plan: &Plan,
    mut configurable: Object,
) -> Result<Value, ApiError> {
    let invalid = |path: &str, fault: &str| {
        let field = format!("configurable.{}", excerpt(path));
        ApiError::invalid_field(&field, format!("`{field}` {fault}"))
    };
    configurable.retain(|_, section| !section.is_null());
    if configurable.get("version").and_then(Value::as_u64) != Some(1) {
        return Err(invalid("version", "must be 1"));
    }
    for (name, section) in configurable.iter_mut().filter(|(name, _)| *name != "version") {
        let rules = SECTIONS.iter().find(|(known, _)| known == name).map(|(_, rules)| *rules);
        if rules.is_none() && name != "extensions" {
            let known = SECTIONS.iter().map(|(known, _)| *known).chain(["extensions"]);
            return Err(invalid(name, &format!("is not a section{}", did_you_mean(name, known))));
        }
        let section = section.as_object_mut().ok_or_else(|| invalid(name, "must be an object"))?;
        let Some(rules) = rules else { continue };
        section.retain(|_, value| !value.is_null());
        for (key, value) in section.iter() {
            if name == "ai" && key == "mockProvider" {
                let message = "this host has no mock provider";
                return Err(ApiError::new(ErrorCode::MockProviderForbidden, message));
            }
            check_option(rules, key, value)
                .map_err(|fault| invalid(&format!("{name}.{key}"), &fault))?;
        }
    }
    let configurable = Value::Object(configurable);
    check_model_options(plan, &configurable)?;
    if let Some(schema) = &plan.configurable_schema {
        schema.check(&configurable).map_err(|fault| {
            let message = format!("`configurable` does not fit the workflow's schema: {fault}");
            ApiError::invalid_field("configurable", message)
        })?;
    }
    Ok(configurable)
}

fn check_option(rules: &[(&str, Rule)], key: &str, value: &Value) -> Result<(), String> {
    let Some((_, rule)) = rules.iter().find(|(known, _)| *known == key) else {
        let known = rules.iter().map(|(known, _)| *known);
        return Err(format!("is not an option{}", did_you_mean(key, known)));
    };
    match *rule {
        Rule::CountFrom(least) if value.as_u64().is_none_or(|count| count < least) => {
            Err(format!("must be a whole number from {least} up"))
        }
        Rule::NumberUpTo(most) if value.as_f64().is_none_or(|n| !(0.0..=most).contains(&n)) => {
            Err("must be a number within its range".to_owned())
        }
        Rule::Text if !value.is_string() => Err("must be a string".to_owned()),
        Rule::Unsupported => Err("cannot be set for a run; set it on the `ai` step".to_owned()),
        _ => Ok(()),
    }
}
