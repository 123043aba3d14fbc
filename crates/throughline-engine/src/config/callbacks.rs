//! Checks the argument of `callback_url`.

use throughline_json::excerpt;

use super::expressions::{ExprContext, VisibleSteps};
use crate::syntax::tree::Tree;

impl ExprContext<'_> {
    /// Checks that `id` names a wait that takes callbacks. The wait can be anywhere in the graph.
    pub fn check_callback(&self, tree: &Tree, id: Option<&str>) {
        let (graph, report) = (self.checker.graph, self.checker.report);
        let Some(id) = id else {
            let hint = "write its id in quotes, as in `callback_url('paid')`";
            return report.error(&tree.location, "`callback_url` does not name a step", hint);
        };
        let Some(step) = graph.find_named(id, tree, report) else { return };
        let (node, id) = (&graph.nodes[step], excerpt(id));
        if !self.checker.nodes[step].takes_callbacks {
            let message = format!("step `{id}` takes no callback");
            report.error(&tree.location, message, "name a `wait_for_event` step");
        } else if node.is_loop() {
            let message = format!("step `{id}` is a loop, so it has no one callback");
            report.error(&tree.location, message, "loop over a child workflow that holds the wait");
        } else {
            self.check_masked_url(tree, "the callback URL");
        }
        self.checker.reads.borrow_mut().callbacks.insert(step);
        let region = |node: usize| self.checker.nodes[node].refinement;
        if let VisibleSteps::Before(reader) | VisibleSteps::Through(reader) = self.visible
            && region(reader) != region(step)
            && !graph.may_precede(step, reader)
        {
            self.checker.reads.borrow_mut().lasting_callbacks.insert(step);
        }
    }
}
