//! The limits on a workflow's concurrent runs.

use throughline_expr::Template;

use crate::config::{Checker, VisibleSteps};
use crate::param::{Param, Text};
use crate::syntax::{Layout, Tree, optional};
use crate::trigger::Concurrency;

const CONCURRENCY: Layout = Layout::closed("`concurrency`", &["key", "limit", "total"]);

/// The highest `limit`. To admit a run, the store counts those that hold a slot.
const MAX_LIMIT: u32 = 10_000;

/// Reads `concurrency`: a map, or a number that is the limit.
pub fn concurrency(checker: &Checker, tree: &Tree) -> Option<Concurrency> {
    let report = checker.report;
    let count = |tree: &Tree| tree.count(1..=MAX_LIMIT, report);
    if tree.as_number().is_some() {
        return Some(Concurrency { key: None, limit: count(tree)?, total: None });
    }
    let fields = CONCURRENCY.read(tree, report)?;
    if let Some(total) = fields.get("total").filter(|_| fields.get("key").is_none()) {
        let hint = "without a `key`, `limit` counts all the workflow's runs";
        report.error(&total.key_location(), "`total` goes with `key`", hint);
    }
    let key = optional(fields.get("key"), |key| concurrency_key(checker, key));
    let total = optional(fields.get("total"), count);
    Some(Concurrency { limit: count(fields.required("limit")?)?, key: key?, total: total? })
}

/// An expression, or text with expressions in it.
fn concurrency_key(checker: &Checker, tree: &Tree) -> Option<Param<Text>> {
    let exprs = checker.exprs(VisibleSteps::Everything, true);
    let key = match tree.text(checker.report)?.contains("{{") {
        true => exprs.template(tree)?,
        false => Template::from(exprs.expression(tree)?),
    };
    let reads = key.reads();
    if reads.is_empty() || reads.iter().any(|read| read.root != "inputs") {
        let hint = "write one such as `inputs.customer`, or leave `key` out";
        let message = "`key` must read `inputs`, and nothing else";
        return checker.report.refuse(&tree.location, message, hint);
    }
    Some(Param::Computed(key))
}
