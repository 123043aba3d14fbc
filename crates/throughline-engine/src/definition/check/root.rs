//! The parts of a definition that lie outside its graph.

use std::collections::HashSet;
use std::time::Duration;

use throughline_json::excerpt;
use throughline_protocol::pattern::check_source_name;

use crate::config::time_limit;
use crate::definition::revision_flags::{FAIL_UNHANDLED, KEEP_APART, OWN_PROPERTIES};
use crate::plan::{Variable, VariableType};
use crate::syntax::{Fields, Layout, Report, Tree, every, optional, unsupported};

pub const LAYOUT: Layout = Layout::closed(
    "a definition",
    &[
        "id",
        "name",
        "version",
        "description",
        "nodes",
        "edges",
        "triggers",
        "variables",
        "metadata",
        "settings",
        "configurableSchema",
        "status",
        "isActive",
        "defaults",
        "type",
        "slug",
        "tenantId",
        "scopeId",
        "groups",
        "acceptsInheritedArtifacts",
        "createdAt",
        "updatedAt",
        "channels",
    ],
);

const SETTINGS: Layout = Layout::closed(
    "`settings`",
    &["timeout", "maxRetries", "logLevel", "maxLoopbackIterations", "compensation"],
);

const VARIABLE: Layout = Layout::closed(
    "an input",
    &["name", "type", "required", "defaultValue", "description", "format"],
)
.unsupported(&[("sensitive", unsupported::SENSITIVE)]);

pub fn id<'a>(tree: &'a Tree, registered_id: Option<&str>, report: &Report) -> Option<&'a str> {
    let id = tree.text(report)?;
    if let Some(registered) = registered_id.filter(|registered| *registered != id) {
        let (id, registered) = (excerpt(id), excerpt(registered));
        let message =
            format!("the workflow's id is `{id}`, but it is being registered as `{registered}`");
        return report.refuse(&tree.location, message, "use the same id in both places");
    }
    // A workflow is also the entity that its runs' events come from.
    if check_source_name(id).is_err() {
        let hint = "use up to 128 letters, digits and `._~:-`, but not `did:` first or dots alone";
        let message = format!("`{}` cannot be a workflow's id", excerpt(id));
        return report.refuse(&tree.location, message, hint);
    }
    Some(id)
}

/// Checks what describes the workflow and has no bearing on a run.
pub fn check_labels(root: &Fields, report: &Report) {
    if let Some(name) = root.required("name")
        && name.label(report).is_some_and(|name| name.chars().count() > 256)
    {
        let hint = "shorten it, and say the rest in `description`";
        report.error(&name.location, "`name` is longer than 256 characters", hint);
    }
    if let Some(version) = root.required("version") {
        version.label(report);
    }
    if let Some(status) = root.get("status") {
        status.one_of(&["active", "inactive", "draft", "archived"], report);
    }
    root.flag("isActive");
    root.expect_text(&[
        "description",
        "type",
        "slug",
        "tenantId",
        "scopeId",
        "createdAt",
        "updatedAt",
    ]);
}

pub fn timeout(settings: &Tree, report: &Report) -> Option<Duration> {
    let settings = SETTINGS.read(settings, report)?;
    for count in ["maxRetries", "maxLoopbackIterations"].iter().filter_map(|key| settings.get(key))
    {
        count.count(0..=u32::MAX, report);
    }
    settings.expect_text(&["logLevel"]);
    time_limit(settings.get("timeout"), report)
}

/// Checks `metadata`, and finds the workflow's outputs in it.
pub fn outputs<'a>(metadata: &'a Tree, report: &Report) -> Option<&'a Tree> {
    metadata.members(report)?;
    for tag in metadata.get("tags").and_then(|tags| tags.list(report)).into_iter().flatten() {
        tag.text(report);
    }
    let own = metadata.get("customProperties")?.get(OWN_PROPERTIES)?;
    let keys = ["outputs", "onFailure", "concurrency", "cancelOn", KEEP_APART, FAIL_UNHANDLED];
    Layout::closed("Throughline's section", &keys).read(own, report);
    own.get("outputs")
}

pub fn variables(declared: &[Tree], report: &Report) -> Option<Vec<Variable>> {
    let mut names = HashSet::new();
    every(declared.iter().map(|tree| {
        if let Some(name) = tree.get("name")
            && let Some(repeated) = name.as_str().filter(|name| !names.insert(*name))
        {
            let message = format!("`{}` is declared twice", excerpt(repeated));
            report.error(&name.location, message, "remove or rename one");
        }
        variable(&VARIABLE.read(tree, report)?, report)
    }))
}

fn variable(fields: &Fields, report: &Report) -> Option<Variable> {
    fields.expect_text(&["description", "format"]);
    let name = fields.required("name").and_then(|name| name.label(report));
    let required = fields.flag("required");
    let kind = fields.required("type")?.choice(VariableType::NAMES, VariableType::parse, report)?;
    let is_file = fields.tree.has("format", VariableType::FILE_FORMAT);
    let kind = if is_file { VariableType::File } else { kind };
    let default = optional(fields.filled("defaultValue"), |default| {
        let hint = match kind {
            VariableType::String => "put it in quotes, or change `type`",
            _ => "change the default, or change `type`",
        };
        let value = Some(default.to_value()).filter(|value| kind.admits(value));
        value.or_else(|| default.mistyped(&format!("of type {kind}"), hint, report))
    });
    Some(Variable { name: name?.to_owned(), kind, required, default: default? })
}
