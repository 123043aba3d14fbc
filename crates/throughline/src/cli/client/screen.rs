//! All that a client command writes. Results go to standard output and the rest to standard error,
//! and every text passes through [`printable`] on its way.

use std::cell::OnceCell;
use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::time::Duration;

use console::{Term, style};
use indicatif::{ProgressBar, ProgressStyle};
use throughline_json::Value;

use super::{Column, Received, Result};
use crate::cli::terminal::{printable, say, say_json, say_on_stderr};

pub struct Screen {
    pub json: bool,
    /// The terminal's width, if standard output is one.
    pub width: Option<usize>,
    /// Drawn only on a terminal, and cleared when the command ends.
    spinner: OnceCell<ProgressBar>,
}

impl Screen {
    pub fn new(json: bool) -> Self {
        let width = io::stdout().is_terminal().then(|| usize::from(Term::stdout().size().1));
        Self { json, width, spinner: OnceCell::new() }
    }

    /// Says what long work is going on, in place of what it said before.
    pub fn working(&self, message: &str) {
        let spinner = self.spinner.get_or_init(|| {
            let look = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
            let look = look.unwrap_or_else(|_| ProgressStyle::default_spinner());
            let spinner = ProgressBar::new_spinner().with_style(look);
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner
        });
        spinner.set_message(printable(message));
    }

    /// Shows a spinner, unless one is already showing.
    pub async fn waiting_for<T>(&self, what: &str, work: impl Future<Output = T>) -> T {
        if self.spinner.get().is_none() {
            self.working(&format!("Waiting for {what}"));
        }
        work.await
    }

    /// A remark for a person, which `--json` leaves out.
    pub fn note(&self, line: &str) {
        if !self.json {
            self.above_spinner(|| say_on_stderr(printable(line)));
        }
    }

    pub fn warn(&self, line: &str) {
        let label = style("warning:").for_stderr().yellow();
        self.above_spinner(|| say_on_stderr(format_args!("{label} {}", printable(line))));
    }

    /// The outcome of a change: the host's reply for `--json`, and otherwise `line`.
    pub fn done(&self, reply: &Value, line: &str) -> Result {
        if self.json { self.document(reply) } else { self.print(printable(line)) }
    }

    /// JSON, which is indented unless it is for `--json`.
    pub fn document(&self, value: &Value) -> Result {
        let text = if self.json { value.to_string() } else { format!("{value:#}") };
        Ok(self.above_spinner(|| say_json(&text))?)
    }

    /// A labelled line for each of `fields` that is not empty, or the whole reply for `--json`.
    pub fn fields<T>(&self, reply: &Received<T>, fields: &[Column<T>]) -> Result {
        if self.json {
            return self.document(&reply.json);
        }
        let width = fields.iter().map(|field| field.heading.len()).max().unwrap_or(0);
        for field in fields {
            let cell = (field.cell)(reply);
            if !matches!(cell.as_str(), "" | "{}") {
                let label = style(format!("{:width$}", field.heading)).bold();
                self.print(format_args!("{label}  {}", field.styled(&cell)))?;
            }
        }
        Ok(())
    }

    /// `line` must already be printable.
    pub fn print(&self, line: impl Display) -> Result {
        Ok(self.above_spinner(|| say(line))?)
    }

    fn above_spinner<T>(&self, write: impl FnOnce() -> T) -> T {
        match self.spinner.get() {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }
}
