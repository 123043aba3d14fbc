//! Reads a workflow file into a tree whose every value knows where it was written, and collects the
//! problems that are found in it. Nothing here knows what a step is.

mod fields;
pub mod reference;
mod report;
pub mod source;
mod spelling;
mod tree;
pub mod unsupported;

use serde::Serialize;

pub use self::fields::{Fields, Layout, every, optional};
use self::reference::Named;
pub use self::report::{Report, hint_for};
pub use self::spelling::{Spelling, refuse_ambiguous, refuse_variants};
pub use self::tree::{Location, Path, Position, Shape, Tree};

/// The largest workflow file.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The longest list of problems.
pub const MAX_PROBLEMS: usize = 100;

/// How a file is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Short,
    OpenWop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Something wrong with a workflow file, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub severity: Severity,
    /// From 1.
    pub line: usize,
    /// From 1.
    pub column: usize,
    /// Such as `steps.pay.url`; empty for the file as a whole.
    pub path: String,
    pub message: String,
    /// What to do about it.
    pub hint: String,
    /// What the file names and its tenant lacks, if that is the problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<Named>,
    /// The OpenWOP family that the file needs and this host lacks, if that is the problem.
    #[serde(skip)]
    pub missing_capability: Option<&'static str>,
}

/// The workflow id that comes nearest to a name.
pub fn id_like(name: &str) -> String {
    const MAX_ID_CHARS: usize = 128;
    let from_a_letter = name.trim_start_matches(|first: char| !first.is_ascii_alphabetic());
    let fitted = from_a_letter.chars().take(MAX_ID_CHARS).map(|character| match character {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => character.to_ascii_lowercase(),
        _ => '-',
    });
    let id: String = fitted.collect();
    if id.is_empty() { "workflow".to_owned() } else { id }
}
