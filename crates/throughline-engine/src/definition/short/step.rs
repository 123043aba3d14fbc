//! Rewrites the short form's steps as nodes and edges.

use std::collections::HashSet;

use throughline_json::{Value, excerpt};

use super::{flow, millis, time_limit};
use crate::definition::step_types;
use crate::limits::MAX_EDGES;
use crate::plan::TriggerRule;
use crate::steps::TYPES;
use crate::steps::api::{Key, Retries, ShortStep, StepType};
use crate::syntax::{Fields, Form, Layout, Report, Shape, Tree};

/// The keys that every step has, beside those of its type.
pub const COMMON_KEYS: &[&str] = &[
    "type",
    "name",
    "after",
    "trigger_rule",
    "cancel_others",
    "when",
    "retry",
    "timeout",
    "for_each",
    "concurrency",
    "continue_on_error",
    "repeat",
    "collect",
    "sensitive",
    "compensate",
];

pub fn nodes_and_edges(steps: &Tree, report: &Report) -> Option<(Tree, Tree)> {
    let Shape::Map(members) = &steps.shape else {
        let hint = "write each step under its id, as in `pay: {type: http, …}`";
        return steps.mistyped("a map of steps", hint, report);
    };
    let mut edges = Vec::new();
    let nodes = members.iter().enumerate().map(|(index, (id, step))| {
        let id = step.key_as_value(id);
        node(&id, index, step, &mut edges, report)
    });
    let nodes = steps.with_list(nodes);
    Some((nodes, steps.with_list(edges)))
}

pub fn node(id: &Tree, index: usize, step: &Tree, edges: &mut Vec<Tree>, report: &Report) -> Tree {
    /// The distance between nodes on an editor's canvas.
    const SPACING: usize = 120;
    let step_type = step.get("type").and_then(|name| step_types::read(name, Form::Short, report));
    let fields = read_keys(step, step_type, report);
    let field = |key| fields.as_ref().and_then(|fields| fields.get(key)).cloned();
    let name = field("name").unwrap_or_else(|| id.clone());
    let own_field =
        |key| step_type.filter(|known| known.short_keys().any(|own| own == key)).and(field(key));
    let mut config = step.with_map([]);
    if let Some(fields) = &fields {
        fields.required("type");
        add_edges(id, fields, edges, report);
        if let Some(step_type) = step_type {
            config = step.with_map(self::config(step_type, fields, &name, report));
        }
    }
    edges.extend(own_field("refine").and_then(|settings| flow::loopback(id, &settings, report)));
    let is_template = |value: &Tree| {
        value.as_str().is_some_and(|text| text.contains("{{") || text.contains("{%"))
    };
    let templates = config.any(&is_template).then(|| step.with_scalar(true));
    let (sensitive, sensitive_outputs) = flow::sensitivity(field("sensitive"), report);
    let settings = step.with_map([
        ("templates", templates),
        ("when", field("when")),
        ("forEach", fields.as_ref().and_then(|fields| flow::for_each(fields, report))),
        ("repeat", fields.as_ref().and_then(|fields| flow::repeat(fields, report))),
        ("sensitive", sensitive),
        ("compensate", field("compensate").map(|inline| flow::inline(&inline, report))),
        ("notify", own_field("notify").map(|inline| flow::inline(&inline, report))),
        ("cancelOthers", field("cancel_others")),
    ]);
    let type_id = step_type.map_or_else(|| step.broken(), |known| step.with_scalar(known.type_id));
    let position = [("x", 0), ("y", index * SPACING)];
    let position = step.with_map(position.map(|(axis, at)| (axis, Some(step.with_scalar(at)))));
    step.with_map([
        ("id", Some(id.clone())),
        ("typeId", Some(type_id)),
        ("name", Some(name)),
        ("position", Some(position)),
        ("config", Some(config)),
        ("inputs", Some(step.with_map([]))),
        ("settings", Some(settings)),
        ("outputSensitivity", sensitive_outputs),
    ])
}

/// Checks a step's keys. If its type is unknown, only misspellings of the common keys can be
/// reported.
fn read_keys<'t>(
    step: &'t Tree,
    step_type: Option<&StepType>,
    report: &'t Report,
) -> Option<Fields<'t>> {
    let Some(step_type) = step_type else {
        return Layout::partial("a step", COMMON_KEYS).read(step, report);
    };
    let what = format!("a step of type `{}`", step.get("type")?.as_str()?);
    let keys = Vec::from_iter(step_type.short_keys().chain(COMMON_KEYS.iter().copied()));
    Layout::closed(&what, &keys).read(step, report)
}

