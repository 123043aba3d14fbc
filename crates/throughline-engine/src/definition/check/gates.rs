//! The steps that follow a gate which can complete without being accepted: one that offers `refine`
//! and sends nothing back, or a published one that reports a rejection as an output.
//!
//! Such a step must ask what was decided. A new file in which one does not is refused. A stored
//! revision still loads, and the step then runs only after an acceptance.

use throughline_expr::Expr;
use throughline_json::excerpt;

use crate::config::{Checker, Reads};
use crate::packs::flow::Transform;
use crate::packs::waits::Dialect;
use crate::plan::{Condition, Edge, Loop, Node, NodeIndex, Port, Refinement, TriggerRule};
use crate::steps::Step;
use crate::steps::approval::Action;
use crate::syntax::Form;

/// The outputs that tell an acceptance from any other decision. A loop's are in `results`.
const DECISION: [&str; 4] = ["action", "decision", "approved", "results"];

pub fn guard_steps_after_gates(checker: &Checker, refinements: &[Refinement], nodes: &mut [Node]) {
    for gate in 0..checker.graph.nodes.len() {
        let Some(refusal) = completing_refusal(refinements, gate, &nodes[gate]) else { continue };
        let (mut unguarded, mut is_checked) = (Vec::new(), false);
        for &target in &nodes[gate].targets {
            let edges = nodes[target].incoming.iter().enumerate();
            for (edge_index, edge) in edges.filter(|(_, edge)| edge.source == gate) {
                if checks_decision(nodes, edge, target) {
                    is_checked = true;
                } else if nodes[target].rule != TriggerRule::AnyFailed {
                    unguarded.push((target, edge_index));
                }
            }
        }
        nodes[gate].must_be_accepted = !is_checked && !unguarded.is_empty();
        for (target, edge_index) in unguarded {
            nodes[target].incoming[edge_index].needs_acceptance = true;
            if !checker.report.is_stored_revision() && !nodes[target].disabled {
                refuse_unguarded(checker, &nodes[gate], refusal, target, edge_index);
            }
        }
    }
}

/// Warns of a gate that offers `edit-accept` while no later step reads the edited value. Only the
/// short form is checked, since it has no ports.
pub fn warn_of_ignored_edits(checker: &Checker, nodes: &[Node], reads: &Reads) {
    for (index, (node, vertex)) in nodes.iter().zip(&checker.graph.nodes).enumerate() {
        let takes_edits = matches!(&node.step, Step::Approval(gate) if gate.actions.contains(&Action::EditAccept));
        let mut outputs = reads.steps.get(&index).into_iter().flatten().map(|path| path.first());
        let is_read = node.targets.is_empty()
            || outputs.any(|output| output.is_none_or(|name| name == "value" || name == "results"));
        if checker.form == Form::Short && takes_edits && !is_read {
            let id = excerpt(&node.id);
            let message = format!("the steps after `{id}` would ignore an approver's edit");
            let hint =
                format!("read `steps.{id}.value`, or take `edit-accept` out of its `actions`");
            checker.report.warn(&vertex.tree.key_location(), message, hint);
        }
    }
}

/// How the node can complete without being accepted, in words that follow its id.
fn completing_refusal(
    refinements: &[Refinement],
    index: NodeIndex,
    node: &Node,
) -> Option<&'static str> {
    let Step::Approval(gate) = &node.step else { return None };
    let reports = node.dialect.is_some_and(Dialect::reports_refusal);
    let sends_back = refinements.iter().any(|refinement| refinement.gate == index);
    if repeats_until_decided(node) {
        None
    } else if reports && gate.actions.contains(&Action::Reject) {
        Some("is rejected")
    } else if gate.actions.contains(&Action::Refine) && !sends_back {
        Some("is answered with `refine`")
    } else {
        (reports && node.timeout.is_some()).then_some("times out")
    }
}

