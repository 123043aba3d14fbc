//! Checks and records what an expression reads by name from the host: secrets, vars and callback URLs.

use throughline_expr::{Read, SECRETS};
use throughline_json::excerpt;
use throughline_protocol::is_identifier;

use super::{ExprContext, VisibleSteps};
use crate::syntax::Tree;
use crate::syntax::reference::Kind;

impl ExprContext<'_> {
    /// The same context, for a part of a request. Only those may read secrets, since they are not logged.
    pub fn seeing_secrets(&self) -> Self {
        self.seeing(&[SECRETS])
    }

    /// Has the host fetch this secret before it renders the step's request.
    pub fn note_secret(&self, name: &str) {
        self.checker.reads.borrow_mut().secrets.insert(name.to_owned());
    }

    /// A secret's name must be written out, so that no data can choose which one is sent.
    pub fn check_secret(&self, tree: &Tree, read: &Read) {
        let (message, hint) = match read.member.as_deref() {
            _ if !self.names.contains(&SECRETS) => (
                "a secret cannot be read here".to_owned(),
                "read it in the request of an `http` step, or in the `api_key` or `base_url` of \
                 an `ai` step",
            ),
            None => (
                "`secrets` is read without naming a secret".to_owned(),
                "name it, as in `secrets.SHOP_KEY`",
            ),
            Some(name) if !is_identifier(name) => (
                format!("`{}` cannot be a secret's name", excerpt(name)),
                "use letters, digits and `_`",
            ),
            Some(name) => {
                if !read.is_optional {
                    self.checker.report.refer(&tree.location, Kind::Secret, name);
                }
                return self.note_secret(name);
            }
        };
        self.checker.report.error(&tree.location, message, hint);
    }

    /// A var's name must be written out, so that a run can read all that it needs when it starts.
    pub fn check_var(&self, tree: &Tree, read: &Read) {
        let report = self.checker.report;
        match read.member.as_deref() {
            None => report.error(
                &tree.location,
                "`vars` is read without naming a var",
                "name it, as in `vars.SHOP_URL`",
            ),
            Some(name) if !is_identifier(name) => {
                let message = format!("`{}` cannot be a var's name", excerpt(name));
                report.error(&tree.location, message, "use letters, digits and `_`");
            }
            Some(name) => {
                self.checker.reads.borrow_mut().vars.insert(name.to_owned());
                if !read.is_optional {
                    report.refer(&tree.location, Kind::Var, name);
                }
            }
        }
    }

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
