//! Reads the replacement of `regex_replace`, which refers to groups as Python or JavaScript does.

use regex_automata::util::captures::GroupInfo;

use super::group_index;
use crate::{Budget, ExprError, Result};

const ADVICE: &str =
    "write `$$` or `\\\\` for the character itself, or pass data through `regex_escape`";

pub(in crate::builtins) enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

pub(in crate::builtins) fn parse<'a>(
    mut rest: &'a str,
    groups: &GroupInfo,
    budget: &mut Budget,
) -> Result<Vec<Piece<'a>>> {
    let mut pieces = Vec::new();
    while let Some(at) = rest.find(['$', '\\']) {
        budget.spend_values(2)?;
        let (piece, after) = reference(&rest[at..], groups).map_err(|error| {
            ExprError::new(format!("in the replacement, {error}")).advise(Some(ADVICE))
        })?;
        pieces.extend([Piece::Text(&rest[..at]), piece]);
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

/// Reads what the `$` or `\` at the start of `text` stands for, and gives the text after it.
fn reference<'a>(text: &'a str, groups: &GroupInfo) -> Result<(Piece<'a>, &'a str)> {
    let (mark, rest) = text.split_at(1);
    let run = |belongs: fn(char) -> bool| {
        Some(rest.split_at(rest.find(|next| !belongs(next)).unwrap_or(rest.len())))
    };
    let name = match (mark, rest.as_bytes()) {
        // A number ends at its last digit, so `$1a` is the first group and an `a`.
        (_, [b'0'..=b'9', ..]) => run(|next| next.is_ascii_digit()),
        ("$", [b'{', ..]) => rest[1..].split_once('}'),
        ("$", [b'<', ..]) => rest[1..].split_once('>'),
        ("\\", [b'g', b'<', ..]) => rest[2..].split_once('>'),
        ("$", [b'&', ..]) => Some(("0", &rest[1..])),
        ("$", [b'$', ..]) => return Ok((Piece::Text(mark), &rest[1..])),
        ("$", [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..]) => {
            run(|next| next.is_alphanumeric() || next == '_')
        }
        ("\\", [b'n', ..]) => return Ok((Piece::Text("\n"), &rest[1..])),
        ("\\", [b'r', ..]) => return Ok((Piece::Text("\r"), &rest[1..])),
        ("\\", [b't', ..]) => return Ok((Piece::Text("\t"), &rest[1..])),
        ("\\", [next, ..]) if next.is_ascii_punctuation() => {
            return Ok((Piece::Text(&rest[..1]), &rest[1..]));
        }
        ("\\", [next, ..]) if next.is_ascii_alphabetic() => None,
        _ => return Ok((Piece::Text(mark), rest)),
    };
    let (name, after) =
        name.ok_or_else(|| ExprError::new(format!("a `{mark}` starts nothing that is known")))?;
    let index = group_index(groups, name).map_err(|_| {
        ExprError::new(format!("a `{mark}` names a group that the pattern does not have"))
    })?;
    Ok((Piece::Group(index), after))
}
