//! A node's `settings.forEach` and `settings.repeat`.

use std::time::Duration;

use throughline_expr::{Expr, Template};
use throughline_json::Value;

use crate::config::{ExprContext, SEE_THE_SYNTAX, Vertex, millis};
use crate::param::{Count, Param};
use crate::plan::{Collect, Loop};
use crate::steps::api::StepType;
use crate::steps::publish;
use crate::syntax::{Fields, Layout, Shape, Tree, optional};

const FOR_EACH: Layout =
    Layout::closed("`forEach`", &["items", "concurrency", "continueOnError", "collect"]);
const REPEAT: Layout = Layout::closed("`repeat`", &["while", "max", "delayMs", "collect"]);

/// The most passes of a `repeat` that sets no `max`.
const DEFAULT_MAX: u32 = 100;

/// The `collect` of a node's loop.
pub fn collect_of<'a>(node: &Vertex<'a>) -> Option<&'a Tree> {
    node.setting("forEach").or(node.setting("repeat"))?.get("collect")
}

pub fn collect(exprs: &ExprContext, tree: &Tree, step_type: &StepType) -> Option<Box<Collect>> {
    let (exprs, report) =
        (ExprContext { templates: true, ..exprs.seeing(&["result"]) }, exprs.checker.report);
    if step_type.type_id == publish::TYPE.type_id {
        let message = "a `publish` step gives only its event's id, so there is nothing to collect";
        return report.refuse(&tree.key_location(), message, "remove `collect`");
    }
    let value = match &tree.shape {
        Shape::Scalar(Value::String(source)) => {
            let expression = exprs.parsed(tree, Expr::parse(source), SEE_THE_SYNTAX)?;
            exprs.check_reads(tree, &expression.reads());
            expression.into()
        }
        Shape::Map(_) | Shape::List(_) => exprs.template(tree)?,
        _ => return tree.mistyped("an expression", "write one such as `result.body.id`", report),
    };
    Some(Box::new(Collect { value, read_later: Vec::new() }))
}

pub fn looping(exprs: &ExprContext, settings: &Fields) -> Option<Option<Box<Loop>>> {
    let exprs = ExprContext { templates: true, ..exprs.clone() };
    let looping = match settings.at_most_one(&["forEach", "repeat"]) {
        Some(("forEach", tree)) => for_each(&exprs, tree)?,
        Some((_, tree)) => repeat(&exprs, tree)?,
        None => return Some(None),
    };
    Some(Some(Box::new(looping)))
}

fn for_each(exprs: &ExprContext, tree: &Tree) -> Option<Loop> {
    let fields = FOR_EACH.read(tree, exprs.checker.report)?;
    let items = fields.required("items").and_then(|items| match items.shape {
        Shape::List(_) => exprs.template(items),
        Shape::Scalar(Value::String(_)) => exprs.expression(items).map(Template::from),
        _ => {
            let hint = "write one such as `steps.list.body.records`";
            items.mistyped("a list, or an expression that gives one", hint, exprs.checker.report)
        }
    });
    let concurrency = optional(fields.get("concurrency"), |count| exprs.param(count));
    let continues_on_error = fields.flag("continueOnError");
    let concurrency = concurrency?.unwrap_or(Param::Fixed(Count(1)));
    Some(Loop::ForEach { items: items?, concurrency, continues_on_error })
}

fn repeat(exprs: &ExprContext, tree: &Tree) -> Option<Loop> {
    let report = exprs.checker.report;
    let fields = REPEAT.read(tree, report)?;
    let after_a_pass = exprs.seeing(&["previous", "index"]);
    let condition = optional(fields.get("while"), |test| after_a_pass.expression(test));
    let max = optional(fields.get("max"), |count| exprs.param(count));
    let delay = optional(fields.get("delayMs"), |delay| millis(delay, report));
    let (condition, max) = (condition?, max?);
    if condition.is_none() && max.is_none() {
        let hint = "add `while` with a condition on `previous`, or `max` with a count";
        return report.refuse(&tree.key_location(), "`repeat` does not say when to stop", hint);
    }
    let max = max.unwrap_or(Param::Fixed(Count(DEFAULT_MAX)));
    Some(Loop::Repeat { condition, max, delay: delay?.unwrap_or(Duration::ZERO) })
}
