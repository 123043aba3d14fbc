//! The `write` step adds a value to one of its run's channels.

use std::time::Duration;

use throughline_expr::Template;
use throughline_json::{Value, excerpt};
use throughline_protocol::Failure;

use super::Step;
use super::api::{EffectClass, Key, Outputs, Retries, Shown, StepContext, StepType};
use crate::config::{NodeConfig, time_limit};
use crate::syntax::{Tree, optional};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.channelWrite",
    short_name: Some("write"),
    description: "Adds a value to a channel",
    keys: &[
        Key::renamed("channel", "channelName", Key::STRING).required(),
        Key::config_only("reducer"),
        Key::new("value", Key::ANY).required(),
        Key::config_only("ttlMs"),
    ],
    outputs: Outputs::Fixed(&[]),
    effect: EffectClass::Internal,
    retries: Retries::Ignored,
    has_timeout: false,
    settings_shown: Shown::Always,
    expand: |step| {
        step.require("channel", "channelName");
        step.require("value", "value");
    },
    compile,
};

#[derive(Debug)]
pub struct Write {
    pub channel: String,
    /// Without one, the step writes the value of its first port.
    pub value: Option<Template>,
    /// Overrides the channel's own.
    pub ttl: Option<Duration>,
}

fn compile(node: &NodeConfig) -> Option<Step> {
    let NodeConfig { exprs, fields, report, .. } = node;
    let value = optional(fields.get("value"), |value| exprs.template(value));
    let ttl = time_limit(fields.get("ttlMs"), report);
    let name = fields.required("channelName")?;
    let channel = name.label(report)?;
    let declared = exprs.find_channel(name, channel)?.get("reducer").and_then(Tree::as_str);
    if let Some((own, declared)) = fields.get("reducer").zip(declared)
        && !own.is(declared)
    {
        let message = format!("the channel's reducer is `{}`", excerpt(declared));
        report.error(&own.location, message, "remove `reducer` from the step");
    }
    Some(Step::Write(Box::new(Write { channel: channel.to_owned(), value: value?, ttl })))
}

impl Write {
    pub(crate) fn value(&self, context: &mut StepContext) -> Result<Value, Failure> {
        match &self.value {
            Some(value) => context.render("value", value),
            None => Ok(context.ports()?.into_values().next().unwrap_or_default()),
        }
    }
}
