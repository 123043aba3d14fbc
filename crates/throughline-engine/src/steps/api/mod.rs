//! What a step type is written against.

mod call;
mod context;
mod descriptor;
mod interrupt;

use std::any::Any;
use std::fmt::Debug;

use throughline_json::Object;
use throughline_protocol::Failure;

pub use self::call::{
    Call, CallPolicy, CallRequest, Disposition, ModelUsage, Outcome, ReplyContext,
};
pub(crate) use self::call::{check_request_size, retry_after, step_types};
pub use self::context::{RunView, StepContext};
pub(crate) use self::context::{expression_failure, missing_secret};
pub use self::descriptor::{EffectClass, Key, Outputs, Retries, Seam, ShortStep, Shown, StepType};
pub use self::interrupt::Interrupt;
pub(crate) use self::interrupt::{check_schema, invalid_answer};

/// A step that works out its outputs from what its run already holds.
pub trait Compute: Any + Debug + Send + Sync {
    fn outputs(&self, context: &mut StepContext) -> Result<Object, Failure>;

    /// Whether it can read any output of its sources, through [`RunView::main_input`]. The run must
    /// then mask all of a sensitive source's outputs, and not only those that expressions name.
    fn reads_sources(&self) -> bool;
}
