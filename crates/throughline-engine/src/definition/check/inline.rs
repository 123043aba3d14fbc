//! Steps that are written inside another, or inside the workflow. Each becomes a node of its own,
//! after those of the graph.

use super::compensation::inverse_of;
use super::node::{node, reserve_child_ids};
use crate::config::{Checker, RUN_ERROR, Vertex, VisibleSteps, complete_node};
use crate::plan::{Loop, Node, NodeIndex, Role, Sensitivity};
use crate::syntax::{Tree, every};

const ON_FAILURE_ID: &str = "run:on_failure";

/// Builds the nodes of all the inline steps. `policy` is the workflow's `settings.compensation`.
pub fn inline_steps(
    checker: &Checker,
    policy: Option<&Tree>,
    on_failure: Option<&Tree>,
) -> Option<Vec<Node>> {
    let mut nodes = Vec::new();
    for (owner, vertex) in checker.graph.nodes.iter().enumerate() {
        let step = inverse_of(checker, vertex, policy);
        nodes.extend(step.map(|step| compensation(checker, owner, &step)));
        nodes.extend(vertex.setting("notify").map(|step| notification(checker, owner, step)));
    }
    nodes.extend(on_failure.map(|step| {
        if checker.graph.index_by_id.contains_key(ON_FAILURE_ID) {
            let message = format!("this step goes by the id `{ON_FAILURE_ID}`, which is taken");
            checker.report.error(&step.key_location(), message, "rename the other step");
        }
        inline(checker, step, ON_FAILURE_ID, Role::OnFailure, &[])
    }));
    every(nodes)
}

/// Builds a node's `compensate` step. On a loop it undoes each completed pass, and sees that pass's
/// item and result.
fn compensation(checker: &Checker, owner: NodeIndex, step: &Tree) -> Option<Node> {
    let (vertex, location) = (&checker.graph.nodes[owner], step.key_location());
    if checker.nodes[owner].refinement.is_some() {
        let message =
            "a step that can be sent back cannot be undone: its rounds replace each other";
        checker.report.error(&location, message, "move the step after the approval");
    }
    if vertex.tree.has("irreversibleEffect", true) {
        let message = "a step with `irreversibleEffect` cannot be undone";
        checker.report.error(&location, message, "keep one of the two");
    }
    let names: &[_] = match vertex.loop_names() {
        [] => &[],
        ["item", ..] => &["item", "index", "result"],
        _ => &["index", "result"],
    };
    let id = format!("{}:compensate", vertex.id);
    let mut node = inline(checker, step, &id, Role::Compensation { owner }, names)?;
    if !names.is_empty() && node.looping.replace(Box::new(Loop::Undo { owner })).is_some() {
        let message = "this step already runs once for each completed pass of its loop";
        return checker.report.refuse(&location, message, "remove its own loop, and read `result`");
    }
    Some(node)
}

/// Builds a node's `notify` step. Its reply can repeat the approval's link, so all its outputs are
/// sensitive.
fn notification(checker: &Checker, owner: NodeIndex, step: &Tree) -> Option<Node> {
    let vertex = &checker.graph.nodes[owner];
    if vertex.is_loop() {
        let hint = "loop over a child workflow that holds this step";
        return checker.report.refuse(&step.key_location(), "a loop cannot have `notify`", hint);
    }
    let id = format!("{}:notify", vertex.id);
    let node = inline(checker, step, &id, Role::Notification { owner }, &["link"])?;
    Some(Node { sensitive: Sensitivity::All, ..node })
}

fn inline(
    checker: &Checker,
    step: &Tree,
    id: &str,
    role: Role,
    names: &[&'static str],
) -> Option<Node> {
    step.members(checker.report)?;
    let nested = ["compensate", "notify"].map(|key| step.get("settings")?.get(key));
    for inner in nested.into_iter().chain([step.get("compensation")]).flatten() {
        let message = format!("an inline step cannot have {}", inner.subject());
        checker.report.error(&inner.key_location(), message, "remove it");
    }
    let tree = complete_node(step, &["id", "name"].map(|key| (key, step.with_scalar(id))));

    let (visible, sees): (_, &[_]) = match role {
        Role::Compensation { owner } => (VisibleSteps::Through(owner), &[RUN_ERROR]),
        Role::Notification { owner } => (VisibleSteps::Before(owner), &[]),
        Role::OnFailure | Role::Step => (VisibleSteps::Everything, &[RUN_ERROR]),
    };
    if let VisibleSteps::Through(owner) | VisibleSteps::Before(owner) = visible {
        reserve_child_ids(checker, &checker.graph.nodes[owner]);
    }
    let exprs = checker.exprs(visible, false).seeing(sees);
    Some(Node { role, ..node(&Vertex::detached(&tree, id), exprs, names)? })
}

/// Adds the inline steps to the graph's, and tells each owner of its own.
pub fn attach(checker: &Checker, mut nodes: Vec<Node>, inline: Vec<Node>) -> Vec<Node> {
    for node in inline {
        let index = Some(nodes.len());
        match node.role {
            Role::Compensation { owner } => nodes[owner].compensation = index,
            Role::Notification { owner } => {
                if !nodes[owner].step.waits_for_an_answer() {
                    let message = "only a step that waits for an answer can have `notify`";
                    let location = checker.graph.nodes[owner].tree.key_location();
                    checker.report.error(&location, message, "remove it");
                }
                nodes[owner].notification = index;
            }
            Role::OnFailure | Role::Step => {}
        }
        nodes.push(node);
    }
    nodes
}
