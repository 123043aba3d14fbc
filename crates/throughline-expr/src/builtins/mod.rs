//! The filters, tests and functions, and how a call's arguments are bound to their parameters.

mod amounts;
mod csv;
mod hashes;
mod json;
mod lists;
mod literals;
mod numbers;
mod regex;
mod table;
mod text;
mod time;

use std::borrow::Cow;

use minijinja::machinery::ast::{CallArg, Expr};
use throughline_json::{Value, excerpt};

use super::compare::Comparison;
use super::{Budget, ExprError, Result, value};

/// A parameter of this name is written as a path within an item. The filter is given the list of
/// what that path holds in each item.
pub(super) const ATTRIBUTE: &str = "attribute";

/// The parameters in which a backslash means something to a regular expression.
pub(super) const PATTERN: &str = "pattern";
pub(super) const REPLACEMENT: &str = "replacement";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Filter,
    Test,
    Function,
}

impl Kind {
    pub fn builtins(self) -> &'static [Builtin] {
        match self {
            Self::Filter => table::FILTERS,
            Self::Test => table::TESTS,
            Self::Function => table::FUNCTIONS,
        }
    }

    fn get(self, name: &str) -> Option<&'static Builtin> {
        let alias = table::ALIASES.iter().find(|(alias, _)| *alias == name);
        let name = alias.map_or(name, |(_, name)| name);
        self.builtins().iter().find(|builtin| builtin.name == name)
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Function => "function",
        }
    }
}

#[derive(Debug)]
pub(super) struct Builtin {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// How many of the first parameters must be given.
    required: usize,
    /// Whether its arguments go only by name, in which case it needs one of them.
    by_name: bool,
    pub form: Form,
}

/// What an argument is called, and the words that it may be, each with its meaning.
struct Choices<T: 'static>(&'static str, &'static [(&'static str, T)]);

impl<T: Copy> Choices<T> {
    fn named(&self, word: &Value) -> Result<T> {
        let (Self(noun, choices), word) = (self, value::string(word)?);
        let found = choices.iter().find(|(name, _)| *name == word);
        found.map(|(_, meaning)| *meaning).ok_or_else(|| {
            let names = Vec::from_iter(choices.iter().map(|(name, _)| format!("'{name}'")));
            ExprError::new(format!("the {noun} is not one of {}", names.join(", ")))
        })
    }

    /// The first word is the default.
    fn or_first(&self, word: Option<&Value>) -> Result<T> {
        word.map_or(Ok(self.1[0].1), |word| self.named(word))
    }
}

#[derive(Debug)]
pub(super) enum Form {
    Compute(fn(&Call, &mut Budget) -> Result<Value>),
    /// Turns one string into another of about its length.
    Text(fn(&str) -> String),
    /// Picks one item. The result is undefined if the subject is empty.
    Pick(fn(&Call, &mut Budget) -> Result<Option<Value>>),
    Check(fn(&Value) -> bool),
    Compare(Comparison),
    // The evaluator handles these three, since their subject may be undefined.
    Default,
    Defined(bool),
    Marker,
    // These two are lowered to nodes of their own.
    Map,
    Select {
        by_attribute: bool,
        keep: bool,
    },
}

/// A call's values, with one argument slot for each parameter.
pub(super) struct Call<'a> {
    pub subject: &'a Value,
    pub arguments: &'a [Option<Cow<'a, Value>>],
}

impl Call<'_> {
    /// An argument that was left out is null.
    pub fn argument(&self, index: usize) -> &Value {
        self.arguments.get(index).and_then(Option::as_deref).unwrap_or(&Value::Null)
    }

    /// The argument, if it was written. Null is then a value like any other.
    fn given(&self, index: usize) -> Option<&Value> {
        self.arguments.get(index)?.as_deref()
    }

    fn optional<'s, T>(
        &'s self,
        index: usize,
        read: fn(&'s Value) -> Result<T>,
    ) -> Result<Option<T>> {
        let argument = self.argument(index);
        (!argument.is_null()).then(|| read(argument)).transpose()
    }

    /// For each item of the subject, the attribute that the argument at `index` names, or else the
    /// item itself.
    pub fn keys(&self, index: usize) -> Result<&[Value]> {
        self.optional(index, value::list)?.map_or_else(|| value::list(self.subject), Ok)
    }
}

