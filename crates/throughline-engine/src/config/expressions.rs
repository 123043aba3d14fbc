//! Reads expressions, templates and settings, as seen from one place in the graph.

use std::rc::Rc;

use throughline_expr::{Expr, ExprError, ExprErrorKind, Template, UrlTemplate};
use throughline_json::Value;

use super::{Checker, NodeIndex};
use crate::param::{FromJson, Param, Text};
use crate::syntax::source::USE_PLAIN_SPACES;
use crate::syntax::{Shape, Tree, every, refuse_variants};

pub const SEE_THE_SYNTAX: &str = "see docs/reference/expressions.md for the syntax";

/// The steps that an expression may read.
#[derive(Clone, Copy)]
pub enum VisibleSteps {
    /// The ancestors of this node.
    Before(NodeIndex),
    /// This node and its ancestors.
    Through(NodeIndex),
    Everything,
}

#[derive(Clone)]
pub struct ExprContext<'a> {
    pub checker: &'a Checker<'a>,
    pub visible: VisibleSteps,
    /// Whether strings are templates here.
    pub templates: bool,
    /// What can be read here beside the roots that every expression sees.
    pub names: Vec<&'static str>,
    /// Whether what is computed here shows in an event.
    pub is_shown: bool,
    /// The id of the node whose setting this is, if any.
    pub node_id: Option<Rc<str>>,
}

impl Checker<'_> {
    pub fn exprs(&self, visible: VisibleSteps, templates: bool) -> ExprContext<'_> {
        let names = Vec::new();
        ExprContext { checker: self, visible, templates, names, is_shown: false, node_id: None }
    }
}

impl ExprContext<'_> {
    /// The same context, in which expressions also see `names`.
    pub fn seeing(&self, names: &[&'static str]) -> Self {
        Self { names: [&self.names, names].concat(), ..self.clone() }
    }

    pub fn expression(&self, tree: &Tree) -> Option<Expr> {
        let source = match &tree.shape {
            Shape::Scalar(Value::String(source)) => source,
            Shape::Scalar(Value::Bool(true)) => "true",
            Shape::Scalar(Value::Bool(false)) => "false",
            _ => {
                let hint = "write one such as `inputs.total > 100`";
                return tree.mistyped("an expression", hint, self.checker.report);
            }
        };
        let expression = self.parsed(tree, Expr::parse(source), SEE_THE_SYNTAX)?;
        Self { is_shown: false, ..self.clone() }.check_reads(tree, &expression.reads());
        Some(expression)
    }

    /// Reports the error in `result`, if any, at `tree`. `hint` serves if the error has no advice of its own.
    pub fn parsed<T>(&self, tree: &Tree, result: Result<T, ExprError>, hint: &str) -> Option<T> {
        let error = match result {
            Ok(parsed) => return Some(parsed),
            Err(error) => error,
        };
        let hint = if error.kind == ExprErrorKind::NoBreakSpace { USE_PLAIN_SPACES } else { hint };
        let (problem, advice) = error.parts();
        self.checker.report.refuse(&tree.location, problem, advice.unwrap_or(hint))
    }

    pub fn template(&self, tree: &Tree) -> Option<Template> {
        match &tree.shape {
            Shape::Scalar(Value::String(source)) if self.templates => {
                let template = self.parsed(tree, Template::parse(source), SEE_THE_SYNTAX)?;
                self.check_reads(tree, &template.reads());
                Some(template)
            }
            Shape::Scalar(value) => Some(Template::constant(value.clone())),
            Shape::List(items) => {
                every(items.iter().map(|item| self.template(item))).map(Template::array)
            }
            Shape::Map(_) => self.named_templates(tree).map(Template::object),
            Shape::Broken => None,
        }
    }

    pub fn named_templates(&self, tree: &Tree) -> Option<Vec<(String, Template)>> {
        let members = tree.members(self.checker.report)?.iter();
        every(members.map(|(name, member)| Some((name.clone(), self.template(member)?))))
    }

    /// Reads a setting. A constant is checked now, by the rule that a computed value must meet when
    /// its step starts.
    pub fn param<T: FromJson>(&self, tree: &Tree) -> Option<Param<T>> {
        if T::IS_FIELD {
            refuse_variants(tree, self.checker.report);
        }
        let template = self.template(tree)?;
        match template.as_constant() {
            Some(value) => self.constant(tree, value.clone()).map(Param::Fixed),
            None => Some(Param::Computed(template)),
        }
    }

    pub fn constant<T: FromJson>(&self, tree: &Tree, value: Value) -> Option<T> {
        let hint = "correct the value; docs/reference/steps.md says what each key takes";
        let read =
            if self.checker.report.is_stored_revision() { T::from_stored } else { T::from_json };
        self.parsed(tree, read(value), hint)
    }

    /// `hint` gives an example of such a URL.
    pub fn url(&self, tree: &Tree, hint: &str) -> Option<UrlTemplate> {
        let url = self.parsed(tree, UrlTemplate::parse(tree.text(self.checker.report)?), hint)?;
        self.check_reads(tree, &url.reads());
        Some(url)
    }

    /// Text that is not empty, and may be a template.
    pub fn label(&self, tree: &Tree) -> Option<Template> {
        tree.label(self.checker.report)?;
        self.template(tree)
    }

    /// Reads a setting that is text. A number is taken too, but a list or a map is a mistake in the
    /// YAML.
    pub fn text(&self, tree: &Tree) -> Option<Param<Text>> {
        match &tree.shape {
            Shape::Scalar(value) if !value.is_null() => {
                refuse_variants(tree, self.checker.report);
                self.param(tree)
            }
            _ => tree.mistyped("text", "write the text in quotes", self.checker.report),
        }
    }
}
