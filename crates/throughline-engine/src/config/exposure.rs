//! Warns where a setting that readers see reads a value which they get only masked.

use throughline_json::excerpt;

use super::{ExprContext, NodeIndex};
use crate::syntax::Tree;

impl ExprContext<'_> {
    /// Warns if `tree`, which reads `output` of `step` or else all of its outputs, shows a
    /// sensitive value.
    pub fn check_exposure(&self, tree: &Tree, step: NodeIndex, output: Option<&str>) {
        let vertex = &self.checker.graph.nodes[step];
        let flags = vertex.tree.get("outputSensitivity");
        let is_named = flags.is_some_and(|flags| match output {
            Some(output) => flags.has(output, true),
            None => flags.children().any(|flag| flag.is(true)),
        });
        let is_whole = vertex.setting("sensitive").is_some_and(|all| all.is(true));
        if (is_named || is_whole)
            && !matches!(output, Some("outcome" | "error"))
            && self.is_shown_masked(tree)
        {
            let id = excerpt(vertex.id);
            let message = format!(
                "readers get what this copies of the sensitive step `{id}` masked, and what it computes in clear"
            );
            let hint = "add `| reveal` if they may see the value";
            self.checker.report.warn(&tree.location, message, hint);
        }
    }

    /// Warns if `tree` shows a URL that lets its holder answer the run.
    pub fn check_masked_url(&self, tree: &Tree, what: &str) {
        if self.is_shown_masked(tree) {
            let message = format!("readers and subscribers get {what} masked");
            let hint = "add `| reveal` if any of them may answer";
            self.checker.report.warn(&tree.location, message, hint);
        }
    }

    fn is_shown_masked(&self, tree: &Tree) -> bool {
        let reveals = |text: &str| {
            text.split('|').skip(1).any(|filter| filter.trim_start().starts_with("reveal"))
        };
        self.is_shown && !tree.as_str().is_some_and(reveals)
    }
}
