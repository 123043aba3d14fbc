//! The outputs that each step will have, and a warning where one that it will not have is read.
//! Such a read fails only once the step has had its effect, and under `default` or in an edge's
//! condition it never shows at all.

use std::collections::BTreeSet;

use throughline_json::excerpt;
use throughline_protocol::InterruptKind;

use super::steps::joint;
use super::{Checker, looping};
use crate::config::graph::Vertex;
use crate::definition::kinds::{Kind, StepType};
use crate::packs::{flow, trigger_nodes, waits};
use crate::plan::NodeIndex;
use crate::syntax::tree::{Shape, Tree};

/// Nothing for a script, or if a fault in the node leaves them in doubt.
pub fn names<'a>(node: &'a Vertex<'a>) -> Option<BTreeSet<&'a str>> {
    const APPROVAL: &[&str] = &["action", "decided_by", "feedback", "value", "votes"];
    const CLARIFICATION: &[&str] = &["answers", "value", "resolved_by"];
    match looping::names(node.tree) {
        [] => {}
        ["item", ..] => return Some(["results", "errors"].into()),
        _ => return Some(["results"].into()),
    }
    if let Some(dialect) = waits::of(node.tree) {
        return Some(dialect.outputs().iter().copied().collect());
    }
    let config = node.tree.get("config")?;
    let names: &[&str] = match StepType::with_type_id(node.tree.get("typeId")?.as_str()?)?.kind {
        Kind::Http => &["status", "headers", "body"],
        Kind::Script => return None,
        Kind::Ai if config.get("outputSchema").is_some() => {
            &["content", "data", "usage", "finishReason", "model"]
        }
        Kind::Ai => &["content", "usage", "finishReason", "model"],
        Kind::Approval => APPROVAL,
        Kind::Clarification => CLARIFICATION,
        Kind::Interrupt => match InterruptKind::parse(config.get("kind")?.as_str()?)? {
            InterruptKind::Approval => APPROVAL,
            InterruptKind::Clarification => CLARIFICATION,
            InterruptKind::ExternalEvent => &["payload", "resolved_by"],
            InterruptKind::Custom => &["value", "resolved_by"],
        },
        Kind::Sleep => &["sleptMs"],
        Kind::Publish => &["id"],
        Kind::Child => joint::CHILD_OUTPUTS,
        Kind::Write | Kind::Fail | Kind::Noop => &[],
        Kind::Transform(kind) => flow::outputs(kind),
        Kind::Identity => return ports_and_values(node, config),
        Kind::Trigger(_) => return Some(trigger_nodes::inputs(node).collect()),
    };
    Some(names.iter().copied().collect())
}

fn ports_and_values<'a>(node: &'a Vertex<'a>, config: &'a Tree) -> Option<BTreeSet<&'a str>> {
    let mut names = BTreeSet::new();
    for map in [node.tree.get("inputs"), config.get("values")].into_iter().flatten() {
        let Shape::Map(members) = &map.shape else { return None };
        names.extend(members.iter().map(|(name, _)| name.as_str()));
    }
    for link in &node.incoming {
        match link.fields.get("targetInput") {
            Some(port) => names.extend(port.as_str()),
            None => names.extend(link.fields.get("sourceOutput").map(|_| "input")),
        }
    }
    Some(names)
}

impl Checker<'_> {
    /// `tree` reads the output `name` of `step`.
    pub fn check_output(&self, tree: &Tree, step: NodeIndex, name: &str) {
        if let Some(names) = self.outputs[step].as_ref().filter(|names| !names.contains(name)) {
            let id = excerpt(self.graph.nodes[step].id);
            let message = format!("step `{id}` has no output `{}`", excerpt(name));
            self.report.warn(
                &tree.location,
                message,
                self.report.hint_among(name, names.iter().copied()),
            );
        }
    }

    /// In an expression, every step has an `outcome` and may have an `error`.
    pub fn check_step_member(&self, tree: &Tree, step: NodeIndex, name: &str) {
        match name {
            "outcome" if self.outputs[step].as_ref().is_some_and(|names| names.contains(name)) => {
                let message = "`outcome` reads how the step ended, not its value of that name";
                self.report.warn(&tree.location, message, "rename the value");
            }
            "outcome" | "error" => {}
            _ => self.check_output(tree, step, name),
        }
    }
}
