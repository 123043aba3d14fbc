//! Finds a step type by the name that a file gives it.

use throughline_json::excerpt;

use crate::packs::{in_both_forms, in_openwop_form};
use crate::steps::TYPES;
use crate::steps::api::StepType;
use crate::syntax::{Form, Report, Tree, hint_for, unsupported};

fn all() -> impl Iterator<Item = &'static StepType> {
    TYPES.iter().chain(in_both_forms()).chain(in_openwop_form())
}

pub fn with_id(type_id: &str) -> Option<&'static StepType> {
    all().find(|known| known.type_id == type_id)
}

/// The type that a node's `typeId` names, if there is one. It reports nothing.
pub fn of_node(node: &Tree) -> Option<&'static StepType> {
    with_id(node.get("typeId")?.as_str()?)
}

/// Only the short form takes a short name.
pub fn read(tree: &Tree, form: Form, report: &Report) -> Option<&'static StepType> {
    let name = tree.text(report)?;
    if form == Form::Short && in_openwop_form().any(|known| known.type_id == name) {
        let message = format!("`{name}` is a type of the OpenWOP form only");
        let hint = "use `when`, `set`, `approval`, `input`, `sleep` or `fail` here";
        return report.refuse(&tree.location, message, hint);
    }
    let by_short_name = TYPES.iter().find(|known| known.short_name == Some(name));
    if let Some(found) = with_id(name).or(by_short_name.filter(|_| form == Form::Short)) {
        return Some(found);
    }
    if let Some(feature) = unsupported::behind_type(name) {
        report.refuse_unsupported_type(&tree.location, name, feature);
        return None;
    }
    let hint = if let Some(meant) = by_short_name {
        format!("did you mean `{}`?", meant.type_id)
    } else if form == Form::Short && !name.contains('.') {
        report.hint_among(name, TYPES.iter().map(StepType::name))
    } else {
        let meant = report.nearest(name, all().map(|known| known.type_id));
        hint_for(meant, "docs/reference/openwop-form.md lists the types; `http` can call a service")
    };
    report.refuse(&tree.location, format!("there is no step type `{}`", excerpt(name)), hint)
}
