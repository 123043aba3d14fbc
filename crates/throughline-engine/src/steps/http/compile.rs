//! Reads an `http` step's config.

use http::HeaderMap;
use throughline_expr::{UrlTemplate, VARS};
use throughline_json::{Value, excerpt, json};

use super::request::DEFAULT_REDIRECTS;
use super::{Auth, Body, Http, ReplyRules, ResponseMode};
use crate::config::{NodeConfig, ROOTS};
use crate::param::{FromJson, Param};
use crate::steps::Step;
use crate::steps::api::RateLimitSetting;
use crate::syntax::{Shape, Tree, every, optional, refuse_variants};

const MAX_REDIRECTS: u32 = 20;

pub(super) fn compile(node: &NodeConfig) -> Option<Step> {
    let NodeConfig { fields, report, exprs, .. } = node;
    let (url, url_secrets) =
        exprs.with_secrets_read(|| fields.required("url").and_then(|tree| url(node, tree)));
    let ((headers, query), mut secrets) = exprs.with_secrets_read(|| {
        let headers = optional(fields.filled("headers"), |tree| headers(node, tree));
        (headers, optional(fields.filled("query"), |tree| pairs(node, tree)))
    });
    let (body, body_secrets) = exprs.with_secrets_read(|| {
        match fields.at_most_one(&["json", "form", "multipart", "body"]) {
            Some((key, tree)) => body(node, key, tree).map(Some),
            None => Some(None),
        }
    });
    let (url_has_secret, body_has_secret) = (!url_secrets.is_empty(), !body_secrets.is_empty());
    secrets.extend(url_secrets.into_iter().chain(body_secrets));
    let method = node.param::<http::Method>("method");
    let auth = optional(fields.get("auth"), |tree| Auth::compile(node, tree));
    let max_redirects = optional(fields.get("followRedirects"), |tree| match tree.shape {
        Shape::Scalar(Value::Bool(follows)) => Some(if follows { DEFAULT_REDIRECTS } else { 0 }),
        _ => tree.count(0..=MAX_REDIRECTS, report),
    });
    let (rate_limit, rules) = (RateLimitSetting::compile(node), reply_rules(node, url_has_secret));
    let at_most_once = fields.flag("atMostOnce");
    let header = |wanted: &str| {
        let mut headers = fields.get("headers").into_iter().flat_map(Tree::entries);
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    };
    if let Some(header) = header("authorization").filter(|_| fields.get("auth").is_some()) {
        let message = "`auth` already sets `Authorization`";
        report.error(&header.key_location(), message, "keep only one of them");
    }
    let (method, body) = (method?, body?);
    let is_read_only = match &method {
        Some(Param::Fixed(method)) => method.is_safe(),
        Some(Param::Computed(_)) => false,
        None => body.is_none() && !node.has_port("body"),
    };
    let http = Http {
        url: url?,
        method,
        headers: headers?.unwrap_or(Param::Fixed(HeaderMap::new())),
        query: query?.unwrap_or(Param::Fixed(Default::default())),
        body,
        body_has_secret,
        auth: auth?,
        secrets,
        rate_limit: rate_limit?,
        max_redirects: max_redirects?,
        rules: rules?,
        at_most_once,
        sets_own_key: header("idempotency-key").is_some(),
        is_read_only,
    };
    Some(http.into())
}

fn reply_rules(
    node @ NodeConfig { fields, report, .. }: &NodeConfig,
    url_has_secret: bool,
) -> Option<ReplyRules> {
    let statuses = fields.get("acceptStatus").map(Tree::one_or_many).unwrap_or_default().iter();
    let accept_status =
        every(statuses.map(|status| u16::try_from(status.count(100..=599, report)?).ok()));
    let mode = optional(fields.get("response"), |mode| {
        mode.choice(ResponseMode::NAMES, ResponseMode::parse, report)
    });
    let charset = node.charset("charset");
    let mode = mode?.unwrap_or(ResponseMode::Auto);
    Some(ReplyRules { accept_status: accept_status?, mode, charset: charset?, url_has_secret })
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
        ("multipart", _) => pairs(node, tree).map(Body::Multipart),
        (_, Shape::List(_) | Shape::Map(_)) => {
            tree.mistyped("text", "use `json` or `form` to send data", node.report)
        }
        _ if tree.is_null() => tree.mistyped("text", "write the text in quotes", node.report),
        _ => {
            refuse_variants(tree, node.report);
            node.exprs.seeing_secrets().template(tree).map(Body::Raw)
        }
    }
}
