//! A node's `settings.forEach` and `settings.repeat`.

use std::time::Duration;

use throughline_expr::{Expr, Template};
use throughline_json::Value;

use super::millis;
use crate::config::expressions::{ExprContext, SEE_THE_SYNTAX};
use crate::definition::kinds::Kind;
use crate::param::{Count, Param};
use crate::plan::{Collect, Loop};
use crate::syntax::fields::{Fields, Layout, optional};
use crate::syntax::tree::{Shape, Tree};

const FOR_EACH: Layout =
    Layout::closed("`forEach`", &["items", "concurrency", "continueOnError", "collect"]);
const REPEAT: Layout = Layout::closed("`repeat`", &["while", "max", "delayMs", "collect"]);

/// The most passes of a `repeat` that sets no `max`.
const DEFAULT_MAX: u32 = 100;

/// What the passes of a node's loop see.
pub fn names(node: &Tree) -> &'static [&'static str] {
    let has = |key| node.get("settings").is_some_and(|settings| settings.get(key).is_some());
    match (has("forEach"), has("repeat")) {
        (true, true) => &["item", "previous", "index"],
        (true, false) => &["item", "index"],
        (false, true) => &["previous", "index"],
        (false, false) => &[],
    }
}

/// The `collect` of a node's loop.
pub fn collect_of(node: &Tree) -> Option<&Tree> {
    let settings = node.get("settings")?;
    settings.get("forEach").or(settings.get("repeat"))?.get("collect")
}

impl ExprContext<'_> {
    pub fn collect(&self, tree: &Tree, kind: Kind) -> Option<Box<Collect>> {
        let (exprs, report) =
            (ExprContext { templates: true, ..self.seeing(&["result"]) }, self.checker.report);
        if kind == Kind::Publish {
            let message =
                "a `publish` step gives only its event's id, so there is nothing to collect";
            return report.refuse(&tree.key_location(), message, "remove `collect`");
        }
        let value = match &tree.shape {
            Shape::Scalar(Value::String(source)) => {
                let expression = exprs.parsed(tree, Expr::parse(source), SEE_THE_SYNTAX)?;
                exprs.check_reads(tree, &expression.reads());
                expression.into()
            }
            Shape::Map(_) | Shape::List(_) => exprs.template(tree)?,
            _ => {
                return tree.mistyped(
                    "an expression",
                    "write one such as `result.body.id`",
                    report,
                );
            }
        };
        Some(Box::new(Collect { value, read_later: Vec::new() }))
    }

    pub fn looping(&self, settings: &Fields) -> Option<Option<Box<Loop>>> {
        let exprs = ExprContext { templates: true, ..self.clone() };
        let looping = match settings.at_most_one(&["forEach", "repeat"]) {
            Some(("forEach", tree)) => exprs.for_each(tree)?,
            Some((_, tree)) => exprs.repeat(tree)?,
            None => return Some(None),
        };
        Some(Some(Box::new(looping)))
    }

    fn for_each(&self, tree: &Tree) -> Option<Loop> {
        let fields = FOR_EACH.read(tree, self.checker.report)?;
        let items = fields.required("items").and_then(|items| match items.shape {
            Shape::List(_) => self.template(items),
            Shape::Scalar(Value::String(_)) => self.expression(items).map(Template::from),
            _ => {
                let hint = "write one such as `steps.list.body.records`";
                items.mistyped("a list, or an expression that gives one", hint, self.checker.report)
            }
        });
        let concurrency = optional(fields.get("concurrency"), |count| self.param(count));
        let continues_on_error = fields.flag("continueOnError");
        let concurrency = concurrency?.unwrap_or(Param::Fixed(Count(1)));
        Some(Loop::ForEach { items: items?, concurrency, continues_on_error })
    }

    fn repeat(&self, tree: &Tree) -> Option<Loop> {
        let report = self.checker.report;
        let fields = REPEAT.read(tree, report)?;
        let after_a_pass = self.seeing(&["previous", "index"]);
        let condition = optional(fields.get("while"), |test| after_a_pass.expression(test));
        let max = optional(fields.get("max"), |count| self.param(count));
        let delay = optional(fields.get("delayMs"), |delay| millis(delay, report));
        let (condition, max) = (condition?, max?);
        if condition.is_none() && max.is_none() {
            let hint = "add `while` with a condition on `previous`, or `max` with a count";
            return report.refuse(&tree.key_location(), "`repeat` does not say when to stop", hint);
        }
        let max = max.unwrap_or(Param::Fixed(Count(DEFAULT_MAX)));
        Some(Loop::Repeat { condition, max, delay: delay?.unwrap_or(Duration::ZERO) })
    }
}
