//! The node types and workflow chains that OpenWOP publishes in packs. Most are one of our own step
//! types under other names.

pub mod chain;
pub mod flow;
pub mod trigger_nodes;
pub mod waits;

use crate::steps::api::StepType;
use crate::steps::{ai, fail, set, sleep};

/// Types whose keys are the short form's, so that both forms can name them.
pub static IN_BOTH_FORMS: &[StepType] = &[
    ai::STRUCTURED_OUTPUT,
    set::TYPE.alias("core.flow.noop"),
    sleep::TYPE.alias("core.conformance.hold"),
    trigger_nodes::SCHEDULE,
    trigger_nodes::WEBHOOK,
    trigger_nodes::EVENT,
];

/// Types whose settings and outputs are those of a published pack.
pub static IN_OPENWOP_FORM: &[StepType] = &[
    flow::IF,
    flow::IF.alias("core.conditional"),
    flow::FILTER,
    flow::SWITCH,
    flow::ROUTER,
    flow::ROUTER.alias("core.parallel"),
    flow::MERGE,
    flow::ITERATOR,
    flow::ITERATOR.alias("core.loop"),
    flow::NUMERIC,
    flow::TEXT,
    fail::TYPE.alias("core.flow.stop-and-error"),
    waits::WAIT,
    waits::CHAT_GATE,
    waits::APPROVAL_REQUEST,
    waits::ASK_USER,
    waits::FORM_REQUEST,
];
