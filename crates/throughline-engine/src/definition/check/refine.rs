//! Checks `loopback` edges, and finds the regions of the graph that they send back.

use throughline_json::excerpt;

use crate::config::{Checker, Graph, Link, Reads};
use crate::limits::MAX_ROUNDS;
use crate::plan::{Node, NodeIndex, Refinement};
use crate::steps::Step;
use crate::steps::approval::Action;
use crate::syntax::{Layout, Report};

const LOOPBACK: Layout =
    Layout::closed("`loopback`", &["on", "maxIterations", "onExhausted", "historyInput"]);

/// Returns a refine loop for each loopback edge, even for one with an error, so that reads of
/// `history` inside it are not reported as well.
pub fn refinements(graph: &Graph, report: &Report) -> Vec<Refinement> {
    let mut is_taken = vec![false; graph.nodes.len()];
    let read = |(target, link): &(NodeIndex, Link)| {
        let refinement = refinement(graph, *target, link, report);
        if graph.is_valid()
            && let Some((message, hint)) = region_error(graph, &refinement, &mut is_taken)
        {
            report.error(&link.fields.tree.location, message, hint);
        }
        refinement
    };
    graph.loopbacks.iter().map(read).collect()
}

fn refinement(graph: &Graph, target: NodeIndex, link: &Link, report: &Report) -> Refinement {
    let (gate, edge) = (link.source, &link.fields);
    for key in ["condition", "sourceOutput", "targetInput", "triggerRule"] {
        if let Some(stray) = edge.get(key) {
            let message = format!("a loopback cannot have `{key}`");
            report.error(&stray.key_location(), message, "remove it");
        }
    }
    let settings = edge.get("loopback").and_then(|settings| LOOPBACK.read(settings, report));
    let (get, required) =
        (|key| settings.as_ref()?.get(key), |key| settings.as_ref()?.required(key));
    required("on").and_then(|action| action.one_of(&["refine"], report));
    let max_rounds = required("maxIterations").and_then(|most| most.count(1..=MAX_ROUNDS, report));
    let on_exhausted =
        get("onExhausted").and_then(|then| then.one_of(&["withdraw", "fail"], report));
    let history_port = get("historyInput").and_then(|port| port.label(report));
    let is_between = |node| graph.may_precede(target, node) && graph.may_precede(node, gate);
    let is_inside = |node: &NodeIndex| [target, gate].contains(node) || is_between(*node);
    Refinement {
        edge_id: edge.get("id").and_then(|id| id.as_str()).unwrap_or_default().to_owned(),
        gate,
        target,
        region: (0..graph.nodes.len()).filter(is_inside).collect(),
        max_rounds: max_rounds.unwrap_or(1),
        fails_when_exhausted: on_exhausted == Some("fail"),
        history_port: history_port.map(str::to_owned),
        renewed_callbacks: Vec::new(),
    }
}

fn region_error(
    graph: &Graph,
    Refinement { gate, target, region, .. }: &Refinement,
    is_taken: &mut [bool],
) -> Option<(String, String)> {
    let id = |node: &NodeIndex| excerpt(graph.nodes[*node].id);
    let (gate_id, target_id) = (id(gate), id(target));
    if !graph.may_precede(*target, *gate) {
        let message = format!("`{target_id}` does not come before `{gate_id}`");
        return Some((message, "send the work back to an earlier step".to_owned()));
    }
    for node in region {
        if std::mem::replace(&mut is_taken[*node], true) {
            let message = format!("two approvals can send `{}` back", id(node));
            return Some((message, "let each approval send back steps of its own".to_owned()));
        }
        let mut targets = graph.nodes[*node].targets.iter().filter(|_| node != gate);
        if let Some(outside) = targets.find(|next| region.binary_search(next).is_err()) {
            let (node, outside) = (id(node), id(outside));
            let message = format!("`{outside}` follows `{node}`, which `{gate_id}` can send back");
            let hint = format!("let it follow `{gate_id}` in place of `{node}`; it can read both");
            return Some((message, hint));
        }
    }
    None
}

/// Checks that each loopback starts at a gate that can take it.
pub fn check_gates(checker: &Checker, refinements: &mut [Refinement], nodes: &[Node]) {
    for (refinement, (_, link)) in refinements.iter_mut().zip(&checker.graph.loopbacks) {
        let (gate, location) = (&nodes[refinement.gate], &link.fields.tree.location);
        match &gate.step {
            _ if gate.looping.is_some() => {
                let message = "a loop cannot send work back";
                checker.report.error(location, message, "loop over a child workflow that does");
            }
            Step::Approval(gate) if gate.actions.contains(&Action::Refine) => {
                // To withdraw the only action that decides would leave the gate open for ever.
                refinement.fails_when_exhausted |=
                    gate.actions.iter().all(|own| matches!(own, Action::Refine | Action::Ask));
            }
            _ => {
                let message = "only an approval that offers `refine` can send work back";
                checker.report.error(location, message, "add `refine` to its `actions`");
            }
        }
    }
}

/// Gives a wait in a refine loop a new callback URL in each round, where it can. With one URL for all
/// rounds, a sender's repeat of the first callback would end the second wait.
pub fn renew_callbacks(refinements: &mut [Refinement], reads: &Reads) {
    let renewed = &reads.callbacks - &reads.lasting_callbacks;
    for refinement in refinements {
        let waits = refinement.region.iter().filter(|node| renewed.contains(node));
        refinement.renewed_callbacks = waits.copied().collect();
    }
}
