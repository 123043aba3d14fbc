//! Steps that are written inside another, or inside the workflow. Each becomes a node of its own,
//! after those of the graph.

use super::{Checker, looping};
use crate::config::expressions::VisibleSteps;
use crate::config::graph::Vertex;
use crate::flow::{Role, Sensitivity};
use crate::plan::{Loop, Node, NodeIndex, Step};
use crate::syntax::fields::every;
use crate::syntax::tree::{Shape, Tree};

/// In a site's names, stands for `run.error` and `run.failed_step`.
pub const RUN_ERROR: &str = "run.error";

const ON_FAILURE_ID: &str = "run:on_failure";

impl Checker<'_> {
    /// `policy` is the workflow's `settings.compensation`.
    pub fn inline_steps(
        &self,
        policy: Option<&Tree>,
        on_failure: Option<&Tree>,
    ) -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        for (owner, vertex) in self.graph.nodes.iter().enumerate() {
            let step = self.inverse_of(vertex, policy);
            nodes.extend(step.map(|step| self.compensation(owner, &step)));
            nodes.extend(setting(vertex.tree, "notify").map(|step| self.notification(owner, step)));
        }
        nodes.extend(on_failure.map(|step| {
            if self.graph.index_by_id.contains_key(ON_FAILURE_ID) {
                let message = format!("this step goes by the id `{ON_FAILURE_ID}`, which is taken");
                self.report.error(&step.key_location(), message, "rename the other step");
            }
            self.inline(step, ON_FAILURE_ID, Role::OnFailure, &[])
        }));
        every(nodes)
    }

    /// On a loop it undoes each completed pass, and sees what that pass saw and gave.
    fn compensation(&self, owner: NodeIndex, step: &Tree) -> Option<Node> {
        let (vertex, location) = (&self.graph.nodes[owner], step.key_location());
        if self.refinement_around(owner).is_some() {
            let message =
                "a step that can be sent back cannot be undone: its rounds replace each other";
            self.report.error(&location, message, "move the step after the approval");
        }
        if vertex.tree.get("irreversibleEffect").is_some_and(|flag| flag.is(true)) {
            let message = "a step with `irreversibleEffect` cannot be undone";
            self.report.error(&location, message, "keep one of the two");
        }
        let names: &[_] = match looping::names(vertex.tree) {
            [] => &[],
            ["item", ..] => &["item", "index", "result"],
            _ => &["index", "result"],
        };
        let id = format!("{}:compensate", vertex.id);
        let mut node = self.inline(step, &id, Role::Compensation { owner }, names)?;
        if !names.is_empty() && node.looping.replace(Box::new(Loop::Undo { owner })).is_some() {
            let message = "this step already runs once for each completed pass of its loop";
            return self.report.refuse(
                &location,
                message,
                "remove its own loop, and read `result`",
            );
        }
        Some(node)
    }

    /// Its reply can repeat the link, so none of that is shown.
    fn notification(&self, owner: NodeIndex, step: &Tree) -> Option<Node> {
        let vertex = &self.graph.nodes[owner];
        if !looping::names(vertex.tree).is_empty() {
            let hint = "loop over a child workflow that holds this step";
            return self.report.refuse(&step.key_location(), "a loop cannot have `notify`", hint);
        }
        let id = format!("{}:notify", vertex.id);
        let node = self.inline(step, &id, Role::Notification { owner }, &["link"])?;
        Some(Node { sensitive: Sensitivity::All, ..node })
    }

    fn inline(&self, step: &Tree, id: &str, role: Role, names: &[&'static str]) -> Option<Node> {
        let mut members = step.members(self.report)?.to_vec();
        let nested = ["compensate", "notify"].map(|key| setting(step, key));
        for inner in nested.into_iter().chain([step.get("compensation")]).flatten() {
            let message = format!("an inline step cannot have {}", inner.subject());
            self.report.error(&inner.key_location(), message, "remove it");
        }
        let origin = step.with_map(["x", "y"].map(|axis| (axis, Some(step.with_scalar(0)))));
        let implied = [
            ("id", step.with_scalar(id)),
            ("name", step.with_scalar(id)),
            ("position", origin),
            ("config", step.with_map([])),
            ("inputs", step.with_map([])),
        ];
        let implied = implied.into_iter().filter(|(key, _)| step.get(key).is_none());
        members.extend(implied.map(|(key, value)| (key.to_owned(), value)));
        let tree = step.with(Shape::Map(members));

        let (visible, sees): (_, &[_]) = match role {
            Role::Compensation { owner } => (VisibleSteps::Through(owner), &[RUN_ERROR]),
            Role::Notification { owner } => (VisibleSteps::Before(owner), &[]),
            Role::OnFailure | Role::Step => (VisibleSteps::Everything, &[RUN_ERROR]),
        };
        if let VisibleSteps::Through(owner) | VisibleSteps::Before(owner) = visible {
            self.reserve_child_ids(&self.graph.nodes[owner]);
        }
        let exprs = self.exprs(visible, false).seeing(sees);
        let mut node = self.node_at(&Vertex::detached(&tree, id), exprs, names)?;
        node.ties.role = role;
        Some(node)
    }

    /// Adds the inline steps to the graph's, and tells each owner of its own.
    pub fn attach(&self, mut nodes: Vec<Node>, inline: Vec<Node>) -> Vec<Node> {
        for node in inline {
            let index = Some(nodes.len());
            match node.ties.role {
                Role::Compensation { owner } => nodes[owner].ties.compensation = index,
                Role::Notification { owner } => {
                    if !matches!(nodes[owner].step, Step::Approval(_) | Step::Interrupt(_)) {
                        let message = "only a step that waits for an answer can have `notify`";
                        let location = self.graph.nodes[owner].tree.key_location();
                        self.report.error(&location, message, "remove it");
                    }
                    nodes[owner].ties.notification = index;
                }
                Role::OnFailure | Role::Step => {}
            }
            nodes.push(node);
        }
        nodes
    }
}

pub fn setting<'a>(node: &'a Tree, key: &str) -> Option<&'a Tree> {
    node.get("settings")?.get(key)
}
