//! The expression language: Jinja's expressions over JSON values.
//!
//! minijinja only parses. Its tree is lowered to ours and evaluated here, so that key order and
//! exact numbers survive and all work is paid for from a [`Budget`]. Evaluation is pure. A message
//! quotes the author's text and the names of members, but never a value, which could be a secret.
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod access;
mod ast;
mod budget;
mod builtins;
mod compare;
mod eval;
mod fixed_host;
mod lower;
mod moment;
mod number;
mod operators;
mod pattern;
mod purpose;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod url_template;
mod value;

use std::borrow::Cow;

use throughline_json::{Object, Value, excerpt};
use throughline_protocol::suggest::nearest;

use self::ast::Node;
pub use self::budget::Budget;
pub use self::compare::{equal, order};
use self::eval::Evaluator;
pub use self::pattern::FilePatterns;
use self::purpose::Purpose;
pub use self::template::Template;
pub use self::url_template::UrlTemplate;
pub use self::value::{expected, json_text, one_or_many};

type Result<T, E = ExprError> = std::result::Result<T, E>;

/// The name under which an expression reads its tenant's secrets.
pub const SECRETS: &str = "secrets";

/// The name under which an expression reads its tenant's vars.
pub const VARS: &str = "vars";

/// `callback_url('step')` reads the member `step` of the scope's value of this name.
pub const CALLBACK_URL: &str = "callback_url";

/// `now()` reads the scope's value of this name, which no variable can have.
pub const NOW: &str = "now()";

/// The names that an expression can see.
pub trait Scope {
    /// A top-level name other than `steps`, such as `inputs` or `run`.
    fn name(&self, name: &str) -> Option<&Value>;
    /// A step of the workflow, or nothing if there is no such step.
    fn step(&self, id: &str) -> Option<StepView<'_>>;
}

/// A scope that has one name with its value, and no steps.
pub struct SingleName<'a>(pub &'a str, pub &'a Value);

impl Scope for SingleName<'_> {
    fn name(&self, name: &str) -> Option<&Value> {
        (name == self.0).then_some(self.1)
    }

    fn step(&self, _: &str) -> Option<StepView<'_>> {
        None
    }
}

/// What `steps.<id>` holds.
#[derive(Clone, Copy, Debug)]
pub enum StepView<'a> {
    Completed(&'a Object),
    /// Holds the step's `error`.
    Failed(&'a throughline_protocol::Failure),
    Skipped,
    /// Not settled: an `any_success` or `any_failed` step can start before some of its sources end.
    Unsettled,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ExprError {
    pub kind: ExprErrorKind,
    /// The whole text, advice included.
    pub message: String,
    /// How many bytes at the end of `message` are advice.
    advice_bytes: usize,
}

/// What a caller can tell about an [`ExprError`] without reading its message.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprErrorKind {
    /// The expression reads `root.member`, and the scope's `root` has no such member.
    UndefinedMember {
        root: String,
        member: String,
    },
    /// The text has a no-break space where only a plain one will do.
    NoBreakSpace,
    OverBudget,
    Other,
}

impl ExprError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { kind: ExprErrorKind::Other, message: message.into(), advice_bytes: 0 }
    }

    /// Ends the message with what to do about the error, if that is known.
    pub fn advise(self, advice: Option<impl AsRef<str>>) -> Self {
        let Some(advice) = advice.as_ref().map(AsRef::as_ref) else { return self };
        Self { message: format!("{self}; {advice}"), advice_bytes: advice.len(), ..self }
    }

    /// Advises the candidate that `word` most nearly spells, if any is near.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        self.advise(suggestion(word, candidates))
    }

    /// What is wrong and what to do about it, for a report that shows them apart.
    pub fn parts(&self) -> (&str, Option<&str>) {
        let (problem, advice) = self.message.split_at(self.message.len() - self.advice_bytes);
        match advice {
            "" => (problem, None),
            _ => (problem.trim_end_matches("; "), Some(advice)),
        }
    }

    /// Says which item of a list the error is about, since a message cannot quote it.
    fn of_item(self, index: usize) -> Self {
        match self.kind {
            ExprErrorKind::OverBudget => self,
            _ => Self { message: format!("at index {index}: {self}"), ..self },
        }
    }

    /// Names the expression in the message, since one setting can hold many.
    fn within(self, source: &str) -> Self {
        Self { message: format!("in `{}`: {self}", excerpt(source)), ..self }
    }
}

fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(word, candidates).map(|meant| format!("did you mean `{meant}`?"))
}

/// A name that an expression reads, as far as its text shows: `steps.order.body` reads the root
/// `steps`, the member `order` and the output `body`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub root: String,
    /// `None` if the root is used whole or indexed by a computed value.
    pub member: Option<String>,
    /// The output's name, if the root is `steps`.
    pub output: Option<String>,
    /// The literal names that follow `previous`, `result`, `inputs`, `trigger` or a step's output.
    pub path: Vec<String>,
    /// Whether the expression may have a value even if this is undefined, as under `default` or in
    /// a branch.
    pub is_optional: bool,
}

/// One expression, written with or without `{{ }}` around it.
#[derive(Debug)]
pub struct Expr {
    source: Box<str>,
    root: Node,
}

impl Expr {
    pub fn parse(source: &str) -> Result<Self> {
        syntax::expression(source)
    }

    /// The names that the expression reads, without repeats, in the order of the text.
    pub fn reads(&self) -> Vec<Read> {
        ast::reads([self])
    }

    pub fn evaluate(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<Value> {
        let value = self.borrow(scope, budget, Purpose::Value)?;
        budget.copy_out(&value)
    }

    /// [`Self::evaluate`] for a query parameter, a header or the like, where writing null into text
    /// is an error.
    pub fn evaluate_field(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<Value> {
        let value = self.borrow(scope, budget, Purpose::Field)?;
        budget.copy_out(&value)
    }

    /// Whether the value is true by Jinja's rules.
    pub fn test(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<bool> {
        let value = self.borrow(scope, budget, Purpose::Value)?;
        value::is_true(&value, budget)
    }

    /// Evaluates without copying a result that the scope or the expression already holds.
    fn borrow<'a>(
        &'a self,
        scope: &'a dyn Scope,
        budget: &mut Budget,
        purpose: Purpose,
    ) -> Result<Cow<'a, Value>> {
        Evaluator::new(scope, budget, purpose).value(&self.root).map_err(|error| {
            // The error for a plain path names that path already.
            if self.root.is_path() { error } else { error.within(&self.source) }
        })
    }
}
