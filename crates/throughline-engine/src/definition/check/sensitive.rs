//! Which outputs are sensitive, and a warning where readers would get a masked value.

use std::collections::{BTreeMap, BTreeSet};

use throughline_json::excerpt;

use super::inline::setting;
use super::{Checker, outputs};
use crate::config::expressions::ExprContext;
use crate::config::graph::Vertex;
use crate::flow::Sensitivity;
use crate::plan::{Node, NodeIndex, Port, Step};
use crate::syntax::tree::Tree;

impl Checker<'_> {
    /// See [`Flow::sensitive_reads`](crate::flow::Flow::sensitive_reads).
    pub fn sensitive_reads(
        &self,
        nodes: &[Node],
        has_outputs: bool,
    ) -> BTreeMap<NodeIndex, BTreeSet<Vec<String>>> {
        let ports = nodes.iter().flat_map(|node| &node.ports).filter_map(|(_, port)| match port {
            Port::Connection { node, .. } => Some(*node),
            _ => None,
        });
        let edges = nodes.iter().flat_map(|node| {
            let takes_all = match &node.step {
                Step::Ai(ai) => ai.prompt.is_none() && ai.messages.is_none(),
                step => node.dialect.is_some() || matches!(step, Step::Transform(_)),
            };
            node.incoming.iter().filter(move |edge| takes_all || edge.carries.is_some())
        });
        let in_history =
            self.refinements.iter().flat_map(|refinement| [refinement.target, refinement.gate]);
        let wired =
            BTreeSet::from_iter(ports.chain(edges.map(|edge| edge.source)).chain(in_history));
        let mut reads = self.step_reads.take();
        let sensitive = nodes.iter().enumerate().filter(|(index, node)| {
            let gives_run_outputs = node.targets.is_empty() && !has_outputs;
            node.sensitive != Sensitivity::None && !wired.contains(index) && !gives_run_outputs
        });
        sensitive.map(|(index, _)| (index, reads.remove(&index).unwrap_or_default())).collect()
    }

    /// A name that matches no output is an error, since the output that was meant would be shown.
    pub fn sensitivity(&self, vertex: &Vertex) -> Sensitivity {
        let report = self.report;
        let flags = vertex.tree.get("outputSensitivity").and_then(|flags| flags.members(report));
        let (known, mut names) = (outputs::names(vertex), Vec::new());
        for (name, flag) in flags.into_iter().flatten() {
            if let Some(known) = known.as_ref().filter(|known| !known.contains(name.as_str())) {
                let message = format!("the step has no output `{}`", excerpt(name));
                let hint = report.hint_among(name, known.iter().copied());
                report.error(&flag.key_location(), message, hint);
            }
            names.extend((flag.flag(report) == Some(true)).then(|| name.clone()));
        }
        match setting(vertex.tree, "sensitive").and_then(|all| all.flag(report)) {
            Some(true) => Sensitivity::All,
            _ if names.is_empty() => Sensitivity::None,
            _ => Sensitivity::Outputs(names),
        }
    }
}

impl ExprContext<'_> {
    /// `tree` reads `output` of `step`, or all of its outputs.
    pub fn check_exposure(&self, tree: &Tree, step: NodeIndex, output: Option<&str>) {
        let vertex = &self.checker.graph.nodes[step];
        let flags = vertex.tree.get("outputSensitivity");
        let is_named = flags.is_some_and(|flags| match output {
            Some(output) => flags.get(output).is_some_and(|flag| flag.is(true)),
            None => flags.children().any(|flag| flag.is(true)),
        });
        let is_whole = setting(vertex.tree, "sensitive").is_some_and(|all| all.is(true));
        if (is_named || is_whole)
            && !matches!(output, Some("outcome" | "error"))
            && self.is_shown_masked(tree)
        {
            let id = excerpt(vertex.id);
            let message = format!(
                "readers get what this copies of the sensitive step `{id}` masked, and what it computes in clear"
            );
            self.checker.report.warn(
                &tree.location,
                message,
                "add `| reveal` if they may see the value",
            );
        }
    }

    /// `tree` reads a URL that lets its holder answer the run.
    pub fn check_masked_url(&self, tree: &Tree, what: &str) {
        if self.is_shown_masked(tree) {
            let message = format!("readers and subscribers get {what} masked");
            self.checker.report.warn(
                &tree.location,
                message,
                "add `| reveal` if any of them may answer",
            );
        }
    }

    fn is_shown_masked(&self, tree: &Tree) -> bool {
        let reveals = |text: &str| {
            text.split('|').skip(1).any(|filter| filter.trim_start().starts_with("reveal"))
        };
        self.is_shown && !tree.as_str().is_some_and(reveals)
    }
}
