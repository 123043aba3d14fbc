//! Writing to standard output and standard error, safely for a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use throughline_protocol::text::is_direction_mark;

/// Users' text with every control character spelled out, so that it cannot move the cursor, clear
/// the screen or reverse the direction of the text.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() || is_direction_mark(c) {
            true => shown.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => shown.push(c),
        }
    }
    shown
}

/// Unlike `println!`, this does not panic on a closed pipe.
pub fn say(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// Prints JSON, escaping the control characters that JSON allows unescaped. It parses the same.
pub fn say_json(text: &str) -> io::Result<()> {
    text.lines().try_for_each(|line| say(printable(line)))
}

/// A failed write is ignored, since there is nowhere left to report it.
pub fn say_on_stderr(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
