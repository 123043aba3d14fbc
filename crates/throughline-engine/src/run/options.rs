//! What a run is created with, and the checks on it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use throughline_json::{self as json, Object, Value, excerpt};
use throughline_protocol::suggest::{did_you_mean, nearest};
use throughline_protocol::{ApiError, ErrorCode, Failure, Owner, RunId, Timestamp};

use super::budget::check_model_options;
use super::decision::DecisionBuilder;
use super::payloads::{Configured, RunStarted, Scoped, Unstartable, Vars};
use super::{Decision, Hidden, Run};
use crate::limits::{MAX_REQUEST_BYTES, MAX_TAG_CHARS, MAX_TAGS};
use crate::plan::Plan;

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub inputs: Object,
    pub tags: Option<Vec<String>>,
    pub metadata: Option<Object>,
    pub configurable: Option<Object>,
    /// The values of those of [`Plan::vars`] that exist.
    pub vars: Object,
    /// The values in the inputs that another run has masked.
    pub hidden: Hidden,
    pub scope: Option<Scoped>,
    /// Makes a run that starts no step and fails with this, for an error that has no caller to be
    /// returned to.
    pub failure: Option<Failure>,
}

impl RunOptions {
    /// Checks all but the inputs, and gives `configurable` as it is kept.
    pub(super) fn check_labels(&self, plan: &Plan) -> Result<Option<Value>, ApiError> {
        check_storable("metadata", self.metadata.as_ref())?;
        check_storable("configurable", self.configurable.as_ref())?;
        check_tags(self.tags.as_deref().unwrap_or_default())?;
        self.configurable.clone().map(|given| checked_configurable(plan, given)).transpose()
    }
}

impl DecisionBuilder<'_> {
    pub(super) fn log_vars(&mut self, vars: Object) {
        if !self.plan.vars.is_empty() {
            self.log(Vars { vars: vars.into() });
        }
    }

    /// Logs the records that open a run.
    pub(super) fn open(&mut self, owner: Owner, options: RunOptions) -> Result<(), ApiError> {
        check_storable("inputs", Some(&options.inputs))?;
        let configurable = options.check_labels(&self.plan)?;
        if options.failure.is_none() {
            check_inputs(&self.plan, &options.inputs)?;
        }
        let (workflow_id, RunOptions { inputs, tags, metadata, vars, hidden, scope, failure, .. }) =
            (self.plan.id.clone(), options);
        self.hide(hidden);
        self.log(RunStarted { workflow_id, owner, inputs: inputs.into(), tags, metadata });
        if let Some(configurable) = configurable {
            self.log(Configured { configurable });
        }
        self.log_vars(vars);
        scope.into_iter().for_each(|scope| self.log(scope));
        match failure {
            Some(error) => self.log(Unstartable { error }),
            None => self.join_queue()?,
        }
        Ok(())
    }
}

impl Run {
    /// Begins a run. Options that the workflow does not take are refused, and nothing is decided.
    pub fn start(
        id: RunId,
        plan: Arc<Plan>,
        owner: Owner,
        options: RunOptions,
        now: Timestamp,
    ) -> Result<(Self, Decision), ApiError> {
        let mut run = Self::empty(id, plan);
        let mut builder = DecisionBuilder::new(&mut run, now);
        builder.open(owner, options)?;
        let decision = builder.finish();
        Ok((run, decision))
    }

    /// The shortest of the workflow's timeout, the run's own, and what its tree has left.
    pub(crate) fn time_limit(&self) -> Option<Duration> {
        let own = self.option("run", "runTimeoutMs").as_u64().map(Duration::from_millis);
        let left = self.detached_deadline().map(|deadline| deadline.since(self.clock_started_at()));
        own.into_iter().chain(self.plan.timeout).chain(left).min()
    }
}

/// The inputs with the workflow's defaults filled in, or nothing if none applies.
pub(super) fn with_defaults(plan: &Plan, inputs: &Value) -> Option<Value> {
    let mut filled: Option<Object> = None;
    for variable in plan.variables.iter().filter(|variable| inputs[&variable.name].is_null()) {
        if let Some(default) = &variable.default {
            filled
                .get_or_insert_with(|| inputs.as_object().cloned().unwrap_or_default())
                .insert(variable.name.clone(), default.clone());
        }
    }
    filled.map(Value::Object)
}

fn check_storable(field: &str, object: Option<&Object>) -> Result<(), ApiError> {
    match object.map(json::storable_object_size) {
        Some(Err(fault)) => Err(ApiError::invalid_field(field, format!("`{field}` {fault}"))),
        Some(Ok(size)) if size > MAX_REQUEST_BYTES => {
            let message = format!("`{field}` may have at most {} MiB", MAX_REQUEST_BYTES >> 20);
            Err(ApiError::new(ErrorCode::PayloadTooLarge, message))
        }
        _ => Ok(()),
    }
}

fn check_tags(tags: &[String]) -> Result<(), ApiError> {
    if tags.len() > MAX_TAGS || tags.iter().any(|tag| tag.chars().count() > MAX_TAG_CHARS) {
        let message =
            format!("a run has at most {MAX_TAGS} tags of {MAX_TAG_CHARS} characters each");
        return Err(ApiError::invalid_field("tags", message));
    }
    Ok(())
}

/// Reports the declared inputs that are missing or mistyped. Null counts as missing. Undeclared
/// inputs are allowed, as in OpenWOP, unless one looks like a typo for an input that was left out,
/// whose default would then apply unnoticed.
fn check_inputs(plan: &Plan, inputs: &Object) -> Result<(), ApiError> {
    /// Shorter names all look like typos for one another.
    const SHORTEST_TYPO: usize = 4;
    /// A comparison costs the product of two names' lengths. This many take milliseconds.
    const MAX_TYPO_WORK: usize = 20_000_000;
    const MOST_NAMED: usize = 100;
    let declared: BTreeSet<_> =
        plan.variables.iter().map(|variable| variable.name.as_str()).collect();
    let undeclared =
        inputs.keys().map(|given| given.as_str()).filter(|given| !declared.contains(given));
    let undeclared: Vec<_> = undeclared.take(MOST_NAMED).collect();
    let length = |name: &str| name.len().max(16);
    let undeclared_length: usize = undeclared.iter().copied().map(length).sum();
    let mut work_left = MAX_TYPO_WORK;
    let mut typo_for = |name: &str| {
        work_left = work_left.checked_sub(length(name).saturating_mul(undeclared_length))?;
        nearest(name, undeclared.iter().copied())
    };
    let mut faults = plan.variables.iter().filter_map(|variable| {
        let (name, needed) = (&variable.name, variable.required && variable.default.is_none());
        let fault = match inputs.get(name).filter(|value| !value.is_null()) {
            Some(value) if variable.kind.admits(value) => return None,
            Some(value) => format!(
                "input `{name}` must be of type {}, not {}",
                variable.kind,
                json::kind(value)
            ),
            None => match typo_for(name).filter(|_| needed || name.len() >= SHORTEST_TYPO) {
                Some(given) => format!("there is no input `{given}`; did you mean `{name}`?"),
                None if needed => format!("input `{name}` is required"),
                None => return None,
            },
        };
        Some((name, fault))
    });
    let Some((first, mut message)) = faults.next() else { return Ok(()) };
    for (_, fault) in faults.take(MOST_NAMED - 1) {
        message = format!("{message}; {fault}");
    }
    Err(ApiError::invalid_field(&format!("inputs.{first}"), message))
}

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
fn checked_configurable(plan: &Plan, mut configurable: Object) -> Result<Value, ApiError> {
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
