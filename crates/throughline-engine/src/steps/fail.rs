//! The `fail` step fails on purpose.

use throughline_json::{Object, excerpt};
use throughline_protocol::{ErrorCode, Failure};

use super::Step;
use super::api::{Compute, EffectClass, Key, Outputs, Retries, Shown, StepContext, StepType};
use crate::param::{Param, Text};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.fail",
    short_name: Some("fail"),
    description: "Fails on purpose",
    keys: &[Key::new("message", Key::TEXT)],
    outputs: Outputs::Fixed(&[]),
    effect: EffectClass::Pure,
    retries: Retries::Ignored,
    has_timeout: false,
    settings_shown: Shown::Always,
    expand: |_| {},
    compile: |node| Some(Step::Compute(Box::new(Fail { message: node.text("message")? }))),
};

/// The message is copied into the run's own failure and every snapshot of it.
const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Debug)]
pub struct Fail {
    pub message: Option<Param<Text>>,
}

impl Compute for Fail {
    fn outputs(&self, context: &mut StepContext) -> Result<Object, Failure> {
        let message = match context.resolve_optional("message", &self.message)? {
            Some(Text(long)) if long.len() > MAX_MESSAGE_BYTES => excerpt(&long),
            Some(Text(message)) if !message.is_empty() => message,
            _ => "the workflow reached a `fail` step".to_owned(),
        };
        // OpenWOP has no error code for a deliberate failure. This one says that a retry will not help.
        Err(Failure::permanent(ErrorCode::ValidationError, "fail-step", message))
    }

    fn reads_sources(&self) -> bool {
        false
    }
}
