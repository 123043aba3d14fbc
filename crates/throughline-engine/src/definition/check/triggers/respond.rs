//! A webhook trigger's `respond`.

use http::{HeaderMap, HeaderValue, StatusCode};
use mime::Mime;
use throughline_expr::{Expr, Template};
use throughline_json::{self as json, excerpt};

use super::settings::Settings;
use crate::param::{FromJson, Param};
use crate::syntax::{Layout, Tree, optional};
use crate::trigger::{Respond, Success};

const RESPOND: Layout = Layout::closed("`respond`", &["status", "headers", "body"]);

/// The starts of the names of headers that a browser or a proxy acts on, for more than this reply.
const RESERVED_HEADERS: &[&str] = &[
    "access-control-",
    "alt-svc",
    "clear-site-data",
    "content-disposition",
    "content-encoding",
    "content-security-policy",
    "link",
    "nel",
    "refresh",
    "report-to",
    "reporting-endpoints",
    "sec-",
    "service-worker-",
    "set-",
    "speculation-rules",
    "strict-transport-security",
    "use-as-dictionary",
    "x-accel-",
    "x-content-type-options",
    "x-sendfile",
];

/// How a value is written into the body.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    Json,
    Markup,
}

impl Format {
    /// `None` for a type that is not known to be inert, such as a script's or a style sheet's.
    fn of(media_type: &Mime) -> Option<Self> {
        let is_utf8 = media_type.get_param(mime::CHARSET).is_none_or(|name| name == mime::UTF_8);
        let syntax = media_type.suffix().unwrap_or(media_type.subtype());
        match (media_type.type_().as_str(), syntax.as_str()) {
            _ if !is_utf8 => None,
            ("text", "plain") => Some(Self::Text),
            ("application", "json") => Some(Self::Json),
            ("text" | "application", "xml") | ("text", "html") => Some(Self::Markup),
            _ => None,
        }
    }
}

impl Settings<'_> {
    pub(super) fn respond(&self, tree: &Tree) -> Option<Respond> {
        let respond = RESPOND.read(tree, self.report)?;
        let status = optional(respond.get("status"), |tree| self.reply_param(tree));
        let headers = optional(respond.filled("headers"), |tree| self.reply_headers(tree));
        let declared = respond.get("headers").and_then(|headers| {
            headers.entries().iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"))
        });
        let (content_type, format) =
            optional(declared.map(|(_, tree)| tree), |tree| self.content_type(tree))?.unzip();
        let format = format.unwrap_or(Format::Text);
        let body = optional(respond.filled("body"), |tree| self.reply_body(tree, format));
        Some(Respond {
            status: status?.unwrap_or(Param::Fixed(Success(StatusCode::OK))),
            headers: headers?.unwrap_or(Param::Fixed(HeaderMap::new())),
            content_type,
            is_json: format == Format::Json,
            body: body?,
        })
    }

    fn reply_param<T: FromJson>(&self, tree: &Tree) -> Option<Param<T>> {
        let template = self.reply_template(tree)?;
        match template.as_constant() {
            Some(value) => self.exprs.constant(tree, value.clone()).map(Param::Fixed),
            None => Some(Param::Computed(template)),
        }
    }

    /// Once a delivery is taken there is a run, of which a reply sees the id.
    fn reply_template(&self, tree: &Tree) -> Option<Template> {
        let template = self.exprs.template(tree)?;
        let (of_run, others): (Vec<_>, Vec<_>) =
            template.reads().into_iter().partition(|read| read.root == "run");
        if of_run.iter().any(|read| read.member.as_deref() != Some("id")) {
            self.report.error(&tree.location, "`respond` sees only a run's id", "read `run.id`");
        }
        self.check_reads(tree, &others);
        Some(template)
    }

    fn reply_headers(&self, tree: &Tree) -> Option<Param<HeaderMap>> {
        for (name, value) in tree.members(self.report)? {
            let name = name.to_ascii_lowercase();
            if RESERVED_HEADERS.iter().any(|start| name.starts_with(start)) {
                let message = format!(
                    "`respond` cannot set `{}`, since browsers or proxies act on it",
                    excerpt(&name)
                );
                self.report.error(&value.key_location(), message, "remove the header");
            }
        }
        self.reply_param(tree)
    }

    fn content_type(&self, tree: &Tree) -> Option<(HeaderValue, Format)> {
        let written = tree.text(self.report)?;
        let read = || {
            let media_type: Mime = written.parse().ok()?;
            let lacks_charset =
                media_type.type_() == mime::TEXT && media_type.get_param(mime::CHARSET).is_none();
            let charset = if lacks_charset { "; charset=utf-8" } else { "" };
            Some((format!("{written}{charset}").try_into().ok()?, Format::of(&media_type)?))
        };
        read().or_else(|| {
            let message = format!("a reply cannot be of type `{}`", excerpt(written));
            let hint = "write the type of plain text, JSON, XML or HTML, in UTF-8";
            self.report.refuse(&tree.location, message, hint)
        })
    }

    fn reply_body(&self, tree: &Tree, format: Format) -> Option<Template> {
        let template = self.reply_template(tree)?;
        let refuse = |message: &str, hint: &str| self.report.refuse(&tree.location, message, hint);
        match (format, tree.as_str()) {
            (Format::Markup, _) => {
                let escaping = Template::parse(&with_escapes(tree.text(self.report)?));
                let message = "an expression in XML or HTML cannot hold `}}`";
                escaping.ok().or_else(|| refuse(message, "put a space between the braces"))
            }
            (Format::Json, Some(text)) if !text.contains("{{") => {
                let constant = json::parse(text).ok().map(Template::constant);
                constant.or_else(|| refuse("the body is not JSON", "write it as a map"))
            }
            (Format::Json, Some(text)) if Expr::parse(text).is_err() => {
                refuse("a value inside JSON text could change its meaning", "write `body` as a map")
            }
            _ => Some(template),
        }
    }
}

/// Passes each `{{ … }}` through `escape`, so that a sender's text cannot become markup. One that
/// uses the filter itself is left to its author.
fn with_escapes(mut source: &str) -> String {
    let mut escaped = String::new();
    while let Some((text, opened)) = source.split_once("{{")
        && let Some((expression, rest)) = opened.split_once("}}")
    {
        let mut filters = expression.split('|').skip(1);
        let has_filter = filters.any(|filter| filter.trim_start().starts_with("escape"));
        let filter = if has_filter { "" } else { "| escape" };
        escaped += &format!("{text}{{{{ ({expression}) {filter} }}}}");
        source = rest;
    }
    escaped + source
}
