//! The `sleep` step waits for a duration, or until a time.

use std::time::Duration;

use throughline_expr::ExprError;
use throughline_json::{Object, Value};
use throughline_protocol::{Failure, Timestamp};

use super::Step;
use super::api::{
    EffectClass, Key, Outputs, Retries, ShortStep, Shown, StepContext, StepType, expression_failure,
};
use crate::config::{NodeConfig, millis};
use crate::param::Param;

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.delay",
    short_name: Some("sleep"),
    description: "Waits for a time",
    keys: &[
        Key::config_only("ms"),
        Key::config_only("delayMs"),
        Key::new("for", Key::STRING).about("A duration, such as 30s"),
        Key::new("until", Key::STRING).about("A time, such as 2030-01-31T09:00:00Z"),
    ],
    outputs: Outputs::Fixed(&["sleptMs"]),
    effect: EffectClass::Internal,
    retries: Retries::Ignored,
    has_timeout: true,
    settings_shown: Shown::Never,
    expand,
    compile: |node| compile(node).map(Step::Sleep),
};

#[derive(Debug)]
pub enum Sleep {
    For(Param<Duration>),
    Until(Param<Timestamp>),
    /// For as many milliseconds as the `delayMs` port gives.
    ForPort,
}

/// A fixed duration takes OpenWOP's own key, `ms`.
fn expand(step: &mut ShortStep) {
    let (key, value) = match step.fields.at_most_one(&["for", "until"]) {
        Some((key, value)) => match value.as_millis().filter(|_| key == "for") {
            Some(millis) => ("ms", value.with_scalar(millis)),
            None => (key, value.clone()),
        },
        None => {
            let (tree, hint) = (step.fields.tree, "add `for: 30s`, or `until` with a time");
            step.report.error(&tree.key_location(), "a `sleep` step needs `for` or `until`", hint);
            ("for", tree.broken())
        }
    };
    step.config = vec![(key, Some(value))];
}

fn compile(node: &NodeConfig) -> Option<Sleep> {
    let NodeConfig { exprs, fields, report, .. } = node;
    let configured = fields.at_most_one(&["ms", "delayMs", "for", "until"]);
    if node.has_port("delayMs") {
        if let Some((key, unused)) = configured {
            let message = format!("`{key}` has no effect, since the `delayMs` port is wired");
            report.warn(&unused.key_location(), message, "keep one of them");
        }
        return Some(Sleep::ForPort);
    }
    match configured {
        Some(("for", span)) => exprs.param(span).map(Sleep::For),
        Some(("until", instant)) => exprs.param(instant).map(Sleep::Until),
        Some((_, span)) => millis(span, report).map(Param::Fixed).map(Sleep::For),
        None => {
            let hint = "set `ms` in its config, or wire its `delayMs` port";
            report.refuse(&fields.tree.key_location(), "this delay has no length", hint)
        }
    }
}

impl Sleep {
    /// When a sleep that began at `from` ends.
    pub(crate) fn end(
        &self,
        from: Timestamp,
        context: &mut StepContext,
    ) -> Result<Timestamp, Failure> {
        match self {
            Self::For(span) => Ok(from + context.resolve("for", span)?),
            Self::Until(until) => context.resolve("until", until),
            Self::ForPort => {
                let millis = context.ports()?.get("delayMs").and_then(Value::as_f64);
                millis
                    .filter(|millis| *millis >= 0.0)
                    .map(|millis| from + Duration::from_millis(millis.ceil() as u64))
                    .ok_or_else(|| ExprError::new("expected a number of milliseconds, from 0 up"))
                    .map_err(expression_failure("delayMs"))
            }
        }
    }
}

pub(crate) fn outputs(slept_ms: u64) -> Object {
    Object::from_iter([("sleptMs", slept_ms.into())])
}
