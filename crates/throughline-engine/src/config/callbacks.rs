//! The argument of `callback_url`.

use throughline_json::excerpt;

use super::expressions::{ExprContext, VisibleSteps};
use crate::definition::check::{Checker, looping};
use crate::packs::waits;
use crate::syntax::tree::Tree;

impl ExprContext<'_> {
    /// Any step may name a wait, wherever that lies in the graph.
    pub fn check_callback(&self, tree: &Tree, id: Option<&str>) {
        let (graph, report) = (self.checker.graph, self.checker.report);
        let Some(id) = id else {
            let hint = "write its id in quotes, as in `callback_url('paid')`";
            return report.error(&tree.location, "`callback_url` does not name a step", hint);
        };
        let Some(step) = graph.find_named(id, tree, report) else { return };
        let (node, id) = (graph.nodes[step].tree, excerpt(id));
        if !waits::waits_for_an_event(node) {
            let message = format!("step `{id}` takes no callback");
            report.error(&tree.location, message, "name a `wait_for_event` step");
        } else if !looping::names(node).is_empty() {
            let message = format!("step `{id}` is a loop, so it has no one callback");
            report.error(&tree.location, message, "loop over a child workflow that holds the wait");
        } else {
            self.check_masked_url(tree, "the callback URL");
        }
        self.checker.callbacks.borrow_mut().insert(step);
        let region = |node| self.checker.refinement_around(node);
        if let VisibleSteps::Before(reader) | VisibleSteps::Through(reader) = self.visible
            && region(reader) != region(step)
            && !graph.may_precede(step, reader)
        {
            self.checker.lasting_callbacks.borrow_mut().insert(step);
        }
    }
}

impl Checker<'_> {
    /// With one URL for all rounds, a sender's repeat of the first callback would end the second wait.
    pub fn renew_callbacks(&mut self) {
        let renewed = &*self.callbacks.get_mut() - self.lasting_callbacks.get_mut();
        for refinement in &mut self.refinements {
            let waits = refinement.region.iter().filter(|node| renewed.contains(node));
            refinement.renewed_callbacks = waits.copied().collect();
        }
    }
}
