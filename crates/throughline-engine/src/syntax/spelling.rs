//! YAML values without quotes that would not be sent as they were typed.
//!
//! `+5` is plainly a number where only a number will do, and could be anything in a request's body.
//! The checker knows which is which, so the file is checked again with such values as text.

use std::collections::BTreeSet;

use throughline_json::{self as json, excerpt};

use super::{Report, Shape, Tree};

/// What was typed, where that differs from the value.
pub enum Spelling {
    /// Such as `True` or `.5`. Only as text could it mean anything else.
    Variant(String),
    /// Such as `+15550100` or `0x1F`, which could be a code.
    Ambiguous(String),
    /// The value and what follows, as in `Order #12`.
    CutByComment(String),
}

impl Spelling {
    fn typed(&self) -> &str {
        let (Self::Variant(typed) | Self::Ambiguous(typed) | Self::CutByComment(typed)) = self;
        typed
    }

    fn refuse(&self, tree: &Tree, report: &Report) {
        let Shape::Scalar(value) = &tree.shape else { return };
        let (typed, read) = (excerpt(self.typed()), excerpt(&json::to_text(value)));
        let (message, hint) = match self {
            Self::CutByComment(_) => (
                format!("YAML takes ` #` for a comment, so it reads `{typed}` as {read}"),
                "put the whole value in quotes, or put a space after the `#` of a comment"
                    .to_owned(),
            ),
            _ => (
                format!("YAML reads `{typed}` as {read}"),
                format!("write \"{typed}\" in quotes if it is text, or else write {read}"),
            ),
        };
        report.error(&tree.location, message, hint);
    }
}

/// Refuses spellings such as `True` in a value whose scalars are sent as text, where they would
/// change.
pub fn refuse_variants(tree: &Tree, report: &Report) {
    match tree.spelling.as_deref() {
        Some(spelling @ Spelling::Variant(_)) => spelling.refuse(tree, report),
        _ => tree.children().for_each(|child| refuse_variants(child, report)),
    }
}

/// Refuses each ambiguous value that `check` would take as text too.
pub fn refuse_ambiguous(file: &Tree, report: &Report, check: impl FnOnce(Tree, &Report)) {
    if !file.any(&|tree| ambiguity(tree).is_some()) {
        return;
    }
    let (mut ambiguous, second_report) = (Vec::new(), Report::default());
    let as_text = file.map_scalars(&mut |tree| {
        let Some(spelling) = ambiguity(tree) else { return tree.clone() };
        ambiguous.push((tree, spelling));
        tree.with_scalar(spelling.typed())
    });
    check(as_text, &second_report);
    let problems = second_report.conclude::<()>(None).err().unwrap_or_default();
    let errors = problems.iter().filter(|problem| problem.severity == super::Severity::Error);
    let not_text = BTreeSet::from_iter(errors.map(|error| (error.line, error.column, &error.path)));
    for (tree, spelling) in ambiguous {
        let (position, path) = (tree.location.position, tree.location.path.to_string());
        let is_plain = not_text.contains(&(position.line, position.column, &path));
        if !is_plain || spelling.typed().contains("#{{") {
            spelling.refuse(tree, report);
        }
    }
}

fn ambiguity(tree: &Tree) -> Option<&Spelling> {
    tree.spelling.as_deref().filter(|spelling| !matches!(spelling, Spelling::Variant(_)))
}
