//! Splits YAML into tokens, and explains the ways in which YAML misreads `{{ … }}`.

use std::collections::HashMap;
use std::ops::Range;

use serde_saphyr::granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use throughline_json::excerpt;

use super::build::{QUOTE_THE_EXPRESSION, too_deep};
use super::{Cursor, Token, TokenKind, USE_PLAIN_SPACES};
use crate::syntax::{Location, Position, Report};

pub(super) fn tokens(text: &str, report: &Report) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut anchors = HashMap::new();
    let mut scalars = Vec::new();
    let mut documents = 0;
    for parsed in Parser::new_from_str(text) {
        let (event, span) = parsed.map_err(|fault| explain(text, &fault, report)).ok()?;
        let position = position_of(span.start);
        if event.is_node() {
            anchors.extend(event.anchor_id().map(|anchor| (anchor, tokens.len())));
        }
        let foreign_tag = event.tag().filter(|tag| !is_understood(tag));
        if let Some(tag) = foreign_tag {
            let location = Location::at(span.tag_start().map_or(position, position_of));
            let message = format!("YAML reads `{}` as a tag", excerpt(&tag.original()));
            let hint = "quote the value; in a condition, write `not` for `!`";
            report.error(&location, message, hint);
        }
        let kind = match &event {
            Event::DocumentStart { .. } => {
                documents += 1;
                continue;
            }
            // A file may end with `---`, which opens a document that holds nothing.
            Event::Scalar { .. } if documents > 1 && span.is_empty() => continue,
            _ if documents > 1 && event.is_node() => {
                let message = "the file holds more than one YAML document";
                let hint = "keep one workflow in each file";
                return report.refuse(&Location::at(position), message, hint);
            }
            Event::Scalar { value, style, tag, .. } => {
                scalars.extend(span.byte_range().filter(|range| !range.is_empty()));
                match (style, tag) {
                    _ if foreign_tag.is_some() => TokenKind::Broken,
                    (ScalarStyle::Plain { .. }, None) => {
                        let value = if span.is_empty() { "" } else { value };
                        plain(value, text, &mut scalars, tokens.last())
                    }
                    _ => TokenKind::Typed(value.as_ref().into()),
                }
            }
            Event::MappingStart { .. } => {
                let spelling = span.start.byte_offset().and_then(|offset| text.get(offset..));
                match spelling.is_some_and(|spelling| spelling.starts_with("{{")) {
                    true => TokenKind::UnquotedExpression,
                    false => TokenKind::MapStart,
                }
            }
            Event::SequenceStart { .. } => TokenKind::ListStart,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => TokenKind::End,
            Event::Alias { anchor_id, .. } => match anchors.get(anchor_id) {
                Some(start) => TokenKind::Alias(*start),
                None => {
                    let message = "this alias has no anchor";
                    return report.refuse(&Location::at(position), message, DEFINE_THE_ANCHOR);
                }
            },
            _ => continue,
        };
        tokens.push(Token { position, kind });
    }
    warn_of_lost_expressions(text, scalars, report);
    Some(tokens)
}

/// `scalars` ends with the range of the value, or if that was left out, of its key. A comment that
/// is noted in the token joins that range.
fn plain(
    value: &str,
    text: &str,
    scalars: &mut [Range<usize>],
    previous: Option<&Token>,
) -> TokenKind {
    let Some(last) = scalars.last_mut() else { return TokenKind::Plain(value.to_owned()) };
    let mut rest = text.get(last.end..).unwrap_or_default().trim_start_matches([' ', '\t']);
    if value.is_empty() {
        let key =
            previous.filter(|key| matches!(key.kind, TokenKind::Plain(_) | TokenKind::Typed(_)));
        let Some(key) = key else { return TokenKind::Plain(String::new()) };
        if rest.starts_with([',', '}']) {
            let typed = excerpt(text.get(last.clone()).unwrap_or_default());
            return TokenKind::NoValue { key: typed, position: key.position };
        }
        rest = rest.strip_prefix(':').unwrap_or_default().trim_start_matches([' ', '\t']);
    }
    let comment = if rest.starts_with('#') { rest.split(['\r', '\n']).next() } else { None };
    let Some(comment) = comment.filter(|comment| may_continue(value, comment)) else {
        return TokenKind::Plain(value.to_owned());
    };
    last.end = text.len() - rest.len() + comment.len();
    TokenKind::Cut { text: value.to_owned(), comment: comment.trim_end().to_owned() }
}

