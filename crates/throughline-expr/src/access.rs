//! Looks up members, items and slices, and explains why a path is undefined.

use std::borrow::Cow;

use throughline_json::{Object, Value, excerpt, kind};

use super::ast::{Node, STEPS};
use super::value::{self, expected, integer};
use super::{Budget, ExprError, ExprErrorKind, Result, StepView, suggestion};

const OUTCOME: &str = "outcome";
const ERROR: &str = "error";

/// A hint is looked for among this many keys, so that a huge object does not make failing slow.
const MAX_HINT_CANDIDATES: usize = 1_000;

/// A value, or why it is undefined. Only `default` and `is defined` accept an undefined one.
pub(super) type Lookup<'a> = Result<Cow<'a, Value>, Box<Undefined<'a>>>;

/// Why a value is undefined. The message is written only on demand, since `default` needs none.
pub(super) enum Undefined<'a> {
    Name(&'a str),
    Step,
    Unsettled,
    /// The step settled without such an output.
    Output {
        step: StepView<'a>,
        key: Cow<'a, Value>,
    },
    Member {
        of: &'a Node,
        container: Cow<'a, Value>,
        key: Cow<'a, Value>,
    },
    /// A filter such as `first` had nothing to pick from.
    Empty {
        filter: &'static str,
    },
}

impl Undefined<'_> {
    pub fn is_under_skipped_step(&self) -> bool {
        matches!(self, Self::Output { step: StepView::Skipped, .. })
    }

    pub fn into_error(self, path: &Node) -> ExprError {
        const OFFER: &str = "give it a value with `| default(…)`";
        let (kind, offer) = (self.kind(path), Some(OFFER.to_owned()));
        let (reason, advice) = match self {
            Self::Name("previous") => (": the first pass has none".to_owned(), offer),
            Self::Name(name) => (String::new(), suggestion(name, ["inputs", STEPS, "run"])),
            Self::Step => (": there is no such step".to_owned(), None),
            Self::Unsettled => (": the step has not finished".to_owned(), offer),
            Self::Output { step: StepView::Completed(outputs), key } => {
                (": the step has no such output".to_owned(), hint(&key, outputs, Some(OUTCOME)))
            }
            Self::Output { step: StepView::Failed(_), .. } => {
                (format!(": the step failed, so it has only `{OUTCOME}` and `{ERROR}`"), offer)
            }
            Self::Output { .. } => (": the step was skipped".to_owned(), offer),
            Self::Member { of, container, key } => {
                let (fault, advice) = describe_missing(&container, &key);
                (format!(": `{}` {fault}", excerpt(&of.to_string())), advice)
            }
            Self::Empty { filter } => {
                (format!(": `{filter}` was given nothing to pick from"), None)
            }
        };
        let message = format!("`{}` is undefined{reason}", excerpt(&path.to_string()));
        ExprError { kind, ..ExprError::new(message) }.advise(advice)
    }

    /// A computed key is left out, since it is a value and could be a secret.
    fn kind(&self, path: &Node) -> ExprErrorKind {
        if let (Self::Member { .. }, Node::Member { of, key }) = (self, path)
            && let (Node::Name(root), Node::Literal(Value::String(member))) = (&**of, &**key)
        {
            let (root, member) = (root.clone(), member.to_string());
            return ExprErrorKind::UndefinedMember { root, member };
        }
        ExprErrorKind::Other
    }
}

/// Completes a sentence about a container that has nothing at `key`, and gives any advice.
fn describe_missing(container: &Value, key: &Value) -> (String, Option<String>) {
    match container {
        Value::Object(members) => ("has no such member".to_owned(), hint(key, members, None)),
        Value::Array(items) if key.is_number() => {
            (format!("has a length of {}", items.len()), None)
        }
        Value::String(_) if key.is_number() => ("is shorter than that".to_owned(), None),
        Value::Array(_) | Value::String(_) if key == "length" => {
            (format!("is {}", kind(container)), Some("did you mean `| length`?".to_owned()))
        }
        other => (format!("is {}", kind(other)), None),
    }
}

fn hint(key: &Value, members: &Object, also: Option<&str>) -> Option<String> {
    let candidates = members.keys().take(MAX_HINT_CANDIDATES).map(|key| key.as_str()).chain(also);
    suggestion(key.as_str()?, candidates)
}

/// `container[key]`, where `of` is the node that gave the container.
pub(super) fn member<'a>(
    of: &'a Node,
    container: Cow<'a, Value>,
    key: Cow<'a, Value>,
    budget: &mut Budget,
) -> Result<Lookup<'a>> {
    budget.spend_on_reading(&key)?;
    let found = match &container {
        Cow::Borrowed(container) => lookup(container, &key, budget)?,
        Cow::Owned(container) => {
            let found = lookup(container, &key, budget)?;
            found.map(|member| budget.own(member)).transpose()?.map(Cow::Owned)
        }
    };
    Ok(found.ok_or_else(|| Box::new(Undefined::Member { of, container, key })))
}

