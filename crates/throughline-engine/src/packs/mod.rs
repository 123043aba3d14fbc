//! The node types and workflow chains that OpenWOP publishes in packs. Most are one of our own step
//! types under other names.

pub mod chain;
pub mod flow;
pub mod trigger_nodes;
pub mod waits;

use crate::steps::api::StepType;
use crate::steps::{ai, set, sleep};

/// Types whose keys are the short form's, so that both forms can name them.
pub fn in_both_forms() -> impl Iterator<Item = &'static StepType> {
    static ALIASES: &[StepType] = &[
        ai::STRUCTURED_OUTPUT,
        set::TYPE.alias("core.flow.noop"),
        sleep::TYPE.alias("core.conformance.hold"),
    ];
    ALIASES.iter().chain(trigger_nodes::TYPES)
}

/// Types whose settings and outputs are those of a published pack.
pub fn in_openwop_form() -> impl Iterator<Item = &'static StepType> {
    flow::TYPES.iter().chain(waits::TYPES)
}
