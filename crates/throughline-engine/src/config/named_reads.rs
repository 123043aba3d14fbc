//! Checks and records what an expression reads by name from the host: secrets, vars and callback URLs.

use std::collections::BTreeSet;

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

    /// Runs `read`, and also returns the secrets that the settings which it reads name.
    pub fn with_secrets_read<T>(&self, read: impl FnOnce() -> T) -> (T, BTreeSet<String>) {
        let earlier = std::mem::take(&mut self.checker.reads.borrow_mut().secrets);
        let result = read();
        let secrets = &mut self.checker.reads.borrow_mut().secrets;
        let own = std::mem::replace(secrets, earlier);
        secrets.extend(own.iter().cloned());
        (result, own)
    }

    pub fn warn_of_clear_secret(&self, tree: &Tree) {
        let message = "this key is stored in clear, and anyone who can read the workflow sees it";
        let hint = "keep it in a secret, and write \"{{ secrets.NAME }}\"";
        self.checker.report.warn(&tree.location, message, hint);
    }

    /// A secret's name must be written out, so that no data can choose which one is sent.
    pub fn check_secret(&self, tree: &Tree, read: &Read) {
        if !self.names.contains(&SECRETS) {
            let hint = "read it in the request of an `http` step, or in the `api_key` or `base_url` \
                        of an `ai` step";
            self.checker.report.error(&tree.location, "a secret cannot be read here", hint);
        } else if let Some(name) = self.name_read(tree, read, Kind::Secret, "SHOP_KEY") {
            self.note_secret(&name);
        }
    }

    /// A var's name must be written out, so that a run can read all that it needs when it starts.
    pub fn check_var(&self, tree: &Tree, read: &Read) {
        let name = self.name_read(tree, read, Kind::Var, "SHOP_URL");
        self.checker.reads.borrow_mut().vars.extend(name);
    }

    /// The name of the secret or var that is read. Unless the read is optional, the file refers to it.
    fn name_read(&self, tree: &Tree, read: &Read, kind: Kind, example: &str) -> Option<String> {
        let (report, root) = (self.checker.report, &read.root);
        let Some(name) = &read.member else {
            let message = format!("`{root}` is read without naming a {kind}");
            let hint = format!("name it, as in `{root}.{example}`");
            return report.refuse(&tree.location, message, hint);
        };
        if !is_identifier(name) {
            let message = format!("`{}` cannot be a {kind}'s name", excerpt(name));
            return report.refuse(&tree.location, message, "use letters, digits and `_`");
        }
        if !read.is_optional {
            report.refer(&tree.location, kind, name);
        }
        Some(name.clone())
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
