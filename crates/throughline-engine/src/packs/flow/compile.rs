//! Reads the configs of the flow-control nodes.

use throughline_expr::Expr;
use throughline_json::Value;

use super::{MergeMode, Operator, Predicate, Route, Transform};
use crate::config::NodeConfig;
use crate::syntax::{Layout, Tree, every, optional};

pub(super) fn condition(node: &NodeConfig) -> Option<Predicate> {
    predicate(node, node.fields.required("predicate")?)
}

pub(super) fn switch(node: &NodeConfig) -> Option<Transform> {
    let NodeConfig { fields, report, .. } = node;
    let default = plain_text(node, fields.filled("default"));
    let cases = fields.required("cases")?.members(report)?.iter();
    let cases = cases.map(|(value, label)| Some((value.clone(), label.text(report)?.into())));
    Some(Transform::Switch { cases: every(cases)?.into_iter().collect(), default: default? })
}

pub(super) fn router(node: &NodeConfig) -> Option<Transform> {
    let NodeConfig { fields, report, .. } = node;
    let default = plain_text(node, fields.filled("defaultLabel"));
    let mode =
        optional(fields.get("mode"), |mode| mode.one_of(&["first-match", "all-match"], report));
    let routes =
        every(fields.required("routes")?.list(report)?.iter().map(|tree| route(node, tree)))?;
    Some(Transform::Router { routes, takes_all: mode? == Some("all-match"), default: default? })
}

pub(super) fn numeric(node: &NodeConfig) -> Option<Transform> {
    let path = plain_text(node, node.fields.filled("path"));
    let op =
        node.fields.required("op")?.one_of(&["sum", "count", "avg", "min", "max"], node.report)?;
    let formula = match op {
        "count" => "numbers | length".to_owned(),
        "avg" => "(numbers | sum) / (numbers | length)".to_owned(),
        filter => format!("numbers | {filter}"),
    };
    let formula = Expr::parse(&formula).ok()?;
    Some(Transform::Numeric {
        path: path?.unwrap_or_default(),
        formula,
        only_counts: op == "count",
    })
}

pub(super) fn text(node: &NodeConfig) -> Option<Transform> {
    let [path, template, separator] =
        ["path", "template", "separator"].map(|key| plain_text(node, node.fields.filled(key)));
    let pieces = match template?.filter(|template| !template.is_empty()) {
        Some(template) => pieces(&template),
        None => vec![(String::new(), Some(path?.unwrap_or_default()))],
    };
    Some(Transform::Text { pieces, separator: separator?.unwrap_or_default() })
}

fn plain_text(node: &NodeConfig, tree: Option<&Tree>) -> Option<Option<String>> {
    optional(tree, |tree| tree.text(node.report).map(str::to_owned))
}

fn route(node: &NodeConfig, tree: &Tree) -> Option<Route> {
    let report = node.report;
    let fields = Layout::closed("a route", &["label", "predicate"]).read(tree, report)?;
    let predicate = optional(fields.filled("predicate"), |tree| predicate(node, tree));
    let label = fields.required("label")?.label(report)?.to_owned();
    Some(Route { label, predicate: predicate? })
}

fn predicate(node: &NodeConfig, tree: &Tree) -> Option<Predicate> {
    let report = node.report;
    let fields = Layout::closed("a predicate", &["path", "op", "value"]).read(tree, report)?;
    let path = plain_text(node, fields.filled("path"));
    let operator = fields.required("op")?.choice(Operator::NAMES, Operator::parse, report)?;
    let given = || fields.required("value");
    let mut pattern = None;
    let operand = match operator {
        Operator::Exists | Operator::NotExists | Operator::Truthy | Operator::Falsy => Value::Null,
        Operator::Equal | Operator::NotEqual | Operator::Contains => given()?.to_value(),
        Operator::Less | Operator::AtMost | Operator::Greater | Operator::AtLeast => {
            let bound = given()?;
            let hint = "only these have an order";
            Some(bound.to_value())
                .filter(|bound| bound.is_number() || bound.is_string())
                .or_else(|| bound.mistyped("a number or text", hint, report))?
        }
        Operator::In => given()?.list(report)?.iter().map(Tree::to_value).collect(),
        Operator::StartsWith | Operator::EndsWith => given()?.text(report)?.into(),
        Operator::Regex => {
            pattern = Some(node.exprs.checker.patterns.compile(given()?, report)?);
            Value::Null
        }
    };
    Some(Predicate { path: path?.unwrap_or_default(), operator, operand, pattern })
}

pub(super) fn merge(node: &NodeConfig) -> Option<Transform> {
    let (config, report) = (&node.fields, node.report);
    let mut ports = std::collections::BTreeSet::new();
    for link in &node.vertex.incoming {
        if link.target_port().is_some_and(|port| !ports.insert(port)) {
            let message = "this edge would replace the list that an earlier one brings";
            report.error(&link.fields.tree.location, message, "lead each to a port of its own");
        }
    }
    let mode = config.required("mode")?.choice(MergeMode::NAMES, MergeMode::parse, report)?;
    let key_path = match mode {
        MergeMode::ByKey => config.required("keyPath")?.text(report)?.to_owned(),
        _ => String::new(),
    };
    Some(Transform::Merge { mode, key_path })
}

/// Splits a text at its `{{ path }}` slots.
fn pieces(mut rest: &str) -> Vec<(String, Option<String>)> {
    let mut pieces = Vec::new();
    while let Some((text, slot)) = rest.split_once("{{")
        && let Some((path, after)) = slot.split_once("}}")
    {
        pieces.push((text.to_owned(), Some(path.trim().to_owned())));
        rest = after;
    }
    pieces.push((rest.to_owned(), None));
    pieces
}