pub(super) fn lookup<'a>(
    container: &'a Value,
    key: &Value,
    budget: &mut Budget,
) -> Result<Option<Cow<'a, Value>>> {
    Ok(match (container, key) {
        (Value::Object(members), Value::String(key)) => find(members, key, budget)?,
        // JSON writes numeric ids as keys in quotes.
        (Value::Object(members), Value::Number(key)) => find(members, key.as_str(), budget)?,
        (Value::Array(items), Value::Number(_)) => {
            nth(items.iter(), integer(key)?).map(Cow::Borrowed)
        }
        (Value::String(text), Value::Number(_)) => {
            budget.spend_bytes(text.len())?;
            nth(text.chars(), integer(key)?)
                .map(|character| Cow::Owned(character.to_string().into()))
        }
        (_, Value::String(_) | Value::Number(_) | Value::Null) => None,
        (_, other) => return Err(expected("a string or a number in `[ ]`", other)),
    })
}

fn find<'a>(members: &'a Object, key: &str, budget: &mut Budget) -> Result<Option<Cow<'a, Value>>> {
    // Paid whether or not there is an index, so that the cost does not depend on earlier looks.
    let scanned = Some(members.size()).filter(|size| *size <= Object::SCANNED_BYTES);
    budget.spend_operations(scanned.unwrap_or(0) / 256)?;
    Ok(members.find(key))
}

/// A negative index counts from the end.
fn nth<T>(mut items: impl DoubleEndedIterator<Item = T>, index: i64) -> Option<T> {
    match usize::try_from(index) {
        Ok(index) => items.nth(index),
        Err(_) => items.nth_back(usize::try_from(-(index + 1)).ok()?),
    }
}

fn outcome(step: StepView) -> Value {
    match step {
        StepView::Completed(_) => "completed".into(),
        StepView::Failed(_) => "failed".into(),
        StepView::Skipped => "skipped".into(),
        StepView::Unsettled => Value::Null,
    }
}

/// One member of a settled step, without a copy of the others.
pub(super) fn step_member<'a>(
    step: StepView<'a>,
    key: Cow<'a, Value>,
    budget: &mut Budget,
) -> Result<Lookup<'a>> {
    budget.spend_on_reading(&key)?;
    let found = match (step, value::string(&key)?) {
        (_, OUTCOME) => Some(Cow::Owned(outcome(step))),
        (StepView::Completed(outputs), name) => outputs.get(name).map(Cow::Borrowed),
        (StepView::Failed(failure), ERROR) => Some(Cow::Owned(error(failure, budget)?)),
        _ => None,
    };
    Ok(found.ok_or_else(|| Box::new(Undefined::Output { step, key })))
}

/// A settled step as one object.
pub(super) fn whole_step(step: StepView, budget: &mut Budget) -> Result<Value> {
    let mut members = match step {
        StepView::Completed(outputs) => {
            budget.spend_on_members(outputs)?;
            outputs.clone()
        }
        StepView::Failed(failure) => Object::from_iter([(ERROR, error(failure, budget)?)]),
        StepView::Skipped | StepView::Unsettled => Object::new(),
    };
    members.insert(OUTCOME, outcome(step));
    Ok(members.into())
}

fn error(failure: &throughline_protocol::Failure, budget: &mut Budget) -> Result<Value> {
    let error = throughline_json::to_value(failure);
    budget.spend_bytes(error.size()).map(|()| error)
}

/// Python's `[start:stop:step]`, on an array or on a string's characters.
pub(super) fn slice(of: &Value, bounds: [Option<i64>; 3], budget: &mut Budget) -> Result<Value> {
    match of {
        Value::Array(items) => {
            stride(items.iter(), items.len(), bounds)?.map(|item| budget.copy(item)).collect()
        }
        Value::String(text) => {
            budget.spend_bytes(text.len())?;
            Ok(stride(text.chars(), text.chars().count(), bounds)?.collect::<String>().into())
        }
        other => Err(expected("an array or a string", other)),
    }
}

fn stride<T>(
    mut items: impl DoubleEndedIterator<Item = T>,
    length: usize,
    [start, stop, step]: [Option<i64>; 3],
) -> Result<impl Iterator<Item = T>> {
    let step = i128::from(step.unwrap_or(1));
    if step == 0 {
        return Err(ExprError::new("a slice's step cannot be zero"));
    }
    // How many items come before `index`, from the end at which the walk begins.
    let length = length as i128;
    let distance = |index: i64| {
        let index = i128::from(index) + if index < 0 { length } else { 0 };
        if step > 0 { index } else { length - 1 - index }.clamp(0, length)
    };
    let (from, to) = (start.map_or(0, distance), stop.map_or(length, distance));
    let gap = step.abs().min(length + 1);
    let count = ((to - from).max(0) + gap - 1) / gap;
    Ok((0..count).map_while(move |taken| {
        let skipped = if taken == 0 { from } else { gap - 1 } as usize;
        if step > 0 { items.nth(skipped) } else { items.nth_back(skipped) }
    }))
}
