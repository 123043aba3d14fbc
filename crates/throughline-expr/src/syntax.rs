//! Finds the expressions in a string, and bounds each one before the parser sees it.
//!
//! Text outside `{{ }}` never reaches minijinja, so nothing in it is trimmed or taken for a comment.

use minijinja::ErrorKind;
use minijinja::machinery::{Token, parse_expr, tokenize};

use super::{Expr, ExprError, ExprErrorKind, Result, lower};

/// The parser counts columns in 16 bits, and overflows on a longer line.
const MAX_BYTES: usize = 32 << 10;

/// Dropping the parser's tree recurses along a chain such as `a + a + …`.
const MAX_TOKENS: usize = 1_000;

/// The parser itself recurses, in large frames, on each bracket and on each `not`, `-` and `else`.
const MAX_BRACKETS: usize = 16;
const MAX_PREFIXES: usize = 200;

#[derive(Debug)]
pub(super) enum Part {
    /// Never empty.
    Text(String),
    Value(Expr),
}

impl Part {
    pub fn as_expression(&self) -> Option<&Expr> {
        match self {
            Self::Text(_) => None,
            Self::Value(expression) => Some(expression),
        }
    }
}

/// Splits a string into its text and its `{{ … }}`.
pub(super) fn parts(source: &str) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut rest = source;
    while !rest.is_empty() {
        let (text, opened) = rest.split_at(rest.find("{{").unwrap_or(rest.len()));
        refuse_statement(text)?;
        if !text.is_empty() {
            parts.push(Part::Text(text.to_owned()));
        }
        let Some(inside) = opened.strip_prefix("{{") else { break };
        let (body, after) = split_at_closing(inside).map_err(|error| error.within(opened))?;
        parts.push(Part::Value(parse(body)?));
        rest = after;
    }
    Ok(parts)
}

/// Takes the expression out if it is all that the string holds, white space aside.
pub(super) fn take_whole(parts: &mut Vec<Part>) -> Option<Expr> {
    let is_blank = |part: &Part| matches!(part, Part::Text(text) if text.trim().is_empty());
    let filled = parts.iter().filter(|part| !is_blank(part)).count();
    let index = parts.iter().position(|part| part.as_expression().is_some())?;
    match (filled == 1).then(|| parts.swap_remove(index))? {
        Part::Value(expression) => Some(expression),
        Part::Text(_) => None,
    }
}

/// Parses one expression, with or without braces around it.
pub(super) fn expression(source: &str) -> Result<Expr> {
    let source = source.trim();
    let refusal = |message| Err(ExprError::new(message).within(source));
    // Inside quotes too: `'{{ a }}' == 'x'` would parse, and always be false.
    if source.contains("{{") {
        return take_whole(&mut parts(source)?).map_or_else(
            || refusal("put `{{ }}` around the whole expression, or leave the braces out"),
            Ok,
        );
    }
    refuse_statement(source)?;
    match find_closing(source).map_err(|error| error.within(source))? {
        Some(_) => refusal("`}}` closes nothing"),
        None => parse(source),
    }
}

fn refuse_statement(text: &str) -> Result<()> {
    if text.split_once("{%").is_some_and(|(_, rest)| rest.contains("%}")) {
        return Err(ExprError::new("`{% … %}` statements are not supported").advise(Some(
            "use `{{ a if condition else b }}` or a filter such as `map` or `join`, \
             or write `{{ '{%' }}` for the characters themselves",
        )));
    }
    Ok(())
}

/// Splits what follows a `{{` into the expression and what follows its `}}`.
fn split_at_closing(inside: &str) -> Result<(&str, &str)> {
    let Some((body, closing)) = find_closing(inside)?.and_then(|end| inside.split_at_checked(end))
    else {
        return Err(ExprError::new("`{{` is not closed, or a bracket inside it is not")
            .advise(Some("write `{{ '{{' }}` for the characters themselves")));
    };
    // In Jinja `{{-1}}` trims the text before it and gives 1. Neither reading is safe to guess.
    let after = closing.strip_prefix("}}").filter(|_| !body.starts_with('-'));
    after.map(|after| (body, after)).ok_or_else(|| {
        ExprError::new("`{{-` and `-}}` are not supported; for a minus sign, write `{{ -`")
    })
}

