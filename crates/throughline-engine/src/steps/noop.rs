//! The `noop` step does nothing. It gives several branches one step to join at.

use throughline_json::Object;
use throughline_protocol::Failure;

use super::Step;
use super::api::{Compute, EffectClass, Outputs, Retries, Shown, StepContext, StepType};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.noop",
    short_name: Some("noop"),
    description: "Does nothing",
    keys: &[],
    outputs: Outputs::Fixed(&[]),
    effect: EffectClass::Pure,
    retries: Retries::Ignored,
    has_timeout: false,
    settings_shown: Shown::Never,
    expand: |_| {},
    compile: |_| Some(Step::Compute(Box::new(Noop))),
};

#[derive(Debug)]
struct Noop;

impl Compute for Noop {
    fn outputs(&self, _: &mut StepContext) -> Result<Object, Failure> {
        Ok(Object::new())
    }

    fn reads_sources(&self) -> bool {
        false
    }
}
