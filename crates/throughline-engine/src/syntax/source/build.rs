//! Builds a tree from tokens, following aliases and merge keys.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use throughline_json::{MAX_DEPTH, Value, excerpt};

use super::{Token, TokenKind, scalar};
use crate::syntax::{Location, Path, Position, Report, Shape, Spelling, Tree};

/// How much all the aliases of a file may stand for. A few lines of aliases of aliases could
/// otherwise fill any memory.
const MAX_ALIASED_BYTES: usize = 4 << 20;
/// The size that is counted for each token, beside its text.
const TOKEN_BYTES: usize = 16;

pub const QUOTE_THE_EXPRESSION: &str =
    r#"put the whole value in quotes, as in "{{ inputs.name }}""#;

pub(super) fn tree(tokens: &[Token], report: &Report) -> Option<Tree> {
    Builder { tokens, report, next: 0, outermost_alias: None, aliased_bytes: 0 }
        .value(Path::default(), MAX_DEPTH)
}

pub fn too_deep(location: &Location, report: &Report) {
    let message = format!("the workflow nests deeper than {MAX_DEPTH} levels");
    report.error(location, message, "flatten this value, or pass it as text");
}

/// Each of its methods returns `None` when reading cannot go on.
struct Builder<'a> {
    tokens: &'a [Token],
    report: &'a Report,
    next: usize,
    /// Set while an anchored value is being read again.
    outermost_alias: Option<Position>,
    aliased_bytes: usize,
}

