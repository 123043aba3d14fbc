//! Tells whether a run's data could choose the host of a URL, which decides whether a secret may be
//! sent to it.

use throughline_json::{Value, leaves};
use url::Url;

use super::ast::Node;
use super::syntax::Part;
use super::url_template::{Shape, UrlTemplate};
use super::{Budget, Expr, Read, SECRETS, Scope, VARS};

impl UrlTemplate {
    /// Whether the workflow fixes the host of `url`, which this template has rendered. That is so
    /// if only text, vars and secrets come before the path. It is also so if the host equals that
    /// of an address which the template has from those, as with the link to a next page.
    pub fn fixes_host(&self, url: &Url, scope: &dyn Scope) -> bool {
        let Shape::Computed { base, rest } = &self.0 else { return true };
        let mut opening = String::new();
        if let Some(base) = base {
            let value = is_fixed(base).then(|| base.evaluate(scope, &mut Budget::for_step()).ok());
            let Some(Value::String(address)) = value.flatten() else {
                return names_origin(base, url, scope);
            };
            opening.push_str(&address);
        }
        for part in rest {
            match part {
                Part::Text(text) => opening.push_str(text),
                Part::Value(expression) if is_fixed(expression) => {}
                Part::Value(_) => {
                    let authority = opening.split_once("://").map_or("", |(_, rest)| rest);
                    return authority.contains(['/', '?', '#']) || has_origin(&opening, url);
                }
            }
        }
        true
    }
}

fn is_setting(read: &Read) -> bool {
    [SECRETS, VARS].contains(&read.root.as_str())
}

fn is_fixed(expression: &Expr) -> bool {
    expression.reads().iter().all(is_setting)
}

fn has_origin(address: &str, url: &Url) -> bool {
    Url::parse(address.trim()).is_ok_and(|address| address.origin() == url.origin())
}

/// Whether a literal, a var or a secret in `base` is an address with the origin of `url`.
fn names_origin(base: &Expr, url: &Url, scope: &dyn Scope) -> bool {
    let reads = base.reads();
    let settings = reads.iter().filter(|read| is_setting(read));
    let mut values = Vec::from_iter(
        settings.filter_map(|read| scope.name(&read.root)?.get(read.member.as_ref()?)),
    );
    list_literals(&base.root, &mut values);
    values.into_iter().flat_map(leaves).any(|address| has_origin(address, url))
}

/// Collects the literals that the node's value can start with.
fn list_literals<'a>(node: &'a Node, literals: &mut Vec<&'a Value>) {
    let choices: Vec<&Node> = match node {
        Node::Literal(value) => return literals.push(value),
        Node::If { then: one, otherwise: other, .. } | Node::Or(one, other) => vec![one, other],
        Node::Operation(first, ..) | Node::Member { of: first, .. } => vec![first],
        Node::List(items) => items.iter().collect(),
        Node::Object(members) => members.iter().map(|(_, member)| member).collect(),
        Node::Call { builtin, subject, arguments } => {
            let defaults = arguments.iter().flatten().filter(|_| builtin.name == "default");
            defaults.chain([&**subject]).collect()
        }
        _ => Vec::new(),
    };
    choices.into_iter().for_each(|choice| list_literals(choice, literals));
}
