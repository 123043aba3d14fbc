//! Syntax highlighting for JSON and YAML. The result is a list of plain-text pieces, which the
//! template escapes.

use serde::Serialize;
use throughline_protocol::FileId;
use throughline_protocol::text::shortened;

/// A page shows at most this much of one value or file.
const MAX_CHARS: usize = 64 << 10;

pub(crate) struct Code {
    /// Pairs of a CSS class and its text. The class is empty for plain text.
    pub pieces: Vec<(&'static str, String)>,
    pub is_cut: bool,
}

impl Code {
    pub fn json(value: &impl Serialize) -> Self {
        let (compact, mut indented) = (throughline_json::to_text(value), String::new());
        // A character takes at most four bytes, so a value that is too long stays over the limit.
        let shown = &compact[..compact.floor_char_boundary(4 * MAX_CHARS + 4)];
        let _ = throughline_json::write_indented(&mut indented, shown);
        Self::of(&indented, json_token)
    }

    pub fn source(text: &str) -> Self {
        let is_json = text.trim_start().starts_with(['{', '[']);
        Self::of(text.trim_end(), if is_json { json_token } else { yaml_token })
    }

    /// `piece(before, rest)` returns the class and the length of the token that `rest` starts with.
    fn of(whole: &str, piece: fn(&str, &str) -> (&'static str, usize)) -> Self {
        let (text, mut pieces, mut start) = (shortened(whole, MAX_CHARS), Vec::new(), 0);
        while let Some(first) = text[start..].chars().next() {
            let (class, length) = piece(&text[..start], &text[start..]);
            let end = start + length.max(first.len_utf8());
            match pieces.last_mut() {
                Some((last, own)) if *last == class => String::push_str(own, &text[start..end]),
                _ => pieces.push((class, text[start..end].to_owned())),
            }
            start = end;
        }
        Self { pieces, is_cut: text != whole }
    }
}

fn length_while(text: &str, holds: impl Fn(char) -> bool) -> usize {
    text.find(|letter| !holds(letter)).unwrap_or(text.len())
}

fn json_token(_: &str, text: &str) -> (&'static str, usize) {
    let Some(rest) = text.strip_prefix('"') else {
        let length =
            length_while(text, |letter| letter.is_alphanumeric() || "+-.".contains(letter));
        return (if length > 0 { "literal" } else { "" }, length);
    };
    let mut is_escaped = false;
    let end = rest.find(|letter| {
        let closes = letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        closes
    });
    let length = end.map_or(text.len(), |end| end + 2);
    let class = match text.split_at(length) {
        (_, after) if after.starts_with(':') => "key",
        (string, _) if FileId::parse(string.trim_matches('"')).is_some() => "file",
        _ => "string",
    };
    (class, length)
}

fn yaml_token(before: &str, text: &str) -> (&'static str, usize) {
    let begins_word = before.is_empty() || before.ends_with([' ', '\n', '{']);
    if begins_word && text.starts_with('#') {
        return ("comment", length_while(text, |letter| letter != '\n'));
    }
    if text.starts_with("{{") {
        let end = text.find(['}', '\n']).unwrap_or(text.len());
        return ("string", end + if text[end..].starts_with("}}") { 2 } else { 0 });
    }
    let length = length_while(text, |letter| letter.is_alphanumeric() || letter == '_');
    let after = text[length..].strip_prefix(':');
    let is_key = after.is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
    (if begins_word && is_key { "key" } else { "" }, length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_are_the_text_whatever_it_holds() {
        for text in [r#"{"a\"é": "\\", "b": [-1e3, "open"#, "é: {{ ü }} # ß\nb: {{", "{\"", "#"]
        {
            let code = Code::source(text);
            assert_eq!(code.pieces.iter().map(|(_, piece)| &**piece).collect::<String>(), text);
        }
        let code = Code::source(r#"{"a\"":"b"}"#);
        assert_eq!(code.pieces[1], ("key", r#""a\"""#.to_owned()));
        assert!(Code::source(&"é".repeat(MAX_CHARS + 1)).is_cut);
    }
}
