//! What a run is created with, and the checks on it.

use std::collections::BTreeSet;
use std::sync::Arc;

use throughline_json::{self as json, Object, Value};
use throughline_protocol::suggest::nearest;
use throughline_protocol::{ApiError, ErrorCode, Failure, Owner, Position, RunId, Timestamp};

use crate::limits::{MAX_REQUEST_BYTES, MAX_TAG_CHARS, MAX_TAGS};
use crate::plan::{Plan, Variable};
use crate::run::lifecycle::configurable::checked_configurable;
use crate::run::lifecycle::queue;
use crate::run::log::{Configured, EventsSince, LookedBack, RunStarted, Scoped, Unstartable, Vars};
use crate::run::watches::cancel_on;
use crate::run::{Decision, DecisionBuilder, MaskedValues, Run};

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub inputs: Object,
    pub tags: Option<Vec<String>>,
    pub metadata: Option<Object>,
    pub configurable: Option<Object>,
    /// The values of those of [`Plan::vars`] that exist.
    pub vars: Object,
    /// The published events above this count, if the plan [watches](Plan::watches_events) for any.
    pub events_after: Position,
    /// Whether the feed may already have events above `events_after`.
    pub has_backlog: bool,
    /// The values in the inputs that another run has masked.
    pub hidden: MaskedValues,
    pub scope: Option<Scoped>,
    /// Makes a run that starts no step and fails with this, for an error that has no caller to be
    /// returned to.
    pub failure: Option<Failure>,
}

impl RunOptions {
    /// Checks all but the inputs, and gives `configurable` as it is kept.
    pub(crate) fn check_labels(&self, plan: &Plan) -> Result<Option<Value>, ApiError> {
        check_storable("metadata", self.metadata.as_ref())?;
        check_storable("configurable", self.configurable.as_ref())?;
        check_tags(self.tags.as_deref().unwrap_or_default())?;
        self.configurable.clone().map(|given| checked_configurable(plan, given)).transpose()
    }
}

pub(crate) fn log_vars(builder: &mut DecisionBuilder, vars: Object) {
    if !builder.plan.vars.is_empty() {
        builder.log(Vars { vars: vars.into() });
    }
}

/// Logs the records that open a run.
pub(crate) fn log_opening(
    builder: &mut DecisionBuilder,
    owner: Owner,
    options: RunOptions,
) -> Result<(), ApiError> {
    check_storable("inputs", Some(&options.inputs))?;
    let configurable = options.check_labels(&builder.plan)?;
    if options.failure.is_none() {
        check_inputs(&builder.plan, &options.inputs)?;
    }
    let RunOptions { inputs, tags, metadata, vars, hidden, scope, failure, .. } = options;
    let (events_after, has_backlog) = (options.events_after, options.has_backlog);
    let workflow_id = builder.plan.id.clone();
    builder.hide(hidden);
    builder.log(RunStarted { workflow_id, owner, inputs: inputs.into(), tags, metadata });
    if let Some(configurable) = configurable {
        builder.log(Configured { configurable });
    }
    log_vars(builder, vars);
    scope.into_iter().for_each(|scope| builder.log(scope));
    if let Some(error) = failure {
        builder.log(Unstartable { error });
        return Ok(());
    }
    if builder.plan.watches_events() {
        builder.log(EventsSince { after: events_after });
    }
    cancel_on::arm_rules(builder)
        .map_err(|failure| ApiError::invalid_field("inputs", failure.message))?;
    if builder.run.is_looking_back() && !has_backlog {
        builder.log(LookedBack {});
    }
    queue::join_queue(builder)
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
        log_opening(&mut builder, owner, options)?;
        let decision = builder.finish();
        Ok((run, decision))
    }
}

/// The inputs with the workflow's defaults filled in, or nothing if none applies.
pub(crate) fn with_defaults(plan: &Plan, inputs: &Value) -> Option<Value> {
    let missing = plan.variables.iter().filter(|variable| inputs[&variable.name].is_null());
    let mut defaults =
        missing.filter_map(|it| Some((it.name.clone(), it.default.clone()?))).peekable();
    defaults.peek()?;
    let mut filled = inputs.as_object().cloned().unwrap_or_default();
    filled.extend(defaults);
    Some(filled.into())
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
        let Variable { name, kind, required, default } = variable;
        let needed = *required && default.is_none();
        let fault = match inputs.get(name).filter(|value| !value.is_null()) {
            Some(value) if kind.admits(value) => return None,
            Some(value) => {
                format!("input `{name}` must be of type {kind}, not {}", json::kind(value))
            }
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