impl<'a> Builder<'a> {
    fn take(&mut self) -> Option<&'a Token> {
        let token = self.tokens.get(self.next)?;
        self.next += 1;
        if let Some(alias) = self.outermost_alias {
            self.charge(token, alias)?;
        }
        Some(token)
    }

    fn charge(&mut self, token: &Token, alias: Position) -> Option<()> {
        self.aliased_bytes += TOKEN_BYTES
            + match &token.kind {
                TokenKind::Plain(text) => text.len(),
                TokenKind::Cut { text, comment } => text.len() + comment.len(),
                TokenKind::Typed(Value::String(text)) => text.len(),
                _ => 0,
            };
        if self.aliased_bytes > MAX_ALIASED_BYTES {
            let message =
                format!("the aliases stand for more than {} MiB", MAX_ALIASED_BYTES >> 20);
            let hint = "repeat less through aliases";
            return self.report.refuse(&Location::at(alias), message, hint);
        }
        Some(())
    }

    fn peek(&self) -> Option<&'a TokenKind> {
        self.tokens.get(self.next).map(|token| &token.kind)
    }

    /// Takes the end of a list or a map, if that comes next.
    fn at_end(&mut self) -> bool {
        let at_end = matches!(self.peek(), Some(TokenKind::End));
        self.next += usize::from(at_end);
        at_end
    }

    /// Passes over the rest of a list or a map whose start was taken.
    fn skip_contents(&mut self) -> Option<()> {
        let mut open = 1_usize;
        while open > 0 {
            match self.take()?.kind {
                TokenKind::ListStart | TokenKind::MapStart | TokenKind::UnquotedExpression => {
                    open += 1
                }
                TokenKind::End => open -= 1,
                _ => {}
            }
        }
        Some(())
    }

    /// `depth` is how many more lists and maps may open.
    fn value(&mut self, path: Path, depth: usize) -> Option<Tree> {
        let Token { position, kind } = self.take()?;
        let location = Location { position: *position, path };
        let shape = match kind {
            TokenKind::Typed(value) => Shape::Scalar(value.clone()),
            TokenKind::Plain(text) => return Some(self.plain(text, None, location)),
            TokenKind::Cut { text, comment } => {
                return Some(self.plain(text, Some(comment), location));
            }
            TokenKind::ListStart | TokenKind::MapStart if depth == 0 => {
                too_deep(&location, self.report);
                return None;
            }
            TokenKind::ListStart => {
                let mut items = Vec::new();
                while !self.at_end() {
                    items.push(self.value(location.path.index(items.len()), depth - 1)?);
                }
                Shape::List(items)
            }
            TokenKind::MapStart => Shape::Map(self.members(&location.path, depth - 1)?),
            TokenKind::UnquotedExpression => {
                let message = "YAML reads a value that starts with `{{` as a map";
                self.report.error(&location, message, QUOTE_THE_EXPRESSION);
                self.skip_contents()?;
                Shape::Broken
            }
            TokenKind::NoValue { key, position } => {
                let message = format!("YAML reads `{key}` as a key with no value");
                let hint = "between `{` and `}`, put any value that holds a comma in quotes";
                let key_location = Location { position: *position, ..location.clone() };
                self.report.error(&key_location, message, hint);
                Shape::Broken
            }
            TokenKind::Alias(start) => {
                let resume = (self.next, self.outermost_alias);
                (self.next, self.outermost_alias) = (*start, resume.1.or(Some(*position)));
                let value = self.value(location.path, depth)?;
                (self.next, self.outermost_alias) = resume;
                return Some(Tree { key_position: *position, ..value });
            }
            TokenKind::Broken | TokenKind::End => Shape::Broken,
        };
        Some(Tree { location, key_position: *position, shape, spelling: None })
    }

    fn plain(&self, text: &str, comment: Option<&str>, location: Location) -> Tree {
        let hint = "put it in quotes if it is text, or write it as a plain decimal number";
        let refuse =
            |fault| self.report.error(&location, format!("`{}` {fault}", excerpt(text)), hint);
        let value = scalar::resolve(text).map_err(refuse).ok();
        let spelling = value.as_ref().and_then(|value| match comment {
            Some(comment) => {
                Some(Spelling::CutByComment(format!("{text} {comment}").trim().into()))
            }
            None => scalar::spelling(text, value),
        });
        let shape = value.map_or(Shape::Broken, Shape::Scalar);
        Tree { key_position: location.position, location, shape, spelling: spelling.map(Rc::new) }
    }

    fn members(&mut self, path: &Path, depth: usize) -> Option<Vec<(String, Tree)>> {
        let mut members = Members::default();
        while !self.at_end() {
            let token = self.take()?;
            if matches!(&token.kind, TokenKind::Plain(key) if key == "<<") {
                self.merge(&mut members, path, depth)?;
                continue;
            }
            let key = self.key(token, path)?;
            let mut value = self.value(path.key(key.unwrap_or_default()), depth)?;
            value.key_position = token.position;
            if value.is_null() {
                // A value that is left out has no position of its own.
                value.location.position = token.position;
            }
            if let Some(key) = key {
                members.write(key, value, self.report);
            }
        }
        Some(members.list)
    }

    /// Reads a key as it is spelt, so `404:` and `no:` are text. The inner `None` is a refused key.
    fn key(&mut self, token: &'a Token, path: &Path) -> Option<Option<&'a str>> {
        let location = Location { position: token.position, path: path.clone() };
        let spelt = match token.kind {
            TokenKind::Alias(start) => {
                let anchored = self.tokens.get(start)?;
                self.charge(anchored, token.position)?;
                anchored
            }
            TokenKind::ListStart | TokenKind::MapStart | TokenKind::UnquotedExpression => {
                self.skip_contents()?;
                token
            }
            _ => token,
        };
        Some(match &spelt.kind {
            TokenKind::Plain(key) | TokenKind::Cut { text: key, .. } => Some(key.as_str()),
            TokenKind::Typed(Value::String(key)) => Some(key.as_str()),
            TokenKind::Broken => None,
            _ => self.report.refuse(&location, "a key must be text", "put the key in quotes"),
        })
    }

    /// Reads what follows `<<`: a map or a list of maps, whose members join the map at `path`.
    fn merge(&mut self, members: &mut Members, path: &Path, depth: usize) -> Option<()> {
        let mut sources = Vec::new();
        if matches!(self.peek(), Some(TokenKind::ListStart)) {
            self.take()?;
            while !self.at_end() {
                sources.push(self.value(path.clone(), depth)?);
            }
        } else {
            sources.push(self.value(path.clone(), depth)?);
        }
        for source in sources {
            match source.shape {
                Shape::Map(merged) => merged.into_iter().for_each(|member| members.inherit(member)),
                Shape::Broken => {}
                _ => self.report.error(
                    &source.key_location(),
                    format!("`<<` merges maps, not {}", source.describe()),
                    "give it the alias of a map, as in `<<: *defaults`",
                ),
            }
        }
        Some(())
    }
}

/// A map's own keys win over merged ones, and an earlier merge wins over a later one.
#[derive(Default)]
struct Members {
    list: Vec<(String, Tree)>,
    /// Each key's index in the list, and whether it came from a merge.
    seen: HashMap<String, (usize, bool)>,
}

impl Members {
    fn write(&mut self, key: &str, value: Tree, report: &Report) {
        let Some((index, merged)) = self.seen.get_mut(key) else {
            self.seen.insert(key.to_owned(), (self.list.len(), false));
            return self.list.push((key.to_owned(), value));
        };
        let (_, earlier) = &mut self.list[*index];
        if std::mem::take(merged) {
            *earlier = value;
        } else {
            let hint =
                format!("remove or rename one; the first is on line {}", earlier.key_position.line);
            report.error(&value.key_location(), format!("`{}` is given twice", excerpt(key)), hint);
        }
    }

    fn inherit(&mut self, member: (String, Tree)) {
        if let Entry::Vacant(vacant) = self.seen.entry(member.0.clone()) {
            vacant.insert((self.list.len(), true));
            self.list.push(member);
        }
    }
}