fn refuse_unguarded(
    checker: &Checker,
    gate: &Node,
    refusal: &str,
    target: NodeIndex,
    edge_index: usize,
) {
    let (target, id) = (&checker.graph.nodes[target], excerpt(&gate.id));
    let follower = excerpt(target.id);
    let hint = match (checker.form, gate.dialect) {
        _ if gate.looping.is_some() => format!(
            "give `{follower}` a `when` that reads the `results` of `{id}`, \
             or loop over a child workflow that holds both steps"
        ),
        (Form::Short, _) => format!(
            "give `{id}` a `refine: {{to: STEP}}`, take `refine` out of its `actions`, \
             or give `{follower}` a `when: steps.{id}.action != 'refine'`"
        ),
        (Form::OpenWop, dialect) => {
            let condition = match dialect {
                Some(Dialect::ChatGate) => r#"{"type": "truthy", "left": "approved"}"#,
                Some(_) => r#"{"type": "equals", "left": "decision", "right": "approve"}"#,
                None => r#"{"type": "notEquals", "left": "action", "right": "refine"}"#,
            };
            format!("give this edge the condition {condition}")
        }
    };
    let message = format!("`{follower}` would run even if `{id}` {refusal}");
    checker.report.error(&target.incoming[edge_index].fields.tree.location, message, hint);
}

fn is_decision(path: &str) -> bool {
    path.split('.').next().is_some_and(|output| DECISION.contains(&output))
}

fn reads_decision(expression: &Expr, gate: &Node) -> bool {
    expression.reads().iter().any(|read| {
        read.root == "steps"
            && read.member.as_ref() == Some(&gate.id)
            && read.output.as_deref().is_none_or(is_decision)
    })
}

/// Whether the gate is a `repeat` whose `while` reads the decision, which counts as checking it.
fn repeats_until_decided(gate: &Node) -> bool {
    let Some(Loop::Repeat { condition: Some(condition), .. }) = gate.looping.as_deref() else {
        return false;
    };
    let mut previous = condition.reads().into_iter().filter(|read| read.root == "previous");
    previous.any(|read| read.path.first().is_some_and(|output| is_decision(output)))
}

/// Whether the target asks what the edge's source decided, or says that it runs in any case.
fn checks_decision(nodes: &[Node], edge: &Edge, target: NodeIndex) -> bool {
    let (gate, node) = (&nodes[edge.source], &nodes[target]);
    let is_conditional = edge.condition.as_ref().is_some_and(|condition| match condition {
        Condition::Expression(expression) => reads_decision(expression, gate),
        Condition::Output(predicate) => is_decision(&predicate.path),
    });
    is_conditional
        || node.when.as_ref().is_some_and(|when| reads_decision(when, gate))
        || node.rule == TriggerRule::AllComplete
        || branches_on_decision(nodes, edge, target)
}

/// Whether the target is a branching node that tests the decision. Such a node only outputs a
/// label, so each edge that leaves it must have a condition.
fn branches_on_decision(nodes: &[Node], edge: &Edge, target: NodeIndex) -> bool {
    let node = &nodes[target];
    let Some(transform) = node.step.computation::<Transform>() else { return false };
    let tests_it = match transform {
        Transform::If(predicate) | Transform::Filter(predicate) => is_decision(&predicate.path),
        Transform::Router { routes, .. } => {
            routes.iter().flat_map(|route| &route.predicate).any(|test| is_decision(&test.path))
        }
        Transform::Switch { .. } => false,
        _ => return false,
    };
    let is_wired = node.ports.iter().any(|(_, port)| match port {
        Port::Connection { node, output, .. } => *node == edge.source && is_decision(output),
        Port::Expression(expression) => reads_decision(expression, &nodes[edge.source]),
        _ => false,
    });
    let is_carried = edge.carries.as_ref().is_some_and(|(output, _)| is_decision(output));
    let onward = node.targets.iter().flat_map(|next| &nodes[*next].incoming);
    (tests_it || is_wired || is_carried)
        && onward.filter(|edge| edge.source == target).all(|edge| edge.condition.is_some())
}
