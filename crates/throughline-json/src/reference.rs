//! Describes a value by where its parts lie in another, so that what is stored already need not be
//! stored again.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Value;

/// A reference to anything shorter would save nothing.
const MIN_REFERRED_BYTES: usize = 64;

/// A recipe that rebuilds a value from a source value. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reference {
    /// The value itself.
    Is(Value),
    /// What lies at this path of names and indexes.
    At(Vec<Value>),
    /// An array of these, in which a range stands for all of its items.
    Items(Vec<Reference>),
    /// The items of the array at a path, from one index up to another.
    Range(Vec<Value>, usize, usize),
}

/// For the memory address and size of each part, its path in the source once that is found.
type Paths = HashMap<(usize, usize), Option<Vec<Value>>>;

impl Reference {
    /// Finds the parts that `value` shares with `source`. Equal parts that are not shared are
    /// written out, so the result depends on how the two were made, though what it resolves to
    /// does not.
    pub fn to(value: &Value, source: &Value) -> Self {
        let mut paths = Paths::new();
        list_parts(value, &mut paths);
        find_parts(source, &mut Vec::new(), &mut paths);
        Self::from_paths(value, &paths)
    }

    fn from_paths(value: &Value, paths: &Paths) -> Self {
        if let Some(Some(path)) = address(value).and_then(|address| paths.get(&address)) {
            return Self::At(path.clone());
        }
        let mut parts = Vec::new();
        for part in built_items(value).iter().map(|item| Self::from_paths(item, paths)) {
            push_merged(&mut parts, part);
        }
        match parts.iter().all(|part| matches!(part, Self::Is(_))) {
            true => Self::Is(value.clone()),
            false => Self::Items(parts),
        }
    }

    /// Rebuilds the value, or gives `None` if `source` lacks a part of it.
    pub fn resolve(&self, source: &Value) -> Option<Value> {
        let mut items = Vec::new();
        match self {
            Self::Is(value) => return Some(value.clone()),
            Self::At(path) => return follow(source, path).cloned(),
            Self::Range(..) => self.add_to(&mut items, source)?,
            Self::Items(parts) => {
                parts.iter().try_for_each(|part| part.add_to(&mut items, source))?
            }
        }
        Some(Value::Array(items.into()))
    }

    fn add_to(&self, items: &mut Vec<Value>, source: &Value) -> Option<()> {
        match self {
            Self::Range(path, from, to) => {
                items.extend_from_slice(follow(source, path)?.as_array()?.get(*from..*to)?);
            }
            single => items.push(single.resolve(source)?),
        }
        Some(())
    }
}

/// Appends a part, and merges neighbouring items of one array into a range.
fn push_merged(parts: &mut Vec<Reference>, part: Reference) {
    let Reference::At(path) = &part else { return parts.push(part) };
    let item = path.split_last().and_then(|(last, array)| Some((array, last.as_u64()? as usize)));
    match (item, parts.last_mut()) {
        (Some((array, index)), Some(Reference::Range(same, _, to)))
            if same == array && *to == index =>
        {
            *to += 1;
        }
        (Some((array, index)), _) => parts.push(Reference::Range(array.to_vec(), index, index + 1)),
        (None, _) => parts.push(part),
    }
}

fn follow<'a>(source: &'a Value, path: &[Value]) -> Option<&'a Value> {
    path.iter().try_fold(source, |value, key| match key {
        Value::String(name) => value.get(name),
        index => value.get(index.as_u64()? as usize),
    })
}

fn address(value: &Value) -> Option<(usize, usize)> {
    let (address, length) = match value {
        Value::Array(items) => (items.0.address()?, items.size()),
        Value::Object(members) => (members.0.address()?, members.size()),
        Value::String(text) => (text.as_ptr().addr(), text.len()),
        _ => return None,
    };
    (length >= MIN_REFERRED_BYTES).then_some((address, length))
}

/// The items of an array that was built from other values. A parsed array gives none, since its
/// items cannot be shared with anything but the array itself.
fn built_items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) if items.0.slice().is_none() => items,
        _ => &[],
    }
}

fn list_parts(value: &Value, paths: &mut Paths) {
    if address(value).is_some_and(|address| paths.insert(address, None).is_none()) {
        built_items(value).iter().for_each(|item| list_parts(item, paths));
    }
}

/// Records the path of each listed part. It follows only indexes that exist already, since a part
/// of an unindexed value cannot have been shared.
fn find_parts(value: &Value, path: &mut Vec<Value>, paths: &mut Paths) {
    let Some(address) = address(value) else { return };
    if let Some(found @ None) = paths.get_mut(&address) {
        *found = Some(path.clone());
    }
    let mut descend = |key: Value, part| {
        path.push(key);
        find_parts(part, path, paths);
        path.pop();
    };
    match value {
        Value::Array(items) => {
            let items = items.0.parts_if_known().into_iter().flatten();
            items.zip(0_usize..).for_each(|(item, index)| descend(index.into(), item));
        }
        Value::Object(members) => {
            let members = members.0.parts_if_known().into_iter().flatten();
            members.for_each(|(name, member)| descend(name.clone().into(), member));
        }
        _ => {}
    }
}
