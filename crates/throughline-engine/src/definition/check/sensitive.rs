//! Finds which outputs are sensitive, and how much of them later steps can read.

use std::collections::{BTreeMap, BTreeSet};

use throughline_json::excerpt;

use super::output_names;
use crate::config::{OutputPaths, Vertex};
use crate::plan::{Node, NodeIndex, Port, Refinement, Sensitivity};
use crate::steps::Step;
use crate::syntax::Report;

/// Works out [`Plan::sensitive_reads`](crate::plan::Plan::sensitive_reads) from what expressions read.
pub fn sensitive_reads(
    nodes: &[Node],
    refinements: &[Refinement],
    mut reads: BTreeMap<NodeIndex, OutputPaths>,
    has_outputs: bool,
) -> BTreeMap<NodeIndex, OutputPaths> {
    let ports = nodes.iter().flat_map(|node| &node.ports).filter_map(|(_, port)| match port {
        Port::Connection { node, .. } => Some(*node),
        _ => None,
    });
    let edges = nodes.iter().flat_map(|node| {
        let takes_all = match &node.step {
            Step::Compute(step) => step.reads_sources(),
            step => node.dialect.is_some() || step.has_policy(|policy| policy.reads_sources),
        };
        node.incoming.iter().filter(move |edge| takes_all || edge.carries.is_some())
    });
    let in_history = refinements.iter().flat_map(|refinement| [refinement.target, refinement.gate]);
    let wired = BTreeSet::from_iter(ports.chain(edges.map(|edge| edge.source)).chain(in_history));

    let sensitive = nodes.iter().enumerate().filter(|(index, node)| {
        let gives_run_outputs = node.targets.is_empty() && !has_outputs;
        node.sensitive != Sensitivity::None && !wired.contains(index) && !gives_run_outputs
    });
    sensitive.map(|(index, _)| (index, reads.remove(&index).unwrap_or_default())).collect()
}

/// Reads which of a node's outputs are sensitive. A name that matches no output is an error, since
/// the output that was meant would be shown.
pub fn sensitivity(vertex: &Vertex, report: &Report) -> Sensitivity {
    let flags = vertex.tree.get("outputSensitivity").and_then(|flags| flags.members(report));
    let (known, mut names) = (output_names(vertex), Vec::new());
    for (name, flag) in flags.into_iter().flatten() {
        if let Some(known) = known.as_ref().filter(|known| !known.contains(name.as_str())) {
            let message = format!("the step has no output `{}`", excerpt(name));
            let hint = report.hint_among(name, known.iter().copied());
            report.error(&flag.key_location(), message, hint);
        }
        names.extend((flag.flag(report) == Some(true)).then(|| name.clone()));
    }
    match vertex.setting("sensitive").and_then(|all| all.flag(report)) {
        Some(true) => Sensitivity::All,
        _ if names.is_empty() => Sensitivity::None,
        _ => Sensitivity::Outputs(names),
    }
}
