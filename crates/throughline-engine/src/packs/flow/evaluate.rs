//! Computes the outputs of the flow-control nodes.

use std::collections::BTreeMap;

use throughline_expr::{Budget, Expr, ExprError, SingleName, expected, json_text};
use throughline_json::{self as json, Object, Value, excerpt};
use throughline_protocol::Failure;

use super::{MergeMode, Predicate, Transform, descend};
use crate::steps::api::{Compute, StepContext, expression_failure};

type Result<T, E = ExprError> = std::result::Result<T, E>;

impl Compute for Transform {
    fn outputs(&self, context: &mut StepContext) -> Result<Object, Failure> {
        let port = match self {
            Self::Merge { .. } => "inputs",
            Self::Iterator => "array",
            Self::Numeric { .. } | Self::Text { .. } => "items",
            _ => "value",
        };
        // The lists to merge can also come one to a port.
        let lists =
            if matches!(self, Self::Merge { .. }) { context.ports()? } else { Object::new() };
        let value = match lists.is_empty() || lists.contains_key(port) {
            true => context.run.main_input(port, context.budget)?,
            false => lists.into_values().collect(),
        };
        apply(self, value, context.budget).map_err(expression_failure(&format!("inputs.{port}")))
    }

    fn reads_sources(&self) -> bool {
        true
    }
}

fn apply(step: &Transform, value: Value, budget: &mut Budget) -> Result<Object> {
    Ok(match step {
        Transform::If(predicate) => {
            let matched = holds(predicate, &value, budget)?;
            let branch = if matched { "then" } else { "else" };
            Object::from_iter([
                ("branch", branch.into()),
                ("matched", matched.into()),
                ("value", value),
            ])
        }
        Transform::Filter(predicate) => {
            let passed = holds(predicate, &value, budget)?;
            Object::from_iter([
                ("passed", passed.into()),
                ("value", passed.then_some(value).into()),
            ])
        }
        Transform::Switch { cases, default } => {
            let as_json = json_text(&value, budget)?;
            let case = value.as_str().and_then(|text| cases.get(text)).or(cases.get(&as_json));
            let label = case.or(default.as_ref()).map(String::as_str);
            Object::from_iter([
                ("label", label.into()),
                ("matched", label.is_some().into()),
                ("value", value),
            ])
        }
        Transform::Router { routes, takes_all, default } => {
            let mut branches = Vec::new();
            for route in routes {
                let matches = |test| holds(test, &value, budget);
                if (*takes_all || branches.is_empty())
                    && route.predicate.as_ref().map_or(Ok(true), matches)?
                {
                    branches.push(route.label.as_str());
                }
            }
            if branches.is_empty() {
                branches.extend(default.as_deref());
            }
            Object::from_iter([("branches", branches.into()), ("value", value)])
        }
        Transform::Merge { mode, key_path } => {
            let lists = list(value)?.into_iter().map(list).collect::<Result<_>>()?;
            Object::from_iter([("merged", merge(lists, *mode, key_path, budget)?.into())])
        }
        Transform::Iterator => {
            let items = list(value)?;
            let total = items.len();
            let numbered = items.into_iter().enumerate().map(|(index, item)| {
                let position =
                    Object::from_iter([("index", index.into()), ("total", total.into())]);
                budget.spend_on_members(&position)?;
                let mut numbered = Object::from_iter([("item", item)]);
                numbered.extend(position);
                Ok(Value::Object(numbered))
            });
            Object::from_iter([
                ("items", numbered.collect::<Result<_>>()?),
                ("total", total.into()),
            ])
        }
        Transform::Numeric { path, formula, only_counts } => {
            aggregate(numbers(&list(value)?, path, *only_counts, budget)?, formula, budget)?
        }
        Transform::Text { pieces, separator } => {
            let items = list(value)?;
            budget.spend_bytes(separator.len().saturating_mul(items.len()))?;
            let texts = items.iter().map(|item| fill(pieces, item, budget));
            let text = texts.collect::<Result<Vec<_>>>()?.join(separator);
            Object::from_iter([("text", text.into()), ("count", items.len().into())])
        }
    })
}

