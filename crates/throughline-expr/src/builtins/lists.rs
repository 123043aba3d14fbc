//! Filters on arrays and objects.

use std::collections::BTreeSet;

use throughline_json::{Scientific, Value};

use super::Call;
use crate::compare::{Comparison, incomparable};

use crate::value::{self, expected};
use crate::{Budget, ExprError, Result, access, moment};

fn copies<'a>(items: impl IntoIterator<Item = &'a Value>, budget: &mut Budget) -> Result<Value> {
    items.into_iter().map(|item| budget.copy(item)).collect()
}

pub(super) fn length(call: &Call, _: &mut Budget) -> Result<Value> {
    match call.subject {
        Value::String(text) => Ok(text.chars().count().into()),
        Value::Array(items) => Ok(items.len().into()),
        Value::Object(members) => Ok(members.len().into()),
        other => Err(expected("a string, an array or an object", other)),
    }
}

fn item_at(sequence: &Value, index: i64, budget: &mut Budget) -> Result<Option<Value>> {
    if !(sequence.is_array() || sequence.is_string()) {
        return Err(expected("an array or a string", sequence));
    }
    access::lookup(sequence, &index.into(), budget)?.map(|item| budget.own(item)).transpose()
}

pub(super) fn first(call: &Call, budget: &mut Budget) -> Result<Option<Value>> {
    item_at(call.subject, 0, budget)
}

pub(super) fn last(call: &Call, budget: &mut Budget) -> Result<Option<Value>> {
    item_at(call.subject, -1, budget)
}

pub(super) fn reverse(call: &Call, budget: &mut Budget) -> Result<Value> {
    access::slice(call.subject, [None, None, Some(-1)], budget)
}

/// The key by which `sort`, `min`, `max` and `unique` compare an item.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Null,
    Flag(bool),
    Number(Scientific),
    Text(&'a str),
    Instant(jiff::Timestamp),
}

impl<'a> Key<'a> {
    /// Pays for the `comparisons` that the key will take part in.
    fn of(value: &'a Value, comparisons: usize, budget: &mut Budget) -> Result<Self> {
        budget.spend_on_reading(value)?;
        let (key, length) = match value {
            Value::Null => (Self::Null, 0),
            Value::Bool(flag) => (Self::Flag(*flag), 0),
            Value::Number(number) => (Self::Number(Scientific::of(number)), number.as_str().len()),
            Value::String(text) => (Self::Text(text), text.len()),
            other => {
                let wanted = "numbers or strings, or an `attribute` that holds one";
                return Err(expected(wanted, other));
            }
        };
        // Comparing text is many times faster than building it.
        budget.spend_operations(comparisons.saturating_mul(1 + length / 256))?;
        Ok(key)
    }
}

/// How many comparisons one key takes to find its place among `keys`.
fn search_depth(keys: &[Value]) -> usize {
    keys.len().max(1).ilog2() as usize
}

/// Each item with its key. The keys are all numbers or all strings, which go by their instants if
/// all are times with offsets.
fn ranked<'a>(
    call: &'a Call,
    keys: &'a [Value],
    comparisons: usize,
    budget: &mut Budget,
) -> Result<Vec<(Key<'a>, &'a Value)>> {
    let mut ranked = Vec::new();
    let Some(model) = keys.first() else { return Ok(ranked) };
    for (key, item) in keys.iter().zip(value::list(call.subject)?) {
        ranked.push((Key::of(key, comparisons, budget)?, item));
        if !(model.is_number() && key.is_number() || model.is_string() && key.is_string()) {
            return Err(incomparable(model, key));
        }
    }
    let instants: Option<Vec<_>> = keys.iter().map(|key| moment::instant(key.as_str()?)).collect();
    for ((key, _), instant) in ranked.iter_mut().zip(instants.into_iter().flatten()) {
        *key = Key::Instant(instant);
    }
    Ok(ranked)
}

pub(super) fn sort(call: &Call, budget: &mut Budget) -> Result<Value> {
    let descending = match call.argument(0) {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        other => return Err(expected("true or false for `reverse`", other)),
    };
    let keys = call.keys(1)?;
    let mut ranked = ranked(call, keys, search_depth(keys), budget)?;
    ranked.sort_by(|(a, _), (b, _)| if descending { b.cmp(a) } else { a.cmp(b) });
    copies(ranked.into_iter().map(|(_, item)| item), budget)
}

