//! Reads JSON or YAML into a [`Tree`]. Each syntax is first split into the same tokens.

mod build;
mod json;
mod scalar;
mod yaml;

use throughline_json::Value;

pub use self::build::too_deep;
use super::{Location, MAX_SOURCE_BYTES, Position, Report, Tree};

struct Token {
    position: Position,
    kind: TokenKind,
}

enum TokenKind {
    /// A string, or any scalar of a JSON file.
    Typed(Value),
    /// A YAML scalar without quotes, whose type follows from its spelling.
    Plain(String),
    /// A plain scalar, with a comment after it that may have been meant as the rest of it.
    Cut {
        text: String,
        comment: String,
    },
    /// Stands for the value of a key that has no colon, as in `{text: Hello, world}`.
    NoValue {
        key: String,
        position: Position,
    },
    ListStart,
    MapStart,
    /// The start of a YAML map that is spelt `{{`, and so was meant as an expression.
    UnquotedExpression,
    End,
    /// Holds the index of the token that starts the anchored value.
    Alias(usize),
    /// A scalar whose problem is already reported.
    Broken,
}

pub const USE_PLAIN_SPACES: &str = "replace each no-break space (U+00A0) with a plain one";
const SAVE_AS_UTF8: &str = "save it with the encoding UTF-8";

pub fn read(source: &[u8], report: &Report) -> Option<Tree> {
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("the file is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
        let hint = "pass large data as an input, or fetch it";
        return report.refuse(&Location::start(), message, hint);
    }
    match str::from_utf8(source) {
        Ok(text) => parse(text, report),
        Err(fault) => {
            let valid = source.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let location = Location::at(Cursor::new(valid).advance_to(fault.valid_up_to()));
            report.refuse(&location, "the file is not UTF-8 text", SAVE_AS_UTF8)
        }
    }
}

pub fn parse(text: &str, report: &Report) -> Option<Tree> {
    let text = text.trim_start_matches('\u{feff}');
    if let Some(offset) = text.find('\0') {
        let location = Location::at(Cursor::new(text).advance_to(offset));
        let message = "the file holds a NUL byte, so it is not UTF-8 text";
        return report.refuse(&location, message, SAVE_AS_UTF8);
    }
    let tokens = if is_meant_as_json(text) {
        json::tokens(text, report)?
    } else {
        yaml::tokens(text, report)?
    };
    match tokens.as_slice() {
        [Token { kind: TokenKind::Plain(text), .. }] if scalar::is_null(text) => empty(report),
        [] => empty(report),
        tokens => build::tree(tokens, report),
    }
}

fn empty(report: &Report) -> Option<Tree> {
    report.refuse(&Location::start(), "the file is empty", "a workflow needs an `id` and `steps`")
}

/// Faulty JSON is often valid YAML with another meaning: `[1 2]` is a list of one string. So what
/// opens as JSON does, or with a JavaScript comment, is held to JSON's rules.
fn is_meant_as_json(text: &str) -> bool {
    let text = text.trim_start();
    let inside = text.strip_prefix('{').map(str::trim_start);
    text.starts_with('/') || inside.is_some_and(|inside| inside.starts_with(['"', '/']))
}

/// Finds the positions of byte offsets, which must be asked for in ascending order.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    position: Position,
}

impl<'a> Cursor<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, offset: 0, position: Position { line: 1, column: 1 } }
    }

    fn advance_to(&mut self, offset: usize) -> Position {
        for character in self.text.get(self.offset..offset).unwrap_or_default().chars() {
            let Position { line, column } = self.position;
            self.position = match character {
                '\n' => Position { line: line + 1, column: 1 },
                _ => Position { line, column: column + 1 },
            };
        }
        self.offset = self.offset.max(offset);
        self.position
    }
}