fn list(value: Value) -> Result<Vec<Value>> {
    match value {
        Value::Array(items) => Ok(items.into()),
        other => Err(expected("a list", &other)),
    }
}

/// An empty path is the value itself.
fn at<'a>(value: &'a Value, path: &str, budget: &mut Budget) -> Result<Option<&'a Value>> {
    budget.spend_operations(1)?;
    budget.spend_bytes(path.len())?;
    Ok(if path.is_empty() { Some(value) } else { descend(value, path.split('.')) })
}

fn holds(predicate: &Predicate, value: &Value, budget: &mut Budget) -> Result<bool> {
    predicate.holds(at(value, &predicate.path, budget)?, budget)
}

fn merge(
    lists: Vec<Vec<Value>>,
    mode: MergeMode,
    key_path: &str,
    budget: &mut Budget,
) -> Result<Vec<Value>> {
    let mut lists = lists.into_iter();
    match mode {
        MergeMode::Append => return Ok(lists.flatten().collect()),
        MergeMode::ChooseBranch => {
            return Ok(lists.find(|items| !items.is_empty()).unwrap_or_default());
        }
        MergeMode::ByKey | MergeMode::ByPosition => {}
    }
    let (mut rows, mut row_by_key) = (Vec::<Object>::new(), BTreeMap::new());
    for (position, item) in lists.flat_map(|items| items.into_iter().enumerate()) {
        let mut row = position;
        if mode == MergeMode::ByKey {
            let keyless = || ExprError::new(format!("an item has no `{}`", excerpt(key_path)));
            let key = json_text(at(&item, key_path, budget)?.ok_or_else(keyless)?, budget)?;
            row = *row_by_key.entry(key).or_insert(rows.len());
        }
        let Value::Object(members) = item else {
            let found = json::kind(&item);
            return Err(ExprError::new(format!("only objects can be combined, not {found}")));
        };
        match rows.get_mut(row) {
            Some(row) => row.extend(members),
            None => rows.push(members),
        }
    }
    Ok(rows.into_iter().map(Value::Object).collect())
}

/// Items that have nothing at the path are left out. Any other value is an error unless the numbers
/// are only counted, since to pass over an amount such as `"12.50"` would give a wrong total.
fn numbers(
    items: &[Value],
    path: &str,
    only_counts: bool,
    budget: &mut Budget,
) -> Result<Vec<Value>> {
    let mut numbers = Vec::new();
    for (index, item) in items.iter().enumerate() {
        match at(item, path, budget)? {
            Some(number @ Value::Number(_)) => numbers.push(number.clone()),
            Some(other) if !other.is_null() && !only_counts => {
                return Err(expected(&format!("a number in item {index}"), other));
            }
            _ => {}
        }
    }
    Ok(numbers)
}

fn aggregate(numbers: Vec<Value>, formula: &Expr, budget: &mut Budget) -> Result<Object> {
    let (count, numbers) = (numbers.len(), numbers.into());
    let result = (count > 0).then(|| formula.evaluate(&SingleName("numbers", &numbers), budget));
    Ok(Object::from_iter([("result", result.transpose()?.into()), ("count", count.into())]))
}

fn fill(pieces: &[(String, Option<String>)], item: &Value, budget: &mut Budget) -> Result<String> {
    let mut filled = String::new();
    for (text, path) in pieces {
        budget.spend_bytes(text.len())?;
        filled.push_str(text);
        let found = path.as_ref().map(|path| at(item, path, budget)).transpose()?.flatten();
        match found {
            None | Some(Value::Null) => {}
            Some(Value::String(text)) => {
                budget.spend_bytes(text.len())?;
                filled.push_str(text);
            }
            Some(other) => filled.push_str(&json_text(other, budget)?),
        }
    }
    Ok(filled)
}
