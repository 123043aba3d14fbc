//! One node's `config`, as its step type reads it.

use std::time::Duration;

use super::{ExprContext, Schema, Vertex};
use crate::media::MediaType;
use crate::param::{FromJson, Param, Text};
use crate::syntax::{Fields, Report, Tree, optional};

/// Each method that takes a key returns `Some(None)` if the key is absent, and `None` if it has
/// reported the value as wrong.
pub struct NodeConfig<'a> {
    /// The config, whose keys are known to be those of the node's type.
    pub fields: Fields<'a>,
    pub exprs: ExprContext<'a>,
    pub vertex: &'a Vertex<'a>,
    pub report: &'a Report,
}

impl NodeConfig<'_> {
    pub fn param<T: FromJson>(&self, key: &str) -> Option<Option<Param<T>>> {
        optional(self.fields.get(key), |tree| self.exprs.param(tree))
    }

    pub fn text(&self, key: &str) -> Option<Option<Param<Text>>> {
        optional(self.fields.get(key), |tree| self.exprs.text(tree))
    }

    pub fn flag(&self, key: &str) -> Option<Option<bool>> {
        optional(self.fields.get(key), |tree| tree.flag(self.report))
    }

    pub fn schema(&self, key: &str) -> Option<Option<Schema>> {
        optional(self.fields.get(key), |tree| self.exprs.checker.schema(tree))
    }

    pub fn charset(&self, key: &str) -> Option<Option<String>> {
        optional(self.fields.get(key), |tree| charset(tree, self.report))
    }

    /// Whether the node or an edge to it wires this input port.
    pub fn has_port(&self, name: &str) -> bool {
        let mut edges = self.vertex.incoming.iter();
        self.vertex.tree.get("inputs").and_then(|ports| ports.get(name)).is_some()
            || edges.any(|link| link.fields.tree.has("targetInput", name))
    }
}

/// The label of a charset that is known.
pub fn charset(tree: &Tree, report: &Report) -> Option<String> {
    let named = MediaType::default().with_charset(Some(tree.text(report)?.into()));
    let hint = "write one such as utf-8, iso-8859-1, windows-1252 or shift_jis";
    named.encoding().ok().and(named.charset).or_else(|| tree.mistyped("a charset", hint, report))
}

/// A span that OpenWOP writes as a number of milliseconds.
pub fn millis(tree: &Tree, report: &Report) -> Option<Duration> {
    let millis = tree.non_negative("a number of milliseconds", report)?;
    Some(Duration::from_millis(millis.ceil() as u64))
}

/// A time limit in milliseconds, where 0 means none.
pub fn time_limit(tree: Option<&Tree>, report: &Report) -> Option<Duration> {
    millis(tree?, report).filter(|limit| !limit.is_zero())
}
