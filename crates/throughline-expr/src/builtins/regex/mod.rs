//! Filters and tests that take a regular expression as their first argument.

pub(super) mod replacement;

use regex_automata::util::captures::{Captures, GroupInfo};
use regex_automata::{Anchored, PatternID};
use throughline_json::Value;

use self::replacement::Piece;
use super::{Call, text};
use crate::budget::VALUES_PER_OBJECT;
use crate::pattern::Matcher;
use crate::{Budget, ExprError, Result, value};

fn with_matcher(
    call: &Call,
    budget: &mut Budget,
    work: impl FnOnce(&mut Matcher, &str, &mut Budget) -> Result<Value>,
) -> Result<Value> {
    let text = value::string(call.subject)?;
    Matcher::with(value::string(call.argument(0))?, budget, |matcher, budget| {
        work(matcher, text, budget)
    })
}

/// The index of the group that has this name or number.
fn group_index(groups: &GroupInfo, name: &str) -> Result<usize> {
    let index = name.parse().ok().or_else(|| groups.to_index(PatternID::ZERO, name));
    index
        .filter(|index| *index < groups.all_group_len())
        .ok_or_else(|| ExprError::new("the pattern has no such group"))
}

/// The group that an argument names. Ansible's spellings, such as `\1`, work too.
pub(super) fn chosen_group(groups: &GroupInfo, group: &Value) -> Result<usize> {
    match group {
        Value::Number(number) => group_index(groups, number.as_str()),
        other => {
            let name = value::string(other)?;
            let bracketed = name.strip_prefix("\\g<").and_then(|name| name.strip_suffix('>'));
            group_index(groups, bracketed.unwrap_or(name.trim_start_matches('\\')))
        }
    }
}

fn group_text<'t>(found: &Captures, index: usize, text: &'t str) -> Option<&'t str> {
    text.get(found.get_group(index)?.range())
}

/// A group that took no part in the match is null.
fn group(found: &Captures, index: usize, text: &str, budget: &mut Budget) -> Result<Value> {
    let piece = group_text(found, index, text);
    budget.spend_values(1)?;
    budget.spend_bytes(piece.map_or(0, str::len)).map(|()| piece.into())
}

/// An object of the named groups. If none has a name, an array of them all.
fn all_groups(found: &Captures, text: &str, budget: &mut Budget) -> Result<Value> {
    let names = || found.group_info().pattern_names(PatternID::ZERO).enumerate();
    budget.spend_values(VALUES_PER_OBJECT)?;
    if !has_names(found.group_info()) {
        return names().skip(1).map(|(index, _)| group(found, index, text, budget)).collect();
    }
    let member = |(index, name): (usize, &str)| {
        budget.spend_values(1)?;
        budget.spend_bytes(name.len())?;
        Ok((name.to_owned(), group(found, index, text, budget)?))
    };
    names().filter_map(|(index, name)| Some((index, name?))).map(member).collect()
}

fn has_names(groups: &GroupInfo) -> bool {
    groups.pattern_names(PatternID::ZERO).any(|name| name.is_some())
}

pub(super) fn is_match<const AT_START: bool>(call: &Call, budget: &mut Budget) -> Result<Value> {
    let anchored = if AT_START { Anchored::Yes } else { Anchored::No };
    with_matcher(call, budget, |matcher, text, budget| {
        Ok(matcher.first(text, anchored, budget)?.is_some().into())
    })
}

pub(super) fn search(call: &Call, budget: &mut Budget) -> Result<Value> {
    with_matcher(call, budget, |matcher, text, budget| {
        let index = call.given(1).map_or(Ok(0), |name| chosen_group(matcher.groups(), name))?;
        let found = matcher.first(text, Anchored::No, budget)?;
        found.map_or(Ok(Value::Null), |found| group(&found, index, text, budget))
    })
}

pub(super) fn groups(call: &Call, budget: &mut Budget) -> Result<Value> {
    with_matcher(call, budget, |matcher, text, budget| {
        let found = matcher.first(text, Anchored::No, budget)?;
        found.map_or(Ok(Value::Null), |found| all_groups(&found, text, budget))
    })
}

/// As in Python, a match stands for its groups if the pattern has any.
pub(super) fn findall(call: &Call, budget: &mut Budget) -> Result<Value> {
    with_matcher(call, budget, |matcher, text, budget| {
        let last = matcher.groups().all_group_len() - 1;
        let is_single = last <= 1 && !has_names(matcher.groups());
        let mut items = Vec::new();
        matcher.each(text, usize::MAX, budget, |found, _, budget| {
            let item = if is_single {
                group(found, last, text, budget)
            } else {
                all_groups(found, text, budget)
            };
            item.map(|item| items.push(item))
        })?;
        Ok(items.into())
    })
}

pub(super) fn replace(call: &Call, budget: &mut Budget) -> Result<Value> {
    let replacement = call.given(1).map_or(Ok(""), value::string)?;
    let limit = call.optional(2, text::count)?.unwrap_or(usize::MAX);
    with_matcher(call, budget, |matcher, text, budget| {
        let pieces = replacement::parse(replacement, matcher.groups(), budget)?;
        let (mut out, mut copied) = (String::new(), 0);
        matcher.each(text, limit, budget, |found, range, budget| {
            out.push_str(&text[copied..range.start]);
            copied = range.end;
            budget.spend_operations(pieces.len())?;
            pieces.iter().try_for_each(|piece| {
                let piece = match piece {
                    Piece::Text(text) => text,
                    Piece::Group(index) => group_text(found, *index, text).unwrap_or_default(),
                };
                budget.spend_bytes(piece.len()).map(|()| out.push_str(piece))
            })
        })?;
        Ok((out + &text[copied..]).into())
    })
}

pub(super) fn split(call: &Call, budget: &mut Budget) -> Result<Value> {
    let limit = call.optional(1, text::count)?.unwrap_or(usize::MAX);
    with_matcher(call, budget, |matcher, text, budget| {
        let (mut pieces, mut start) = (Vec::new(), 0);
        matcher.each(text, limit, budget, |_, range, budget| {
            budget.spend_values(1)?;
            pieces.push(&text[start..range.start]);
            start = range.end;
            Ok(())
        })?;
        Ok(pieces.into_iter().chain([&text[start..]]).collect())
    })
}
