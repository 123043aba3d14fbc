//! Rows: aligned under a heading on a terminal, separated by tabs in a pipe, or as lines of JSON.

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};
use serde::Serialize;
use throughline_json::{Value, to_value};

use super::{Received, Result, Screen};
use crate::cli::terminal::printable;

/// A heading, and how to get its cell from a row of type `T`.
pub struct Column<T> {
    pub heading: &'static str,
    pub cell: fn(&T) -> String,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    Plain,
    Status,
    Prose,
}

impl<T> Column<T> {
    /// `cell` must give printable text, as [`cell`] does.
    pub const fn new(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, cell, kind: Kind::Plain }
    }

    /// A status, which is coloured.
    pub const fn status(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, cell, kind: Kind::Status }
    }

    /// Free text, which is cut to fit a terminal if it comes last. An id is never cut.
    pub const fn prose(heading: &'static str, cell: fn(&T) -> String) -> Self {
        Self { heading, cell, kind: Kind::Prose }
    }

    /// Colours a status, unless `NO_COLOR` is set or the output is no terminal.
    pub fn styled(&self, cell: &str) -> String {
        let plain = style(cell);
        let styled = match cell {
            _ if self.kind != Kind::Status => plain,
            "completed" | "active" | "delivered" => plain.green(),
            "failed" | "undeliverable" | "rejected" | "expired" => plain.red(),
            "paused" | "suspended" | "retrying" => plain.yellow(),
            waiting if waiting.starts_with("waiting") => plain.yellow(),
            _ => plain,
        };
        styled.to_string()
    }
}

const LEAST_PROSE_WIDTH: usize = 24;
const GAP: &str = "  ";

/// Takes its rows a page at a time, so a list of any length needs the memory of one page.
pub struct Table<'a, T> {
    screen: &'a Screen,
    columns: &'a [Column<T>],
    /// Empty until the heading is out.
    widths: Vec<usize>,
}

impl<'a, T> Table<'a, T> {
    pub fn new(screen: &'a Screen, columns: &'a [Column<T>]) -> Self {
        Self { screen, columns, widths: Vec::new() }
    }

    /// Under `--json`, prints the rows as the host sent them.
    pub fn print(&mut self, rows: &[Received<T>]) -> Result {
        match self.screen.json {
            true => rows.iter().try_for_each(|row| self.screen.document(&row.json)),
            false => self.print_text(rows.iter().map(|row| &row.value)),
        }
    }

    /// For rows that are only part of a reply, which `--json` prints whole.
    pub fn print_text<'r>(&mut self, rows: impl IntoIterator<Item = &'r T>) -> Result
    where
        T: 'r,
    {
        let cells = |row| Vec::from_iter(self.columns.iter().map(|column| (column.cell)(row)));
        let rows: Vec<_> = rows.into_iter().map(cells).collect();
        let Some(room) = self.screen.width.filter(|_| !rows.is_empty()) else {
            return rows.iter().try_for_each(|row| self.screen.print(row.join("\t")));
        };

        let heading: Vec<_> = self.columns.iter().map(|column| column.heading.to_owned()).collect();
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
        for (index, (column, cell)) in self.columns.iter().zip(row).enumerate() {
            let cell = column.styled(cell);
            if index + 1 < row.len() {
                line += &pad_str(&cell, self.widths[index], Alignment::Left, None);
                line += GAP;
            } else if column.kind == Kind::Prose {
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
pub fn cell(value: &impl Serialize) -> String {
    match to_value(value) {
        Value::Null => String::new(),
        Value::String(text) => printable(&text),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            Vec::from_iter(items.iter().map(cell)).join(",")
        }
        other => printable(&other.to_string()),
    }
}
