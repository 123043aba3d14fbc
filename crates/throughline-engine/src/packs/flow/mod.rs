//! The flow-control nodes of OpenWOP's published pack, all of which only compute. Those that branch
//! output a label, and leave the routing to the conditions of their edges.

mod compile;
mod evaluate;
mod predicate;

use std::collections::BTreeMap;

use throughline_expr::Expr;
use throughline_protocol::wire_enum;

pub use self::predicate::{Operator, Predicate, descend};
use crate::config::NodeConfig;
use crate::steps::api::{Key, Outputs, StepType};
use crate::steps::{Step, fail, set};

pub static TYPES: &[StepType] = &[
    IF,
    IF.alias("core.conditional"),
    flow_type("core.flow.filter", &[Key::config_only("predicate")], &["passed", "value"], |node| {
        step(Transform::Filter(compile::condition(node)?))
    }),
    flow_type(
        "core.flow.switch",
        &[Key::config_only("cases"), Key::config_only("default")],
        &["label", "matched", "value"],
        |node| step(compile::switch(node)?),
    ),
    ROUTER,
    ROUTER.alias("core.parallel"),
    flow_type(
        "core.flow.merge",
        &[Key::config_only("mode"), Key::config_only("keyPath")],
        &["merged"],
        |node| step(compile::merge(node)?),
    ),
    ITERATOR,
    ITERATOR.alias("core.loop"),
    flow_type(
        "core.flow.aggregate-numeric",
        &[Key::config_only("op"), Key::config_only("path")],
        &["result", "count"],
        |node| step(compile::numeric(node)?),
    ),
    flow_type(
        "core.flow.aggregate-text",
        &[Key::config_only("path"), Key::config_only("template"), Key::config_only("separator")],
        &["text", "count"],
        |node| step(compile::text(node)?),
    ),
    fail::TYPE.alias("core.flow.stop-and-error"),
];

const IF: StepType = flow_type(
    "core.flow.if",
    &[Key::config_only("predicate")],
    &["branch", "matched", "value"],
    |node| step(Transform::If(compile::condition(node)?)),
);

const ROUTER: StepType = flow_type(
    "core.flow.router",
    &[Key::config_only("routes"), Key::config_only("mode"), Key::config_only("defaultLabel")],
    &["branches", "value"],
    |node| step(compile::router(node)?),
);

const ITERATOR: StepType =
    flow_type("core.flow.iterator", &[], &["items", "total"], |_| step(Transform::Iterator));

/// In all else, each of these types is like `set`.
const fn flow_type(
    type_id: &'static str,
    keys: &'static [Key],
    outputs: &'static [&'static str],
    compile: fn(&NodeConfig) -> Option<Step>,
) -> StepType {
    StepType { keys, outputs: Outputs::Fixed(outputs), compile, ..set::TYPE.alias(type_id) }
}

fn step(transform: Transform) -> Option<Step> {
    Some(Step::Compute(Box::new(transform)))
}

/// Computes a step's outputs from the one value that reaches it. Each `path` leads into an item.
#[derive(Debug)]
pub enum Transform {
    If(Predicate),
    Filter(Predicate),
    Switch {
        cases: BTreeMap<String, String>,
        default: Option<String>,
    },
    Router {
        routes: Vec<Route>,
        takes_all: bool,
        default: Option<String>,
    },
    Merge {
        mode: MergeMode,
        key_path: String,
    },
    Iterator,
    /// The `formula` sees the list `numbers`.
    Numeric {
        path: String,
        formula: Expr,
        only_counts: bool,
    },
    /// An item's text is each piece's own text, and then the value at its path, if it has one.
    Text {
        pieces: Vec<(String, Option<String>)>,
        separator: String,
    },
}

#[derive(Debug)]
pub struct Route {
    pub label: String,
    /// Without one, the route always matches.
    pub predicate: Option<Predicate>,
}

wire_enum! {
    pub enum MergeMode {
        Append = "append",
        ByKey = "combine-by-key",
        ByPosition = "combine-by-position",
        ChooseBranch = "choose-branch",
    }
}
