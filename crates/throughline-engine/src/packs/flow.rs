//! The configs of the published nodes that only compute.

use throughline_expr::Expr;
use throughline_json::Value;

use crate::config::pattern::states;
use crate::definition::check::node::NodeContext;
use crate::definition::kinds::TransformType;
use crate::plan::{MergeMode, Operator, Predicate, Route, Step, Transform};
use crate::syntax::fields::{Layout, every, optional};
use crate::syntax::tree::Tree;

pub fn keys(kind: TransformType) -> &'static [&'static str] {
    match kind {
        TransformType::If | TransformType::Filter => &["predicate"],
        TransformType::Switch => &["cases", "default"],
        TransformType::Router => &["routes", "mode", "defaultLabel"],
        TransformType::Merge => &["mode", "keyPath"],
        TransformType::Iterator => &[],
        TransformType::Numeric => &["op", "path"],
        TransformType::Text => &["path", "template", "separator"],
    }
}

pub fn outputs(kind: TransformType) -> &'static [&'static str] {
    match kind {
        TransformType::If => &["branch", "matched", "value"],
        TransformType::Filter => &["passed", "value"],
        TransformType::Switch => &["label", "matched", "value"],
        TransformType::Router => &["branches", "value"],
        TransformType::Merge => &["merged"],
        TransformType::Iterator => &["items", "total"],
        TransformType::Numeric => &["result", "count"],
        TransformType::Text => &["text", "count"],
    }
}

impl NodeContext<'_> {
    pub fn transform(&self, kind: TransformType) -> Option<Step> {
        let (config, report) = (&self.config, self.exprs.checker.report);
        let predicate = || self.predicate(config.required("predicate")?);
        let transform = match kind {
            TransformType::If => Transform::If(predicate()?),
            TransformType::Filter => Transform::Filter(predicate()?),
            TransformType::Switch => {
                let default = self.plain_text(config.filled("default"));
                let cases = config.required("cases")?.members(report)?.iter();
                let cases =
                    cases.map(|(value, label)| Some((value.clone(), label.text(report)?.into())));
                Transform::Switch { cases: every(cases)?.into_iter().collect(), default: default? }
            }
            TransformType::Router => {
                let default = self.plain_text(config.filled("defaultLabel"));
                let mode = optional(config.get("mode"), |mode| {
                    mode.one_of(&["first-match", "all-match"], report)
                });
                let routes = config.required("routes")?.list(report)?;
                let routes = every(routes.iter().map(|route| self.route(route)))?;
                Transform::Router {
                    routes,
                    takes_all: mode? == Some("all-match"),
                    default: default?,
                }
            }
            TransformType::Merge => self.merge()?,
            TransformType::Iterator => Transform::Iterator,
            TransformType::Numeric => {
                let path = self.plain_text(config.filled("path"));
                let names = ["sum", "count", "avg", "min", "max"];
                let op = config.required("op")?.one_of(&names, report)?;
                let formula = match op {
                    "count" => "numbers | length".to_owned(),
                    "avg" => "(numbers | sum) / (numbers | length)".to_owned(),
                    filter => format!("numbers | {filter}"),
                };
                let formula = Expr::parse(&formula).ok()?;
                Transform::Numeric {
                    path: path?.unwrap_or_default(),
                    formula,
                    only_counts: op == "count",
                }
            }
            TransformType::Text => {
                let [path, template, separator] = ["path", "template", "separator"]
                    .map(|key| self.plain_text(config.filled(key)));
                let pieces = match template?.filter(|template| !template.is_empty()) {
                    Some(template) => pieces(&template),
                    None => vec![(String::new(), Some(path?.unwrap_or_default()))],
                };
                Transform::Text { pieces, separator: separator?.unwrap_or_default() }
            }
        };
        Some(Step::Transform(Box::new(transform)))
    }

    fn plain_text(&self, tree: Option<&Tree>) -> Option<Option<String>> {
        optional(tree, |tree| tree.text(self.exprs.checker.report).map(str::to_owned))
    }

    fn route(&self, tree: &Tree) -> Option<Route> {
        let report = self.exprs.checker.report;
        let fields = Layout::closed("a route", &["label", "predicate"]).read(tree, report)?;
        let predicate = optional(fields.filled("predicate"), |tree| self.predicate(tree));
        let label = fields.required("label")?.label(report)?.to_owned();
        Some(Route { label, predicate: predicate? })
    }

    fn predicate(&self, tree: &Tree) -> Option<Predicate> {
        let report = self.exprs.checker.report;
        let fields = Layout::closed("a predicate", &["path", "op", "value"]).read(tree, report)?;
        let path = self.plain_text(fields.filled("path"));
        let operator = fields.required("op")?.choice(Operator::NAMES, Operator::parse, report)?;
        let given = || fields.required("value");
        let mut pattern = None;
        let operand = match operator {
            Operator::Exists | Operator::NotExists | Operator::Truthy | Operator::Falsy => {
                Value::Null
            }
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
                let compiled = self.exprs.checker.patterns.compile(given()?, report)?;
                let size = states(compiled.as_str()).max(1);
                pattern = Some((compiled, size));
                Value::Null
            }
        };
        Some(Predicate { path: path?.unwrap_or_default(), operator, operand, pattern })
    }

    fn merge(&self) -> Option<Transform> {
        let (config, report) = (&self.config, self.exprs.checker.report);
        let mut ports = std::collections::BTreeSet::new();
        for link in &self.vertex.incoming {
            let port = match link.fields.get("targetInput") {
                Some(port) => port.as_str(),
                None => link.fields.get("sourceOutput").map(|_| "input"),
            };
            if port.is_some_and(|port| !ports.insert(port)) {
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
