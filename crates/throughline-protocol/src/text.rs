//! Users' text, where a person will read it.

/// Whether the character reverses the direction of the text after it, which could make 1900 read as 0091.
pub fn is_direction_mark(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The first `most` characters, and an ellipsis if there were more.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// What stands where a secret or a sensitive value was.
pub const REDACTED: &str = "[REDACTED]";