/// The offset of the `}}` that ends the expression, which is checked against the limits on the way.
fn find_closing(source: &str) -> Result<Option<usize>> {
    let too_long = || {
        let kibibytes = MAX_BYTES >> 10;
        ExprError::new(format!(
            "the expression is over {MAX_TOKENS} tokens or {kibibytes} KiB long"
        ))
    };
    let window = &source[..source.floor_char_boundary(MAX_BYTES)];
    let is_truncated = window.len() < source.len();
    let (mut brackets, mut prefixes, mut read) = (0_usize, 0, 0);
    for (count, token) in tokenize(window, true, Default::default()).enumerate() {
        if let Ok((_, span)) = &token {
            read = span.end_offset as usize;
        }
        match token {
            Ok((Token::VariableEnd, span)) => return Ok(Some(span.start_offset as usize)),
            _ if count == MAX_TOKENS => return Err(too_long()),
            // The window can end between the two braces of `}}`.
            Ok(_) if is_truncated && read == window.len() => return Err(too_long()),
            Ok((Token::ParenOpen | Token::BracketOpen | Token::BraceOpen, _)) => brackets += 1,
            Ok((token @ (Token::ParenClose | Token::BracketClose | Token::BraceClose), _)) => {
                let unopened =
                    || ExprError::new(format!("unexpected {token}, which closes nothing"));
                brackets = brackets.checked_sub(1).ok_or_else(unopened)?;
            }
            Ok((Token::Minus | Token::Ident("not" | "else"), _)) => prefixes += 1,
            Ok(_) => {}
            Err(error) => {
                // minijinja gives its syntax errors one kind, so the token's first character tells them apart.
                let token = window.get(read..).unwrap_or_default().trim_ascii_start();
                let is_string = token.starts_with(['\'', '"']);
                if is_truncated && is_string && error.kind() != ErrorKind::BadEscape {
                    return Err(too_long());
                }
                let is_literal =
                    is_string || token.starts_with(|first: char| first.is_ascii_digit());
                let mut error = syntax_error(&error, window);
                if !is_literal && own_text(window).contains('\u{a0}') {
                    error.kind = ExprErrorKind::NoBreakSpace;
                }
                return Err(error);
            }
        }
        if prefixes > MAX_PREFIXES {
            return Err(ExprError::new(format!(
                "`not`, `-` and `else` appear over {MAX_PREFIXES} times"
            )));
        }
        if brackets > MAX_BRACKETS {
            return Err(ExprError::new(format!("brackets nest deeper than {MAX_BRACKETS} levels")));
        }
    }
    if is_truncated { Err(too_long()) } else { Ok(None) }
}

/// Parses an expression that [`find_closing`] has already checked against the limits.
fn parse(source: &str) -> Result<Expr> {
    let source = source.trim();
    if source.is_empty() {
        return Err(ExprError::new("the expression is empty"));
    }
    let tree = parse_expr(source).map_err(|error| syntax_error(&error, source));
    let root = tree.and_then(|tree| lower::lower(&tree, source));
    Ok(Expr { root: root.map_err(|error| error.within(source))?, source: source.into() })
}

/// The parser's error, with a hint if the author seems to be writing another language.
fn syntax_error(error: &minijinja::Error, source: &str) -> ExprError {
    const FOREIGN_SYNTAX: [(&str, &str); 6] = [
        ("&&", "write `and` for `&&`"),
        ("||", "write `or` for `||`"),
        ("===", "write `==` for `===`"),
        ("??", "write `a | default(b)` for `a ?? b`"),
        (" ? ", "write `a if condition else b` for `condition ? a : b`"),
        (" = ", "write `==` to compare"),
    ];
    let hint = FOREIGN_SYNTAX.iter().find(|(syntax, _)| own_text(source).contains(syntax));
    let problem = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    ExprError::new(problem).advise(hint.map(|(_, hint)| hint))
}

/// Leaves out the text that follows the expression's `}}`.
fn own_text(source: &str) -> &str {
    source.split("}}").next().unwrap_or(source)
}
