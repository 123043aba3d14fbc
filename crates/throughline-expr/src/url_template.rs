//! URLs with expressions in them. An interpolated value cannot add, drop or escape from a path
//! segment, or start a query.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use throughline_json::Value;
use url::Url;

use super::ast::{self, Node};
use super::purpose::{Purpose, check_segment, empty_segment_error, is_blank};
use super::syntax::{self, Part};
use super::{Budget, Expr, ExprError, Read, Result, Scope, value};

const SEPARATORS: [char; 2] = ['/', '\\'];
const END_OF_PATH: [char; 2] = ['?', '#'];

/// A URL with `{{ … }}` in it.
#[derive(Debug)]
pub struct UrlTemplate(pub(super) Shape);

#[derive(Debug)]
pub(super) enum Shape {
    Constant(Url),
    Computed { base: Option<Expr>, rest: Vec<Part> },
}

impl UrlTemplate {
    pub fn parse(source: &str) -> Result<Self> {
        let source = source.trim();
        let mut parts = syntax::parts(source)?.into_iter().peekable();
        if !source.contains("{{") {
            return absolute(source).map(|url| Self(Shape::Constant(url)));
        }
        let base = match parts.next_if(|first| first.as_expression().is_some()) {
            Some(Part::Value(base)) => Some(base),
            _ => check_scheme(source).map(|()| None)?,
        };
        Ok(Self(Shape::Computed { base, rest: parts.collect() }))
    }

    /// The names that the template reads, without repeats, in the order of the text.
    pub fn reads(&self) -> Vec<Read> {
        match &self.0 {
            Shape::Constant(_) => vec![],
            Shape::Computed { base, rest } => {
                ast::reads(base.iter().chain(rest.iter().filter_map(Part::as_expression)))
            }
        }
    }

    /// Gives an absolute `http` or `https` URL.
    pub fn render(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<Url> {
        let (base, rest) = match &self.0 {
            Shape::Constant(url) => return Ok(url.clone()),
            Shape::Computed { base, rest } => (base, rest),
        };
        let mut out = match base {
            Some(base) => render_base(base, rest.first(), scope, budget)?,
            None => String::new(),
        };
        // A computed base can hold run data, so it is checked like any later value.
        let is_built = base.as_ref().is_some_and(|base| !base.root.is_path());
        let mut first_value = is_built.then_some(0);
        let mut is_past_path = out.contains(END_OF_PATH);
        let mut gaps = Vec::new();
        for part in rest {
            let start = out.len();
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Value(expression) => {
                    first_value.get_or_insert(start);
                    let purpose = if is_past_path { Purpose::Field } else { Purpose::Path };
                    push_value(&mut out, expression, purpose, scope, budget)?;
                    if !is_past_path && out.len() == start {
                        gaps.push((start, expression));
                    }
                }
            }
            is_past_path |= out[start..].contains(END_OF_PATH);
        }
        // Parsing percent-encodes what is still raw, which can triple it.
        budget.spend_bytes(out.len().saturating_mul(3))?;
        if let Some((_, expression)) = gaps.iter().find(|(at, _)| is_empty_segment(&out, *at)) {
            return Err(empty_segment_error("empty").within(&expression.source));
        }
        if first_value.is_some_and(|offset| has_dot_segment_from(&out, offset)) {
            return Err(ExprError::new("a value makes `.` or `..` a segment of the URL's path"));
        }
        absolute(&out)
    }
}

fn render_base(
    base: &Expr,
    next: Option<&Part>,
    scope: &dyn Scope,
    budget: &mut Budget,
) -> Result<String> {
    let value = base.borrow(scope, budget, Purpose::Path)?;
    budget.spend_on_reading(&value)?;
    let text = value::string(&value).map_err(|error| error.within(&base.source))?.trim();
    if !matches!(next, Some(Part::Text(path)) if path.starts_with('/')) {
        return Ok(text.to_owned());
    }
    if text.contains(END_OF_PATH) {
        let message = "the base holds `?` or `#`, so a path cannot follow it";
        return Err(ExprError::new(message).within(&base.source));
    }
    Ok(text.strip_suffix('/').unwrap_or(text).to_owned())
}

