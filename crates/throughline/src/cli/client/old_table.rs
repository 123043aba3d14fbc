//! Rows: aligned under a heading on a terminal, parted by tabs in a pipe, or as lines of JSON.

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};
use throughline_json::Value;

use super::failure::Result;
use super::screen::Screen;
use crate::cli::terminal::printable;

/// A heading, and a JSON pointer into a row.
pub type Column = (&'static str, &'static str);

/// Members that hold free text, which is cut to fit a terminal. Ids are always whole.
const PROSE: [&str; 5] = ["/title", "/data", "/payload", "/scopes", "/message"];
const LEAST_PROSE_WIDTH: usize = 24;
const GAP: &str = "  ";

/// Takes its rows a page at a time, so a list of any length needs the memory of one page.
pub struct Table<'a> {
    screen: &'a Screen,
    columns: &'a [Column],
    /// Empty until the heading is out.
    widths: Vec<usize>,
}

impl<'a> Table<'a> {
    pub fn new(screen: &'a Screen, columns: &'a [Column]) -> Self {
        Self { screen, columns, widths: Vec::new() }
    }

    pub fn print(&mut self, rows: &[Value]) -> Result {
        if self.screen.json {
            return rows.iter().try_for_each(|row| self.screen.document(row));
        }
        let cells = |row: &Value| -> Vec<String> {
            let member = |(_, pointer): &Column| row.pointer(pointer).map(cell).unwrap_or_default();
            self.columns.iter().map(member).collect()
        };
        let rows: Vec<_> = rows.iter().map(cells).collect();
        let Some(room) = self.screen.width.filter(|_| !rows.is_empty()) else {
            return rows.iter().try_for_each(|row| self.screen.print(row.join("\t")));
        };

        let heading: Vec<_> = self.columns.iter().map(|(name, _)| name.to_string()).collect();
        let is_first = self.widths.is_empty();
        self.widths.resize(heading.len(), 0);
        for row in rows.iter().chain([&heading]) {
            for (width, cell) in self.widths.iter_mut().zip(row) {
                *width = measure_text_width(cell).max(*width);
            }
        }
        if is_first {
            self.screen.print(style(self.aligned(&heading, room)).bold())?;
        }
        rows.iter().try_for_each(|row| self.screen.print(self.aligned(row, room)))
    }

    /// Only the last column is ever cut, and it gets the room that the others leave.
    fn aligned(&self, row: &[String], room: usize) -> String {
        let mut line = String::new();
        for (index, ((_, pointer), cell)) in self.columns.iter().zip(row).enumerate() {
            let cell = coloured(pointer, cell);
            if index + 1 < row.len() {
                line += &pad_str(&cell, self.widths[index], Alignment::Left, None);
                line += GAP;
            } else if PROSE.iter().any(|name| pointer.ends_with(name)) {
                let left = room.saturating_sub(measure_text_width(&line));
                line += &truncate_str(&cell, left.max(LEAST_PROSE_WIDTH), "…");
            } else {
                line += &cell;
            }
        }
        line.trim_end().to_owned()
    }
}

/// A value on one printable line.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(cell).collect::<Vec<_>>().join(",")
        }
        other => printable(&other.to_string()),
    }
}

/// Colours a status, unless `NO_COLOR` is set or the output is no terminal.
pub fn coloured(pointer: &str, cell: &str) -> String {
    let plain = style(cell);
    let styled = match cell {
        _ if !pointer.ends_with("status") => plain,
        "completed" | "active" | "delivered" => plain.green(),
        "failed" | "undeliverable" | "rejected" | "expired" => plain.red(),
        "paused" | "suspended" | "retrying" => plain.yellow(),
        waiting if waiting.starts_with("waiting") => plain.yellow(),
        _ => plain,
    };
    styled.to_string()
}
