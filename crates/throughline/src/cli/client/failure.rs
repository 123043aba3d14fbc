//! Why a command failed, what to do next, and the exit code that tells a script.

use std::io;
use std::process::ExitCode;

use http::StatusCode;
use serde::Deserialize;

use crate::cli::terminal::{printable, say_on_stderr};

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// The exit codes. `docs/reference/cli.md` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Failed = 1,
    /// The same code that clap uses for a wrong flag.
    Invalid = 2,
    Denied = 3,
    NotFound = 4,
    Conflict = 5,
    Unavailable = 6,
    CursorGone = 7,
    /// What a shell reports for a program that `SIGPIPE` ended.
    OutputClosed = 141,
}

/// What the command line reads of an error in either protocol's format.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ErrorBody {
    error: String,
    message: Option<String>,
    details: ErrorDetails,
    oldest_retained_event_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ErrorDetails {
    required_scope: Option<String>,
    successor_run_id: Option<String>,
    index: Option<usize>,
}

impl ErrorBody {
    /// Whether an earlier attempt with the same idempotency key is still executing.
    pub fn is_in_flight(&self) -> bool {
        self.error == "idempotency_in_flight"
    }
}

#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
    pub hint: String,
    /// The index of the item that made the host refuse a batch.
    pub batch_index: Option<usize>,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { exit, message: message.into(), hint: hint.into(), batch_index: None }
    }

    pub fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(Exit::Invalid, message, hint)
    }

    /// For an answer that no Throughline host would give.
    pub fn foreign(message: impl Into<String>) -> Self {
        let hint = "check that THROUGHLINE_URL is the host's own address, with the right scheme";
        Self::new(Exit::Unavailable, message, hint)
    }

    /// The host's refusal of a request about `topic`, which is the name of a group of commands.
    pub fn refusal(status: StatusCode, body: ErrorBody, topic: &str) -> Self {
        let is_in_flight = body.is_in_flight();
        let Some(mut message) = body.message else {
            return Self::foreign(format!("the server answered {status}"));
        };

        let (exit, hint) = match (status.as_u16(), body.error.as_str()) {
            (401, _) => (
                Exit::Denied,
                "set THROUGHLINE_API_KEY to a live key; `throughline keys create --db DB --role ROLE` makes one beside the host".into(),
            ),
            (403, _) => (Exit::Denied, match body.details.required_scope {
                Some(scope) => format!("use a key from `throughline keys create --scopes {scope}`"),
                None => "use another key; an admin sees them with `throughline keys list`".into(),
            }),
            (404, _) => (Exit::NotFound, format!("`throughline {topic} list` shows what there is")),
            (409, "idempotency_key_mismatch") => {
                (Exit::Conflict, "give each different change an idempotency key of its own".into())
            }
            (409, _) if let Some(successor) = body.details.successor_run_id => {
                (Exit::Conflict, format!("see `throughline runs show {successor}`"))
            }
            (409, _) if !is_in_flight => {
                let shows = if topic == "approvals" { "runs" } else { topic };
                (Exit::Conflict, format!("`throughline {shows} show ID` gives its present state"))
            }
            (410, "retention_window_exceeded") => {
                message = format!("the cursor is gone, so events may have been missed: {message}");
                if let Some(oldest) = body.oldest_retained_event_id {
                    message += &format!("; the oldest is {oldest}");
                }
                (Exit::CursorGone, "leave out --since to list all that is retained".into())
            }
            (409 | 429 | 500.., _) => {
                (Exit::Unavailable, "try again later, or for longer with --retry-for".into())
            }
            _ => (Exit::Invalid, format!("correct that and try again; see `throughline {topic} --help`")),
        };
        Self { exit, message, hint, batch_index: body.details.index }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn report(&self) -> ExitCode {
        if self.exit != Exit::OutputClosed {
            say_on_stderr(format_args!("error: {}", printable(&self.message)));
        }
        if !self.hint.is_empty() {
            say_on_stderr(format_args!("  hint: {}", printable(&self.hint)));
        }
        ExitCode::from(self.exit as u8)
    }
}

/// Only for writing the output. A file's errors name the file.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        let message = format!("cannot write the output: {error}");
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(Exit::OutputClosed, message, ""),
            _ => Self::new(Exit::Failed, message, "send it somewhere else"),
        }
    }
}