fn push_value(
    out: &mut String,
    expression: &Expr,
    purpose: Purpose,
    scope: &dyn Scope,
    budget: &mut Budget,
) -> Result<()> {
    let value = expression.borrow(scope, budget, purpose)?;
    let filter = match &expression.root {
        Node::Call { builtin, .. } => builtin.name,
        _ => "",
    };
    match purpose {
        Purpose::Path => check_in_path(&value, &expression.root, filter),
        _ => purpose.check_written(&value),
    }
    .map_err(|error| error.within(&expression.source))?;
    let text = value::text(&value, budget)?;
    if matches!(filter, "safe" | "urlencode") {
        out.push_str(&text);
        return Ok(());
    }
    value::push_percent_encoded(out, &text, budget)
}

/// Checks a value in a URL's path as a proxy that decodes the path would see it. It may be empty
/// only if the author made it optional, with `safe` or a literal.
fn check_in_path(value: &Value, node: &Node, filter: &str) -> Result<()> {
    let Value::String(text) = value else { return check_segment(value) };
    if text.is_empty() && (filter == "safe" || is_own_literal(node, value)) {
        return Ok(());
    }
    let decoded = match filter {
        "urlencode" => percent_decode_str(text).decode_utf8_lossy(),
        _ => Cow::Borrowed(&**text),
    };
    let leaves = filter != "safe" && decoded.split(SEPARATORS).any(|piece| piece == "..");
    if leaves || decoded == "." {
        return Err(ExprError::new(
            "a value in a URL's path may not be `.` or hold `..` as a segment",
        ));
    }
    check_segment(value)?;
    if is_blank(&decoded) { Err(empty_segment_error("blank")) } else { Ok(()) }
}

/// Whether `value` is a constant that the expression chose, as in `'.json' if raw else ''`.
fn is_own_literal(node: &Node, value: &Value) -> bool {
    match node {
        Node::Literal(literal) => std::ptr::eq(literal, value),
        Node::If { then, otherwise, .. } => {
            is_own_literal(then, value) || is_own_literal(otherwise, value)
        }
        _ => false,
    }
}

fn is_empty_segment(url: &str, offset: usize) -> bool {
    let (before, after) = url.split_at(offset);
    before.ends_with(SEPARATORS)
        && (after.is_empty() || after.starts_with(SEPARATORS) || after.starts_with(END_OF_PATH))
}

/// Whether the URL parser would take a segment that reaches `offset` or lies past it for `.` or
/// `..`. It reads `\` as `/` and `%2e` as `.`, drops tabs and line breaks, and trims the end.
fn has_dot_segment_from(url: &str, offset: usize) -> bool {
    let url = url.trim_end_matches(|character| character <= ' ');
    let path = url.split(END_OF_PATH).next().unwrap_or(url);
    let Some(before) = path.get(..offset) else { return false };
    let start = before.rfind(SEPARATORS).unwrap_or(0);
    let kept = path[start..].replace(['\t', '\n', '\r'], "");
    kept.split(SEPARATORS).any(|segment| {
        [&b"."[..], b".."].iter().any(|dots| percent_decode_str(segment).eq(dots.iter().copied()))
    })
}

/// Requires `http://` or `https://` and then a host. The URL parser would skip the slashes of
/// `https:///x`, so an empty value for the host would make the first segment the host.
fn check_scheme(text: &str) -> Result<()> {
    let is_web =
        |scheme: &str| ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    match text.split_once("://") {
        Some((scheme, rest)) if is_web(scheme) => {
            if rest.trim_start().starts_with(['/', '\\']) {
                return Err(ExprError::new("the URL has no host"));
            }
            Ok(())
        }
        _ => Err(ExprError::new("the URL must start with `http://` or `https://`")),
    }
}

fn absolute(text: &str) -> Result<Url> {
    check_scheme(text)?;
    Url::parse(text).map_err(|error| ExprError::new(format!("the URL is not valid: {error}")))
}
