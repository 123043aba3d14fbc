//! What a step type is written against.

mod call;
mod context;
mod descriptor;
mod interrupt;
mod rate_limit;
mod retry_after;

use std::any::Any;
use std::fmt::Debug;

use throughline_json::Object;
use throughline_protocol::Failure;

pub use self::call::{
    Call, CallPolicy, CallRequest, Disposition, ModelUsage, Outcome, ReplyContext,
};
pub(crate) use self::call::{check_request_size, step_types};
pub use self::context::{RunView, StepContext};
pub(crate) use self::context::{expression_failure, missing_secret};
pub use self::descriptor::{EffectClass, Key, Outputs, Retries, Seam, ShortStep, Shown, StepType};
pub use self::interrupt::Interrupt;
pub(crate) use self::interrupt::{check_schema, invalid_answer};
pub use self::rate_limit::{Rate, RateLimit, RateLimitSetting};
pub(crate) use self::retry_after::retry_after_in;
pub use self::retry_after::with_retry_after;

/// A step that works out its outputs from what its run already holds.
pub trait Compute: Any + Debug + Send + Sync {
    fn outputs(&self, context: &mut StepContext) -> Result<Object, Failure>;

    /// Whether it can read any output of its sources, through [`RunView::main_input`]. The run must
    /// then mask all of a sensitive source's outputs, and not only those that expressions name.
    fn reads_sources(&self) -> bool;
}
