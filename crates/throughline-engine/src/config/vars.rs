//! Which vars a workflow reads.

use throughline_expr::Read;
use throughline_json::excerpt;
use throughline_protocol::is_identifier;

use super::expressions::ExprContext;
use crate::syntax::reference::Kind;
use crate::syntax::tree::Tree;

impl ExprContext<'_> {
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
}
