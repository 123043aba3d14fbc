//! Reads an `http` step's config.

use http::HeaderMap;
use throughline_expr::{UrlTemplate, VARS};
use throughline_json::{excerpt, json};

use super::{Body, Http};
use crate::config::{NodeConfig, ROOTS};
use crate::param::{FromJson, Param};
use crate::steps::Step;
use crate::syntax::{Shape, Tree, every, optional};

pub(super) fn compile(node: &NodeConfig) -> Option<Step> {
    let NodeConfig { fields, report, .. } = node;
    let url = fields.required("url").and_then(|tree| url(node, tree));
    let method = node.param::<http::Method>("method");
    let headers = optional(fields.filled("headers"), |tree| headers(node, tree));
    let query = optional(fields.filled("query"), |tree| pairs(node, tree));
    let body = match fields.at_most_one(&["json", "form", "body"]) {
        Some((key, tree)) => body(node, key, tree).map(Some),
        None => Some(None),
    };
    let at_most_once = fields.flag("atMostOnce");
    let statuses = fields.get("acceptStatus").map(Tree::one_or_many).unwrap_or_default().iter();
    let accept_status =
        every(statuses.map(|status| u16::try_from(status.count(100..=599, report)?).ok()));
    let (method, body) = (method?, body?);
    let is_read_only = match &method {
        Some(Param::Fixed(method)) => method.is_safe(),
        Some(Param::Computed(_)) => false,
        None => body.is_none() && !node.has_port("body"),
    };
    let mut header_names = fields.get("headers").into_iter().flat_map(Tree::keys);
    let sets_own_key = header_names.any(|name| name.eq_ignore_ascii_case("idempotency-key"));
    let http = Http {
        url: url?,
        method,
        headers: headers?.unwrap_or(Param::Fixed(HeaderMap::new())),
        query: query?.unwrap_or(Param::Fixed(Default::default())),
        body,
        accept_status: accept_status?,
        at_most_once,
        sets_own_key,
        is_read_only,
    };
    Some(http.into())
}

/// Even where strings are not templates, a URL has OpenWOP's `{{name}}` slots.
fn url(node: &NodeConfig, tree: &Tree) -> Option<UrlTemplate> {
    const HINT: &str = "write one such as https://example.com/orders/{{ inputs.id }}";
    let exprs = node.exprs.seeing_secrets();
    let url = exprs.parsed(tree, UrlTemplate::parse(tree.text(node.report)?), HINT)?;
    let (slots, reads): (Vec<_>, Vec<_>) = url.reads().into_iter().partition(|read| {
        let root = read.root.as_str();
        let is_bare_vars = root == VARS && read.member.is_none();
        !exprs.templates && (is_bare_vars || !ROOTS.contains(&root)) && !exprs.names.contains(&root)
    });
    exprs.check_reads(tree, &reads);
    if let Some(inputs) = exprs.checker.inputs.as_ref().filter(|_| !node.has_port("variables")) {
        for slot in slots.iter().filter(|slot| !inputs.contains(slot.root.as_str())) {
            let message = format!("no variable is declared for the slot `{}`", excerpt(&slot.root));
            let hint = "declare it in `variables`, or wire the node's `variables` port";
            node.report.warn(&tree.location, message, hint);
        }
    }
    Some(url)
}

/// A header's name is never computed, so it is checked even where its value is.
fn headers(node: &NodeConfig, tree: &Tree) -> Option<Param<HeaderMap>> {
    let names = tree.entries().iter().map(|(name, value)| {
        node.exprs.constant::<HeaderMap>(&value.key_as_value(name), json!({ name: "" }))
    });
    if every(names).is_none() {
        node.exprs.seeing_secrets().template(tree);
        return None;
    }
    pairs(node, tree)
}

/// Names with their values: a map, or an expression that gives one.
fn pairs<T: FromJson>(node: &NodeConfig, tree: &Tree) -> Option<Param<T>> {
    if matches!(tree.shape, Shape::List(_)) {
        tree.members(node.report)?;
    }
    node.exprs.seeing_secrets().param(tree)
}

fn body(node: &NodeConfig, key: &str, tree: &Tree) -> Option<Body> {
    match (key, &tree.shape) {
        ("json", _) => node.exprs.seeing_secrets().template(tree).map(Body::Json),
        ("form", _) => pairs(node, tree).map(Body::Form),
        (_, Shape::List(_) | Shape::Map(_)) => {
            tree.mistyped("text", "use `json` or `form` to send data", node.report)
        }
        _ => node.exprs.seeing_secrets().text(tree).map(Body::Text),
    }
}