fn add_edges(target: &Tree, step: &Fields, edges: &mut Vec<Tree>, report: &Report) {
    let sources = step.get("after").map(Tree::one_or_many).unwrap_or_default();
    let rule = step.get("trigger_rule");
    if let Some(rule) = rule.filter(|rule| sources.is_empty() && !rule.is_broken()) {
        let message = "`trigger_rule` has nothing to decide on without `after`";
        report.error(&rule.key_location(), message, "list the steps that it judges in `after`");
    }
    // Each edge gets a copy of these two, so neither may be long.
    let target = target.with_scalar(target.as_str().map(excerpt));
    let rule = rule.map(|rule| {
        let name = rule.one_of(TriggerRule::NAMES, report);
        name.map_or_else(|| rule.broken(), |name| rule.with_scalar(name))
    });
    let mut seen = HashSet::new();
    for source in sources {
        if let Some(name) = source.as_str().filter(|name| !seen.insert(*name)) {
            let message = format!("`{}` is listed twice", excerpt(name));
            report.error(&source.location, message, "remove one");
            continue;
        }
        // One past the limit is enough for the checker to refuse.
        if edges.len() > MAX_EDGES {
            return;
        }
        edges.push(source.with_map([
            ("id", Some(source.with_scalar(format!("e{}", edges.len() + 1)))),
            ("sourceNodeId", Some(source.clone())),
            ("targetNodeId", Some(target.clone())),
            ("triggerRule", rule.clone()),
        ]));
    }
}

fn config(
    step_type: &StepType,
    fields: &Fields,
    name: &Tree,
    report: &Report,
) -> Vec<(&'static str, Option<Tree>)> {
    let value =
        |key: &Key| Some((key.config?, key.short.and_then(|short| fields.get(short)).cloned()));
    let config = step_type.keys.iter().filter_map(value).collect();
    let mut step = ShortStep { fields, name, report, config };
    (step_type.expand)(&mut step);
    let mut config = step.config;

    // Any step takes these two keys, so that they can be shared, but only some have a use for them.
    let warn_unused = |value: &Tree, why: &str| {
        if !value.is_broken() {
            let message = format!("{} has no effect: {why}", value.subject());
            report.warn(&value.key_location(), message, "remove it");
        }
    };
    match (fields.get("retry").map(|policy| retry(policy, report)), step_type.retries) {
        (policy, Retries::Allowed) => config.push(("retry", policy)),
        (Some(policy), Retries::Refused { message, hint }) if !policy.is_broken() => {
            report.error(&policy.key_location(), message, hint);
        }
        (Some(policy), _) => {
            let retried = TYPES.iter().filter(|known| known.retries == Retries::Allowed);
            let names = Vec::from_iter(retried.map(|known| format!("`{}`", known.name())));
            warn_unused(&policy, &format!("the steps that take it are {}", names.join(", ")));
        }
        (None, _) => {}
    }
    match fields.get("timeout").map(|limit| time_limit(limit, report)) {
        Some(limit) if !step_type.has_timeout => warn_unused(&limit, "this step never waits"),
        limit => config.push(("timeoutMs", limit)),
    }
    config
}

fn retry(policy: &Tree, report: &Report) -> Tree {
    const RETRY: Layout = Layout::closed("`retry`", &["attempts", "delay", "factor", "max_delay"]);
    let fields = match policy.shape {
        Shape::Scalar(Value::Number(_)) => {
            return policy.with_map([("maxAttempts", Some(policy.clone()))]);
        }
        Shape::Map(_) => RETRY.read(policy, report),
        _ => {
            let hint = "write `retry: 5`, or `retry: {attempts: 5, delay: 1s}`";
            policy.mistyped("a number of attempts or a map", hint, report)
        }
    };
    let Some(fields) = fields else { return policy.broken() };
    policy.with_map([
        ("maxAttempts", fields.get("attempts").cloned()),
        ("initialDelayMs", fields.get("delay").map(|delay| millis(delay, report))),
        ("maxDelayMs", fields.get("max_delay").map(|delay| millis(delay, report))),
        ("factor", fields.get("factor").cloned()),
    ])
}
