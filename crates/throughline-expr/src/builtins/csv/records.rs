//! Splits CSV text into records. The library reads any text as something, so each record is checked
//! against its own text: a stray quote would otherwise join rows without a word.

use csv::{Reader, ReaderBuilder, StringRecord};

use super::{OPERATIONS_PER_FILE, is_delimiter};
use crate::{Budget, ExprError, Result};

const LINE_BREAKS: [char; 2] = ['\r', '\n'];
const COMMON_DELIMITERS: [(char, &str); 4] = [(';', ";"), ('\t', "\\t"), (',', ","), ('|', "|")];

pub(super) struct Records<'a> {
    file: &'a str,
    /// What follows the lines that were skipped.
    table: &'a str,
    reader: Reader<&'a [u8]>,
    delimiter: char,
    /// Whether the caller or the file has named the delimiter.
    is_named: bool,
    /// The text from the latest record on.
    rest: &'a str,
    has_begun: bool,
    pub cells: StringRecord,
}

impl<'a> Records<'a> {
    /// Starts after any byte order mark, Excel's `sep=` line, and `skip` further lines.
    pub fn new(file: &'a str, named: Option<u8>, skip: usize, budget: &mut Budget) -> Result<Self> {
        let mut table = file.trim_start_matches('\u{feff}');
        let (first, rest) = split_line(table);
        let mut named = named;
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', byte] =
            first.trim_matches('"').as_bytes()
            && is_delimiter(*byte)
        {
            (table, named) = (rest, Some(*byte));
        }
        for _ in 0..skip.min(table.len()) {
            budget.spend_operations(1)?;
            table = split_line(table).1;
        }
        // The library would drop this mark too, and it must not count as part of a cell.
        table = table.trim_start_matches('\u{feff}');
        let delimiter = named.unwrap_or(b',');
        budget.spend_operations(OPERATIONS_PER_FILE)?;
        // A record keeps the place of each of its cells, and the file could be one record.
        let cells = table.bytes().filter(|byte| *byte == delimiter).count();
        budget.spend_bytes(cells.saturating_mul(size_of::<usize>()))?;
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        Ok(Self {
            file,
            table,
            reader: builder.from_reader(table.as_bytes()),
            delimiter: delimiter.into(),
            is_named: named.is_some(),
            rest: table,
            has_begun: false,
            cells: StringRecord::new(),
        })
    }

    /// Reads the next record that is not blank into `cells`, and tells whether there was one.
    pub fn advance(&mut self, budget: &mut Budget) -> Result<bool> {
        loop {
            let start = self.reader.position().byte() as usize;
            self.rest = self.table.get(start..).unwrap_or_default().trim_start_matches(LINE_BREAKS);
            let has_record = self.reader.read_record(&mut self.cells);
            if !has_record.map_err(|_| self.error("cannot be read"))? {
                return Ok(false);
            }
            budget.spend_operations(1 + self.cells.len())?;
            let has_quotes = self.check_quotes()?;
            if has_quotes || self.cells.iter().any(|cell| !cell.trim().is_empty()) {
                if !std::mem::replace(&mut self.has_begun, true) {
                    self.check_delimiter()?;
                }
                return Ok(true);
            }
        }
    }

    /// An error in the latest record.
    pub fn error(&self, problem: &str) -> ExprError {
        self.error_at(self.rest, problem)
    }

    fn error_at(&self, rest: &str, problem: &str) -> ExprError {
        let before = self.file.strip_suffix(rest).unwrap_or_default();
        let line = 1 + before.matches(LINE_BREAKS).count() - before.matches("\r\n").count();
        ExprError::new(format!("line {line} {problem}"))
    }

    /// Checks that each quoted cell closes, and ends there. Tells whether there was one.
    fn check_quotes(&self) -> Result<bool> {
        let (mut rest, mut has_quotes) = (self.rest, false);
        for cell in &self.cells {
            let after = if let Some(inside) = rest.strip_prefix('"') {
                has_quotes = true;
                let after = after_closing_quote(inside)
                    .ok_or_else(|| self.error_at(rest, "opens a quote that is never closed"))?;
                match after.chars().next() {
                    Some(next) if next != self.delimiter && !LINE_BREAKS.contains(&next) => {
                        return Err(self.misplaced_quote(rest, next));
                    }
                    _ => after,
                }
            } else if cell.trim_start().starts_with('"') {
                return Err(self.error_at(rest, "has a space before a quoted cell"));
            } else {
                rest.get(cell.len()..).unwrap_or_default()
            };
            rest = after.strip_prefix(self.delimiter).unwrap_or(after);
        }
        Ok(has_quotes)
    }

    fn misplaced_quote(&self, rest: &str, next: char) -> ExprError {
        let other = COMMON_DELIMITERS.iter().find(|(other, _)| *other == next && !self.has_begun);
        other.map_or_else(
            || {
                self.error_at(rest, "opens a quote that does not close at the end of a cell")
                    .advise(Some("a quote inside a quoted cell must be doubled"))
            },
            |(_, written)| self.other_delimiter(written),
        )
    }

    /// Refuses a first record that another delimiter would split at least as well. If the delimiter
    /// was named, that is only one which it does not split at all.
    fn check_delimiter(&self) -> Result<()> {
        let own = self.cells.len().saturating_sub(1);
        if self.is_named && own > 0 {
            return Ok(());
        }
        let line = split_line(self.rest).0;
        let unquoted =
            |other| line.split('"').step_by(2).flat_map(|text| text.matches(other)).count();
        let others = COMMON_DELIMITERS.iter().filter(|(other, _)| *other != self.delimiter);
        match others.map(|(other, written)| (unquoted(*other), written)).max() {
            Some((count, written)) if count >= own.max(1) => Err(self.other_delimiter(written)),
            _ => Ok(()),
        }
    }

    fn other_delimiter(&self, written: &str) -> ExprError {
        self.error(&format!("seems to be separated by '{written}'"))
            .advise(Some(format!("name the delimiter, as in `from_csv('{written}')`")))
    }
}

/// The first line, and what follows its line break.
fn split_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_at(text.find(LINE_BREAKS).unwrap_or(text.len()));
    (line, rest.strip_prefix("\r\n").or_else(|| rest.get(1..)).unwrap_or_default())
}

fn after_closing_quote(mut inside: &str) -> Option<&str> {
    loop {
        let after = inside.split_once('"')?.1;
        let Some(more) = after.strip_prefix('"') else { return Some(after) };
        inside = more;
    }
}