impl Builtin {
    /// Calls the builtin, and charges for the text of its inputs. The builtin itself charges for
    /// the items that it makes, and for any text that can be much longer than its inputs.
    pub fn run(&self, call: &Call, budget: &mut Budget) -> Result<Option<Value>> {
        for input in call.arguments.iter().flatten().map(Cow::as_ref).chain([call.subject]) {
            budget.spend_on_reading(input)?;
        }
        let result = match self.form {
            Form::Compute(compute) => compute(call, budget).map(Some),
            Form::Text(convert) => {
                value::string(call.subject).map(|text| Some(convert(text).into()))
            }
            Form::Pick(pick) => pick(call, budget),
            Form::Check(check) => Ok(Some(check(call.subject).into())),
            Form::Compare(comparison) => comparison
                .holds(call.subject, call.argument(0), budget)
                .map(|holds| Some(holds.into())),
            _ => Err(ExprError::new("cannot be used here")),
        };
        result.map_err(|error| self.blame(error))
    }

    fn blame(&self, error: ExprError) -> ExprError {
        ExprError { message: format!("`{}`: {error}", self.name), ..error }
    }

    /// Puts each argument in its parameter's slot.
    pub fn bind<'t, 's>(&self, arguments: &'t [CallArg<'s>]) -> Result<Vec<Option<&'t Expr<'s>>>> {
        if self.by_name && !matches!(arguments.first(), Some(CallArg::Kwarg(..))) {
            return Err(self.usage_error("needs its arguments by name, as in `days=30`"));
        }
        let mut slots = vec![None; self.parameters.len()];
        for (position, argument) in arguments.iter().enumerate() {
            let (index, value) = match argument {
                CallArg::Pos(value) => (position, value),
                CallArg::Kwarg(name, value) => (self.position_of(name)?, value),
                _ => return Err(self.usage_error("cannot take arguments spread with `*`")),
            };
            let slot =
                slots.get_mut(index).ok_or_else(|| self.usage_error("has too many arguments"))?;
            if slot.replace(value).is_some() {
                return Err(self.usage_error("is given an argument twice"));
            }
        }
        let mut required = self.parameters.iter().zip(&slots).take(self.required);
        match required.find(|(_, slot)| slot.is_none()) {
            Some((parameter, _)) => Err(self.usage_error(&format!("needs `{parameter}`"))),
            None => Ok(slots),
        }
    }

    fn position_of(&self, name: &str) -> Result<usize> {
        self.parameters.iter().position(|parameter| *parameter == name).ok_or_else(|| {
            let error = self.usage_error(&format!("has no argument `{}`", excerpt(name)));
            error.suggest(name, self.parameters.iter().copied())
        })
    }

    pub fn usage_error(&self, problem: &str) -> ExprError {
        ExprError::new(format!("`{}({})` {problem}", self.name, self.parameters.join(", ")))
    }
}

pub(super) fn find(kind: Kind, name: &str) -> Result<&'static Builtin> {
    kind.get(name).ok_or_else(|| {
        let names = kind.builtins().iter().map(|builtin| builtin.name);
        let error = ExprError::new(format!("there is no {} `{}`", kind.noun(), excerpt(name)));
        match other_spelling(name) {
            None => error.suggest(name, names),
            advice => error.advise(advice),
        }
    })
}

pub(super) fn no_methods(name: &str) -> ExprError {
    ExprError::new(format!("values have no methods such as `.{}()`", excerpt(name)))
        .advise(other_spelling(name))
}

/// A hint for a builtin that exists, but is written another way.
fn other_spelling(name: &str) -> Option<String> {
    let name = if name == "len" { "length" } else { name };
    [(Kind::Filter, "value | ", ""), (Kind::Test, "value is ", ""), (Kind::Function, "", "(…)")]
        .into_iter()
        .find(|(kind, ..)| kind.get(name).is_some())
        .map(|(_, before, after)| format!("did you mean `{before}{name}{after}`?"))
}
