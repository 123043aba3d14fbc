//! The config of a fetch node.

use http::HeaderMap;
use throughline_expr::UrlTemplate;
use throughline_json::{excerpt, json};

use crate::config::reads::ROOTS;
use crate::config::secrets;
use crate::definition::check::millis;
use crate::definition::check::node::NodeContext;
use crate::param::{FromJson, Param};
use crate::plan::{Body, Http, Retry, Step};
use crate::steps::VARS;
use crate::syntax::fields::{Layout, every, optional};
use crate::syntax::report::Report;
use crate::syntax::tree::{Shape, Tree};

pub const KEYS: &[&str] = &[
    "url",
    "method",
    "headers",
    "query",
    "json",
    "form",
    "body",
    "acceptStatus",
    "atMostOnce",
    "retry",
];

/// Each attempt adds to the run's log.
const MAX_ATTEMPTS: u32 = 1_000;

impl NodeContext<'_> {
    pub fn http(&self) -> Option<Step> {
        let Self { exprs, config, .. } = self;
        let url = config.required("url").and_then(|url| self.url(url));
        let method = optional(config.get("method"), |method| exprs.param(method));
        let headers = optional(config.filled("headers"), |headers| self.headers(headers));
        let query = optional(config.filled("query"), |query| self.pairs(query));
        let body = config.at_most_one(&["json", "form", "body"]);
        let body = body.map_or(Some(None), |(key, body)| self.body(key, body).map(Some));
        let at_most_once = config.flag("atMostOnce");
        let sets_own_key = config.get("headers").is_some_and(|headers| match &headers.shape {
            Shape::Map(names) => {
                names.iter().any(|(name, _)| name.eq_ignore_ascii_case("idempotency-key"))
            }
            _ => false,
        });
        let statuses = config.get("acceptStatus").map(Tree::one_or_many).unwrap_or_default();
        let accept_status = every(
            statuses
                .iter()
                .map(|status| u16::try_from(status.count(100..=599, exprs.checker.report)?).ok()),
        );
        let (url, body) = (url?, body?);
        let headers = headers?.unwrap_or(Param::Fixed(HeaderMap::new()));
        let query = query?.unwrap_or(Param::Fixed(Default::default()));
        let content = body.as_ref().and_then(|body| match body {
            Body::Json(template) => Some(template),
            Body::Form(fields) => fields.template(),
            Body::Text(text) => text.template(),
        });
        Some(Step::Http(Box::new(Http {
            secrets: secrets::names(url.reads(), [headers.template(), query.template(), content]),
            url,
            method: method?,
            headers,
            query,
            body,
            accept_status: accept_status?,
            at_most_once,
            sets_own_key,
        })))
    }

    /// Even where strings are not templates, a URL has OpenWOP's `{{name}}` slots.
    fn url(&self, tree: &Tree) -> Option<UrlTemplate> {
        const HINT: &str = "write one such as https://example.com/orders/{{ inputs.id }}";
        let exprs = self.exprs.seeing_secrets();
        let source = tree.text(exprs.checker.report)?;
        let url = exprs.parsed(tree, UrlTemplate::parse(source), HINT)?;
        let (slots, reads): (Vec<_>, Vec<_>) = url.reads().into_iter().partition(|read| {
            let root = read.root.as_str();
            let is_bare_vars = root == VARS && read.member.is_none();
            !exprs.templates
                && (is_bare_vars || !ROOTS.contains(&root))
                && !exprs.names.contains(&root)
        });
        exprs.check_reads(tree, &reads);
        if let Some(inputs) = exprs.checker.inputs.as_ref().filter(|_| !self.has_port("variables"))
        {
            for slot in slots.iter().filter(|slot| !inputs.contains(slot.root.as_str())) {
                let message =
                    format!("no variable is declared for the slot `{}`", excerpt(&slot.root));
                let hint = "declare it in `variables`, or wire the node's `variables` port";
                exprs.checker.report.warn(&tree.location, message, hint);
            }
        }
        Some(url)
    }

    /// A header's name is never computed, so it is checked even where its value is.
    fn headers(&self, tree: &Tree) -> Option<Param<HeaderMap>> {
        if let Shape::Map(members) = &tree.shape {
            let names = members.iter().map(|(name, value)| {
                self.exprs.constant::<HeaderMap>(&value.key_as_value(name), json!({ name: "" }))
            });
            if every(names).is_none() {
                self.exprs.seeing_secrets().template(tree);
                return None;
            }
        }
        self.pairs(tree)
    }

    /// Names with their values: a map, or an expression that gives one.
    fn pairs<T: FromJson>(&self, tree: &Tree) -> Option<Param<T>> {
        if matches!(tree.shape, Shape::List(_)) {
            tree.members(self.exprs.checker.report)?;
        }
        self.exprs.seeing_secrets().param(tree)
    }

    fn body(&self, key: &str, tree: &Tree) -> Option<Body> {
        match (key, &tree.shape) {
            ("json", _) => self.exprs.seeing_secrets().template(tree).map(Body::Json),
            ("form", _) => self.pairs(tree).map(Body::Form),
            (_, Shape::List(_) | Shape::Map(_)) => tree.mistyped(
                "text",
                "use `json` or `form` to send data",
                self.exprs.checker.report,
            ),
            _ => self.exprs.seeing_secrets().text(tree).map(Body::Text),
        }
    }
}

pub fn retry(tree: &Tree, report: &Report) -> Option<Retry> {
    const RETRY: Layout =
        Layout::open("`retry`", &["maxAttempts", "initialDelayMs", "maxDelayMs", "factor"]);
    let fields = RETRY.read(tree, report)?;
    let attempts =
        fields.get("maxAttempts").and_then(|count| count.count(1..=MAX_ATTEMPTS, report));
    let factor = fields.get("factor").and_then(|factor| factor.number(1.0..=100.0, report));
    let [delay, max_delay] = ["initialDelayMs", "maxDelayMs"]
        .map(|key| fields.get(key).and_then(|tree| Some((millis(tree, report)?, tree))));
    if let (Some((first, first_tree)), Some((longest, tree))) = (delay, max_delay)
        && longest < first
    {
        let message = format!("{} is shorter than {}", tree.subject(), first_tree.subject());
        report.error(&tree.location, message, "the longest wait must be at least the first one");
    }
    let default = Retry::default();
    let max_delay = max_delay.map_or(default.max_delay, |(span, _)| span);
    Some(Retry {
        attempts: attempts.unwrap_or(default.attempts),
        delay: delay.map_or(default.delay.min(max_delay), |(span, _)| span),
        factor: factor.unwrap_or(default.factor),
        max_delay,
    })
}
