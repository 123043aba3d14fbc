//! Where secrets may be read, and which ones a step reads.

use throughline_expr::{Read, SECRETS};
use throughline_json::excerpt;
use throughline_protocol::is_identifier;

use super::expressions::ExprContext;
use crate::syntax::reference::Kind;
use crate::syntax::tree::Tree;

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
}
