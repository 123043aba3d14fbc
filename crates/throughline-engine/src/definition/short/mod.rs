//! Rewrites the short form as an OpenWOP definition.
//!
//! This checks only what the rewriting loses: the short form's own keys and spellings. Values move
//! over as they are, with their locations, and the checker checks them.

mod flow;
pub mod schema;
mod step;

use super::revision_flags::OWN_PROPERTIES;
use crate::duration::{self, DurationError};
use crate::plan::VariableType;
use crate::syntax::{Layout, Report, Shape, Tree, unsupported};

const ROOT: Layout = Layout::closed(
    "a workflow",
    &[
        "id",
        "name",
        "description",
        "inputs",
        "steps",
        "outputs",
        "tags",
        "timeout",
        "on_failure",
        "channels",
        "triggers",
        "concurrency",
        "cancel_on",
    ],
);

const INPUT: Layout = Layout::closed("an input", &["type", "required", "default", "description"])
    .unsupported(&[("sensitive", unsupported::SENSITIVE)]);

/// `default_id` serves if the file has no id of its own.
pub fn expand(file: &Tree, default_id: Option<&str>, report: &Report) -> Option<Tree> {
    let root = ROOT.read(file, report)?;
    let id = match (root.get("id"), default_id) {
        (None, Some(id)) => file.with_scalar(id),
        _ => root.required("id").map_or_else(|| file.broken(), Tree::clone),
    };
    // The checker refuses an id that would not do as a name, and need not say so twice.
    let default_name = || {
        let id = id.as_str().filter(|id| throughline_protocol::is_name(id));
        id.map_or_else(|| file.broken(), |id| file.with_scalar(id))
    };
    let name = root.get("name").cloned().unwrap_or_else(default_name);
    let steps = root.required("steps");
    let (nodes, edges) = steps
        .and_then(|steps| step::nodes_and_edges(steps, report))
        .unwrap_or_else(|| (file.broken(), file.with_list([])));
    let variables = root.filled("inputs").map(|inputs| variables(inputs, report));
    let triggers = root.filled("triggers").map(|listed| triggers(listed, report));
    let own = file.with_map([
        ("outputs", root.filled("outputs").cloned()),
        ("onFailure", root.filled("on_failure").map(|step| flow::inline(step, report))),
        ("concurrency", root.filled("concurrency").cloned()),
        ("cancelOn", root.filled("cancel_on").cloned()),
    ]);
    let has_own = own.children().next().is_some();
    let custom = has_own.then(|| file.with_map([(OWN_PROPERTIES, Some(own))]));
    let tags = root.filled("tags").map(|tags| tags.with_list(tags.one_or_many().to_vec()));
    let timeout = root.get("timeout").map(|limit| time_limit(limit, report));
    let settings = file.with_map([
        ("timeout", timeout.or(Some(file.with_scalar(0)))),
        ("compensation", steps.and_then(flow::compensation_policy)),
    ]);
    Some(file.with_map([
        ("id", Some(id)),
        ("name", Some(name)),
        ("version", Some(file.with_scalar("1.0.0"))),
        ("description", root.filled("description").cloned()),
        ("nodes", Some(nodes)),
        ("edges", Some(edges)),
        ("triggers", triggers.or_else(|| Some(file.with_list([])))),
        ("variables", variables.or_else(|| Some(file.with_list([])))),
        ("metadata", Some(file.with_map([("tags", tags), ("customProperties", custom)]))),
        ("settings", Some(settings)),
        ("channels", root.filled("channels").map(|channels| flow::channels(channels, report))),
    ]))
}

fn variables(inputs: &Tree, report: &Report) -> Tree {
    let Some(members) = inputs.members(report) else { return inputs.broken() };
    inputs.with_list(members.iter().map(|(name, input)| {
        let name = ("name", Some(input.key_as_value(name)));
        if input.as_str().is_some() {
            return input.with_map([name].into_iter().chain(type_members(Some(input))));
        }
        let fields = match input.shape {
            Shape::Map(_) => INPUT.read(input, report),
            _ => input.mistyped("a type or a map", "write a type, such as `string`", report),
        };
        let Some(fields) = fields else {
            return input.with_map([name, ("type", Some(input.broken()))]);
        };
        let [kind, format] = type_members(fields.get("type"));
        input.with_map([
            name,
            kind,
            format,
            ("required", fields.get("required").cloned()),
            ("defaultValue", fields.filled("default").cloned()),
            ("description", fields.filled("description").cloned()),
        ])
    }))
}

fn type_members(kind: Option<&Tree>) -> [(&'static str, Option<Tree>); 2] {
    let file = kind.filter(|kind| kind.is(VariableType::File.as_str()));
    let object = file.map(|file| file.with_scalar(VariableType::Object.as_str()));
    let format = file.map(|file| file.with_scalar(VariableType::FILE_FORMAT));
    [("type", object.or(kind.cloned())), ("format", format)]
}

/// A duration as OpenWOP writes it, in milliseconds.
fn millis(duration: &Tree, report: &Report) -> Tree {
    let hint = match duration.as_str() {
        Some(text) if text.contains("{{") => "write the duration out: this key takes no expression",
        Some(text) if duration::parse(text) == Err(DurationError::MinutesOrMonths) => {
            "`M` could mean minutes or months, so write `m` for minutes, or use days"
        }
        _ => "write it with its unit, such as 500ms, 30s or 7d",
    };
    let millis = duration.as_millis().or_else(|| duration.mistyped("a duration", hint, report));
    millis.map_or_else(|| duration.broken(), |millis| duration.with_scalar(millis))
}

/// To OpenWOP a limit of 0 is no limit, which is the opposite of what `0s` says.
fn time_limit(duration: &Tree, report: &Report) -> Tree {
    let limit = millis(duration, report);
    if limit.is(0) {
        let message = format!("{} must be longer than zero", duration.subject());
        report.error(&duration.location, message, "lengthen it, or leave the key out");
    }
    limit
}

/// OpenWOP keeps a trigger's settings in `config`.
fn triggers(triggers: &Tree, report: &Report) -> Tree {
    const OUTSIDE_CONFIG: [&str; 3] = ["type", "enabled", "description"];
    let Some(members) = triggers.members(report) else { return triggers.broken() };
    triggers.with_list(members.iter().map(|(name, trigger)| {
        let Some(keys) = trigger.members(report) else { return trigger.broken() };
        if trigger.has("type", "manual") {
            Layout::closed("a manual trigger", &OUTSIDE_CONFIG).read(trigger, report);
        }
        let settings = keys.iter().filter(|(key, _)| !OUTSIDE_CONFIG.contains(&key.as_str()));
        let config = trigger.with_map(settings.map(|(key, value)| (&**key, Some(value.clone()))));
        let has_settings = config.children().next().is_some();
        let id = ("id", Some(trigger.key_as_value(name)));
        let outside = OUTSIDE_CONFIG.map(|key| (key, trigger.get(key).cloned()));
        let config = ("config", has_settings.then_some(config));
        trigger.with_map([id].into_iter().chain(outside).chain([config]))
    }))
}
