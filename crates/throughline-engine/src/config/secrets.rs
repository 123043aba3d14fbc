//! Where secrets may be read, and which ones a step reads.

use std::collections::BTreeSet;

use throughline_expr::{Read, Template};
use throughline_json::excerpt;
use throughline_protocol::is_identifier;

use super::expressions::ExprContext;
use crate::steps::SECRETS;
use crate::syntax::reference::Kind;
use crate::syntax::tree::Tree;

impl ExprContext<'_> {
    /// The same place, as a part of a call that is rendered outside the log.
    pub fn seeing_secrets(&self) -> Self {
        self.seeing(&[SECRETS])
    }

    /// A secret is named outright, so that no data can choose which one is sent.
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
            Some(_) if read.is_optional => return,
            Some(name) => return self.checker.report.refer(&tree.location, Kind::Secret, name),
        };
        self.checker.report.error(&tree.location, message, hint);
    }
}

/// The secrets that these settings read, each once.
pub fn names<'a>(
    url: impl IntoIterator<Item = Read>,
    templates: impl IntoIterator<Item = Option<&'a Template>>,
) -> Vec<String> {
    let reads = url.into_iter().chain(templates.into_iter().flatten().flat_map(Template::reads));
    let names = reads.filter(|read| read.root == SECRETS).filter_map(|read| read.member);
    Vec::from_iter(BTreeSet::from_iter(names))
}
