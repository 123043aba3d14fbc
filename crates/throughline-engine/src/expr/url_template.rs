//! URLs with expressions in them, where data cannot add a segment, leave its own or start a query.

use percent_encoding::percent_decode_str;
use url::Url;

use super::ast::{self, Node};
use super::eval::SkippedPaths;
use super::syntax::{self, Part};
use super::{Budget, Expr, ExprError, Read, Result, Scope, value};

/// A URL with `{{ … }}` in it.
#[derive(Debug)]
pub struct UrlTemplate(Shape);

#[derive(Debug)]
enum Shape {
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
            _ => check_opening(source).map(|()| None)?,
        };
        Ok(Self(Shape::Computed { base, rest: parts.collect() }))
    }

    /// Each read once, in the order of the text.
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
        let mut first_value = None;
        for part in rest {
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Value(expression) => {
                    first_value.get_or_insert(out.len());
                    push_value(&mut out, expression, scope, budget)?;
                }
            }
        }
        // Parsing percent-encodes what is still raw, which can triple it.
        budget.spend_bytes(out.len().saturating_mul(3))?;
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
    let value = base.borrow(scope, budget, SkippedPaths::Undefined)?;
    budget.spend_on_reading(&value)?;
    let text = value::string(&value).map_err(|error| error.within(&base.source))?.trim();
    if !matches!(next, Some(Part::Text(path)) if path.starts_with('/')) {
        return Ok(text.to_owned());
    }
    if text.contains(['?', '#']) {
        let message = "the base holds `?` or `#`, so a path cannot follow it";
        return Err(ExprError::new(message).within(&base.source));
    }
    Ok(text.strip_suffix('/').unwrap_or(text).to_owned())
}

fn push_value(
    out: &mut String,
    expression: &Expr,
    scope: &dyn Scope,
    budget: &mut Budget,
) -> Result<()> {
    let value = expression.borrow(scope, budget, SkippedPaths::Undefined)?;
    let text = value::text(&value, budget)?;
    if text == "." || text == ".." {
        return Err(
            ExprError::new("a value in a URL may not be `.` or `..`").within(&expression.source)
        );
    }
    match &expression.root {
        Node::Call { builtin, .. } if matches!(builtin.name, "safe" | "urlencode") => {
            out.push_str(&text);
            Ok(())
        }
        _ => value::push_percent_encoded(out, &text, budget),
    }
}

/// Whether the URL parser would take a segment that reaches `offset` or lies past it for `.` or
/// `..`. It reads `\` as `/` and `%2e` as `.`, drops tabs and line breaks, and trims the end.
fn has_dot_segment_from(url: &str, offset: usize) -> bool {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let url = url.trim_end_matches(|letter| letter <= ' ');
    let path = url.split(['?', '#']).next().unwrap_or(url);
    let Some(before) = path.get(..offset) else { return false };
    let start = before.rfind(SEPARATORS).unwrap_or(0);
    let kept = path[start..].replace(['\t', '\n', '\r'], "");
    kept.split(SEPARATORS).any(|segment| {
        [&b"."[..], b".."].iter().any(|dots| percent_decode_str(segment).eq(dots.iter().copied()))
    })
}

/// The parser would skip the slashes of `https:///x`, so an empty value for the host would make
/// the first segment the host.
fn check_opening(text: &str) -> Result<()> {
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
    check_opening(text)?;
    Url::parse(text).map_err(|error| ExprError::new(format!("the URL is not valid: {error}")))
}
