//! Splits JSON into tokens. The parser checks the syntax and reads each scalar; this only finds out
//! where they are.

use throughline_json::{self as json, Error};

use super::{Cursor, Token, TokenKind, USE_PLAIN_SPACES};
use crate::syntax::{Location, Report};

pub(super) fn tokens(text: &str, report: &Report) -> Option<Vec<Token>> {
    if let Err(Error::Syntax { fault, line, column, is_too_deep }) = json::parse_stored(text) {
        let lines_before = text.split_inclusive('\n').take(line.saturating_sub(1));
        let offset = lines_before.map(str::len).sum::<usize>() + column.saturating_sub(1);
        explain(text, text.floor_char_boundary(offset), &fault, is_too_deep, report);
        return None;
    }
    let (mut tokens, mut cursor) = (Vec::new(), Cursor::new(text));
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let offset = text.len() - rest.len();
        let (kind, length) = match rest.chars().next() {
            None => return Some(tokens),
            Some('{') => (TokenKind::MapStart, 1),
            Some('[') => (TokenKind::ListStart, 1),
            Some('}' | ']') => (TokenKind::End, 1),
            Some(_) => {
                let length = json::scalar_length(rest);
                (TokenKind::Typed(json::parse_stored(&rest[..length]).ok()?), length)
            }
        };
        tokens.push(Token { position: cursor.advance_to(offset), kind });
        rest = rest.get(length..)?;
    }
}

fn explain(text: &str, offset: usize, fault: &str, is_too_deep: bool, report: &Report) {
    let (before, after) = text.split_at_checked(offset).unwrap_or((text, ""));
    let too_deep = format!("it nests deeper than {} levels", json::MAX_DEPTH);
    let (cause, hint) = if is_too_deep {
        (&*too_deep, "flatten it")
    } else if after.starts_with(['/', '#']) {
        ("it has a comment", "remove the comment, or write the workflow in YAML")
    } else if after.starts_with(['}', ']']) && before.trim_end().ends_with(',') {
        ("it has a trailing comma", "remove the comma before this bracket")
    } else if after.starts_with('\u{a0}') {
        ("it has a no-break space", USE_PLAIN_SPACES)
    } else if after.starts_with("NaN") || after.starts_with("Infinity") {
        ("JSON has no NaN or Infinity", "write a number, or null")
    } else {
        (fault, "check the quotes, commas and brackets up to here")
    };
    let location = Location::at(Cursor::new(text).advance_to(offset));
    report.error(&location, format!("the file is not valid JSON: {cause}"), hint);
}