pub(super) fn min(call: &Call, budget: &mut Budget) -> Result<Option<Value>> {
    let least =
        ranked(call, call.keys(0)?, 1, budget)?.into_iter().min_by(|(a, _), (b, _)| a.cmp(b));
    least.map(|(_, item)| budget.copy(item)).transpose()
}

/// Like `min`, gives the first of equals.
pub(super) fn max(call: &Call, budget: &mut Budget) -> Result<Option<Value>> {
    let most =
        ranked(call, call.keys(0)?, 1, budget)?.into_iter().min_by(|(a, _), (b, _)| b.cmp(a));
    most.map(|(_, item)| budget.copy(item)).transpose()
}

pub(super) fn unique(call: &Call, budget: &mut Budget) -> Result<Value> {
    let keys = call.keys(0)?;
    let (mut seen, mut kept) = (BTreeSet::new(), Vec::new());
    for (key, item) in keys.iter().zip(value::list(call.subject)?) {
        if seen.insert(Key::of(key, search_depth(keys), budget)?) {
            kept.push(item);
        }
    }
    copies(kept, budget)
}

pub(super) fn join(call: &Call, budget: &mut Budget) -> Result<Value> {
    let separator = call.optional(0, value::string)?.unwrap_or_default();
    let mut out = String::new();
    for (index, item) in call.keys(1)?.iter().enumerate() {
        if index > 0 {
            budget.spend_bytes(separator.len())?;
            out.push_str(separator);
        }
        out.push_str(&value::text(item, budget)?);
    }
    Ok(out.into())
}

pub(super) fn batch(call: &Call, budget: &mut Budget) -> Result<Value> {
    let size = usize::try_from(value::integer(call.argument(0))?).ok().filter(|size| *size > 0);
    let size = size.ok_or_else(|| ExprError::new("the size must be at least 1"))?;
    let batches = value::list(call.subject)?.chunks(size);
    budget.spend_values(batches.len())?;
    batches.map(|batch| copies(batch, budget)).collect()
}

/// Removes one level of nesting.
pub(super) fn flatten(call: &Call, budget: &mut Budget) -> Result<Value> {
    let items = value::list(call.subject)?;
    budget.spend_operations(items.len())?;
    copies(items.iter().flat_map(value::one_or_many), budget)
}

/// Copies a list, or lists an object's keys. It exists because Jinja needs it after `map` and
/// `select`.
pub(super) fn list(call: &Call, budget: &mut Budget) -> Result<Value> {
    match call.subject {
        Value::Object(_) => keys(call, budget),
        other => copies(value::list(other)?, budget),
    }
}

pub(super) fn contains(call: &Call, budget: &mut Budget) -> Result<Value> {
    Comparison::In.holds(call.argument(0), call.subject, budget).map(Value::from)
}

pub(super) fn keys(call: &Call, budget: &mut Budget) -> Result<Value> {
    let members = value::object(call.subject)?;
    budget.spend_values(members.len())?;
    members.keys().map(|key| budget.spend_bytes(key.len()).map(|()| key.as_str())).collect()
}

pub(super) fn values(call: &Call, budget: &mut Budget) -> Result<Value> {
    copies(value::object(call.subject)?.values(), budget)
}

pub(super) fn items(call: &Call, budget: &mut Budget) -> Result<Value> {
    let members = value::object(call.subject)?;
    budget.spend_values(members.len())?;
    budget.spend_on_members(members)?;
    Ok(members.iter().map(|(key, member)| vec![key.as_str().into(), member.clone()]).collect())
}

pub(super) fn combine(call: &Call, budget: &mut Budget) -> Result<Value> {
    let (base, other) = (value::object(call.subject)?, value::object(call.argument(0))?);
    budget.spend_on_members(base)?;
    budget.spend_on_members(other)?;
    Ok(base.iter().chain(other).map(|(key, member)| (key.clone(), member.clone())).collect())
}