/// Whether a comment reads like the rest of the value, as in `Order #12` or `channel: #sales`.
fn may_continue(value: &str, comment: &str) -> bool {
    let word = comment.split(char::is_whitespace).next().unwrap_or_default();
    let word = word.strip_prefix('#').unwrap_or_default();
    let is_prose = value.is_empty() || value.contains(' ');
    word.contains("{{")
        || word.starts_with(|first: char| first.is_ascii_digit())
        || (is_prose && word.starts_with(char::is_alphabetic))
}

const DEFINE_THE_ANCHOR: &str = "define `&name` before `*name`, or quote text that starts with `*`";

fn position_of(marker: Marker) -> Position {
    Position { line: marker.line().max(1), column: marker.col() + 1 }
}

fn is_understood(tag: &Tag) -> bool {
    matches!(tag.core_suffix(), Some("str" | "map" | "seq"))
}

/// In `title: "Order" #{{ inputs.id }}` the title is `Order`, and the rest is a comment.
fn warn_of_lost_expressions(text: &str, scalars: Vec<Range<usize>>, report: &Report) {
    let mut cursor = Cursor::new(text);
    let mut offset = 0;
    for scalar in scalars.into_iter().chain(std::iter::once(text.len()..text.len())) {
        for line in text.get(offset..scalar.start).unwrap_or_default().split_inclusive('\n') {
            if let Some((before, comment)) = line.split_once('#')
                && comment.split(char::is_whitespace).next().is_some_and(|word| word.contains("{{"))
            {
                let location = Location::at(cursor.advance_to(offset + before.len()));
                let message =
                    format!("YAML takes `#{}` for a comment", excerpt(comment.trim_end()));
                report.warn(&location, message, "put the whole value in quotes");
            }
            offset += line.len();
        }
        offset = offset.max(scalar.end);
    }
}

fn explain(text: &str, fault: &ScanError, report: &Report) {
    let location = Location::at(position_of(*fault.marker()));
    let line = text.lines().nth(location.position.line - 1).unwrap_or_default();
    // A key with a no-break space after its colon runs on, so the parser stops on a later line.
    let has_glued_key =
        text.lines().take(location.position.line).any(|line| line.contains(":\u{a0}"));
    let indentation = line.strip_suffix(line.trim_start()).unwrap_or_default();
    let (cause, hint) = match fault.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(&location, report),
        ErrorKind::UnknownAnchor => ("this alias has no anchor".to_owned(), DEFINE_THE_ANCHOR),
        _ if indentation.contains('\t') => {
            ("this line is indented with a tab".to_owned(), "indent with spaces")
        }
        _ if line.starts_with("```") => {
            ("this line is a Markdown fence".to_owned(), "keep only what is between the fences")
        }
        _ if indentation.contains('\u{a0}') || has_glued_key => {
            ("it has a no-break space here or above".to_owned(), USE_PLAIN_SPACES)
        }
        _ if has_unquoted_expression(line) => (fault.info(), QUOTE_THE_EXPRESSION),
        _ => (fault.info(), "check the indentation, and quote any text that holds `: ` or ` #`"),
    };
    report.error(&location, format!("the file is not valid YAML: {cause}"), hint);
}

fn has_unquoted_expression(line: &str) -> bool {
    let mut quote = None;
    for (offset, character) in line.char_indices() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (None, '{') if line[offset..].starts_with("{{") => return true,
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    false
}
