//! The limit on a run's descendants, which are counted in the row of their root.

use std::collections::BTreeMap;

use crate::{Expected, RunWrite, Write};

/// The run that starts a new one. The new run's root is its parent's, if that is still stored, and
/// otherwise the parent itself. Counting a descendant does not change the root's version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parent {
    /// The parent's key. If the same change creates the parent as a child too, it must list the
    /// parent before its children.
    pub key: i64,
    pub max_descendants: u32,
}

/// The descendants that one change adds below one run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NewDescendants {
    pub count: i64,
    /// The lowest of their limits.
    pub limit: u32,
}

impl NewDescendants {
    pub const NONE: Self = Self { count: 0, limit: u32::MAX };

    pub fn add(&mut self, other: Self) {
        *self = Self { count: self.count + other.count, limit: self.limit.min(other.limit) };
    }
}

impl RunWrite {
    pub(crate) fn new_parent(&self) -> Option<Parent> {
        self.parent.filter(|_| matches!(self.expected, Expected::New { .. }))
    }
}

impl Write {
    /// The child runs that the write creates, by the key of their nearest ancestor that is not one
    /// of them.
    pub(crate) fn new_descendants(&self) -> BTreeMap<i64, NewDescendants> {
        let (mut ancestors, mut added) = (BTreeMap::new(), BTreeMap::new());
        for run in self.runs() {
            let Some(Parent { key, max_descendants: limit }) = run.new_parent() else { continue };
            let ancestor = ancestors.get(&key).copied().unwrap_or(key);
            ancestors.insert(run.id.key, ancestor);
            let below = added.entry(ancestor).or_insert(NewDescendants::NONE);
            below.add(NewDescendants { count: 1, limit });
        }
        added
    }
}
