//! What an edge says beside its ends: its condition, its ports and its trigger rule.

use throughline_json::Value;

use crate::config::{Checker, Link, VisibleSteps};
use crate::packs::flow::{Operator, Predicate};
use crate::plan::{Condition, Edge, NodeIndex, TriggerRule};
use crate::syntax::{Layout, Tree, optional};

const CONDITION: Layout = Layout::closed("a condition", &["type", "left", "right", "expression"]);

const CONDITION_TYPES: &[&str] =
    &["equals", "notEquals", "contains", "regex", "truthy", "falsy", "expression"];

pub fn edge(checker: &Checker, Link { source, fields }: &Link) -> Option<Edge> {
    let [from, to] = ["sourceOutput", "targetInput"]
        .map(|key| fields.get(key).and_then(|port| port.label(checker.report)));
    if let Some((port, name)) =
        fields.get("sourceOutput").zip(from.filter(|name| *name != "output"))
    {
        checker.check_output(port, *source, name);
    }
    let carries = from
        .or(to)
        .map(|_| (from.unwrap_or("output").to_owned(), to.unwrap_or("input").to_owned()));
    // The schema requires nothing of a condition, and an empty one says nothing.
    let is_empty = |tree: &&Tree| tree.members(checker.report).is_none_or(<[_]>::is_empty);
    let written = fields.get("condition").filter(|tree| !is_empty(tree));
    let condition = optional(written, |tree| condition(checker, tree, *source))?;
    Some(Edge { source: *source, condition, carries, needs_acceptance: false })
}

/// A node's trigger rule, which OpenWOP writes on its incoming edges. The first edge to name one
/// wins.
pub fn trigger_rule(checker: &Checker, incoming: &[Link]) -> TriggerRule {
    let mut rules = incoming.iter().filter_map(|link| {
        let tree = link.fields.get("triggerRule")?;
        Some((tree.choice(TriggerRule::NAMES, TriggerRule::parse, checker.report)?, tree))
    });
    let Some((first, _)) = rules.next() else { return TriggerRule::default() };
    for (rule, tree) in rules.filter(|(rule, _)| *rule != first) {
        let message =
            format!("`{rule}` has no effect: an earlier edge to this node says `{first}`");
        checker.report.warn(&tree.location, message, "give every edge to a node the same rule");
    }
    first
}

fn condition(checker: &Checker, tree: &Tree, source: NodeIndex) -> Option<Condition> {
    let report = checker.report;
    let fields = CONDITION.read(tree, report)?;
    let kind = match (fields.get("type"), fields.get("expression")) {
        (None, Some(_)) => "expression",
        _ => fields.required("type")?.one_of(CONDITION_TYPES, report)?,
    };
    if kind == "expression" {
        let exprs = checker.exprs(VisibleSteps::Through(source), false);
        return exprs.expression(fields.required("expression")?).map(Condition::Expression);
    }
    let path = fields.required("left").and_then(|left| left.label(report));
    let output = path.and_then(|path| path.split('.').next()).filter(|name| *name != "error");
    if let Some((left, output)) = fields.get("left").zip(output) {
        checker.check_output(left, source, output);
    }
    let right = || fields.required("right");
    let (operator, operand, pattern) = match kind {
        "truthy" => (Operator::Truthy, Value::Null, None),
        "falsy" => (Operator::Falsy, Value::Null, None),
        "equals" => (Operator::Equal, right()?.to_value(), None),
        "notEquals" => (Operator::NotEqual, right()?.to_value(), None),
        "contains" => (Operator::Contains, right()?.to_value(), None),
        _ => (Operator::Regex, Value::Null, Some(checker.patterns.compile(right()?, report)?)),
    };
    Some(Condition::Output(Predicate { path: path?.to_owned(), operator, operand, pattern }))
}
