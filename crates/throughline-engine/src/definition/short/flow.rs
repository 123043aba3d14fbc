//! Rewrites inline steps, loops, `refine`, `sensitive` and `channels`.

use super::{millis, step, time_limit};
use crate::plan::UnwindTrigger;
use crate::syntax::{Fields, Layout, Report, Shape, Tree};

/// How often an approver may send the work back, unless the step says.
const DEFAULT_ROUNDS: u32 = 5;

/// Rewrites an inline step as a node that has no id, position or edges.
pub fn inline(tree: &Tree, report: &Report) -> Tree {
    if !matches!(tree.shape, Shape::Map(_)) {
        let hint = "write the step out here, as in `{type: http, url: …}`";
        return tree.mistyped("a step", hint, report).unwrap_or_else(|| tree.broken());
    }
    let mut own = Vec::new();
    for (key, value) in tree.entries() {
        if matches!(key.as_str(), "after" | "trigger_rule" | "cancel_others" | "refine") {
            let message = format!("an inline step cannot have `{key}`");
            report.error(&value.key_location(), message, "remove it");
        } else {
            own.push((key.clone(), value.clone()));
        }
    }
    let name = tree.with_scalar(tree.subject().trim_matches('`'));
    let node = step::node(&name, 0, &tree.with(Shape::Map(own)), &mut Vec::new(), report);
    let kept = ["typeId", "name", "config", "settings", "outputSensitivity"];
    tree.with_map(kept.map(|key| (key, node.get(key).cloned())))
}

/// A workflow with any `compensate` undoes its steps however it fails or is stopped.
pub fn compensation_policy(steps: &Tree) -> Option<Tree> {
    let triggers =
        steps.with_list(UnwindTrigger::NAMES.iter().map(|name| steps.with_scalar(*name)));
    let is_needed = steps.children().any(|step| step.get("compensate").is_some());
    is_needed.then(|| steps.with_map([("triggers", Some(triggers))]))
}

pub fn loopback(gate: &Tree, settings: &Tree, report: &Report) -> Option<Tree> {
    const REFINE: Layout = Layout::closed("`refine`", &["to", "max_rounds", "on_exhausted"]);
    let fields = match settings.shape {
        Shape::Map(_) => REFINE.read(settings, report),
        _ => settings.mistyped("a map", "write `refine: {to: draft, max_rounds: 5}`", report),
    }?;
    let rounds = fields.get("max_rounds").cloned();
    let loopback = settings.with_map([
        ("on", Some(settings.with_scalar("refine"))),
        ("maxIterations", rounds.or_else(|| Some(settings.with_scalar(DEFAULT_ROUNDS)))),
        ("onExhausted", fields.get("on_exhausted").cloned()),
    ]);
    let target = fields.required("to")?;
    Some(target.with_map([
        ("id", Some(settings.with_scalar(format!("refine-{}", gate.as_str()?)))),
        ("sourceNodeId", Some(gate.clone())),
        ("targetNodeId", Some(target.clone())),
        ("loopback", Some(loopback)),
    ]))
}

/// `sensitive` as a flag for all outputs, or else as a map of those that it names.
pub fn sensitivity(tree: Option<Tree>, report: &Report) -> (Option<Tree>, Option<Tree>) {
    let names_outputs = |tree: &&Tree| matches!(tree.shape, Shape::List(_));
    let Some(listed) = tree.as_ref().filter(names_outputs) else { return (tree, None) };
    let flag = |item: &Tree| Some((item.text(report)?.to_owned(), item.with_scalar(true)));
    (None, Some(listed.with(Shape::Map(listed.children().filter_map(flag).collect()))))
}

pub fn channels(channels: &Tree, report: &Report) -> Tree {
    const CHANNEL: Layout =
        Layout::closed("a channel", &["reducer", "default", "schema", "max_size", "ttl"]);
    let Some(members) = channels.members(report) else { return channels.broken() };
    channels.with_map(members.iter().map(|(name, channel)| {
        let rewritten = match channel.as_str() {
            Some(_) => Some(channel.with_map([("reducer", Some(channel.clone()))])),
            None => CHANNEL.read(channel, report).map(|fields| {
                channel.with_map([
                    ("reducer", fields.get("reducer").cloned()),
                    ("default", fields.filled("default").cloned()),
                    ("schema", fields.get("schema").cloned()),
                    ("maxSize", fields.get("max_size").cloned()),
                    ("ttlMs", fields.get("ttl").map(|ttl| time_limit(ttl, report))),
                ])
            }),
        };
        (name.as_str(), rewritten.or_else(|| Some(channel.broken())))
    }))
}

pub fn for_each(step: &Fields, report: &Report) -> Option<Tree> {
    let Some(items) = step.get("for_each") else {
        let strays = ["concurrency", "continue_on_error"].iter().filter_map(|key| step.get(key));
        for stray in strays.filter(|stray| !stray.is_broken()) {
            let message = format!("{} goes with `for_each`", stray.subject());
            report.error(&stray.key_location(), message, "add `for_each`, or remove this key");
        }
        if let Some(stray) = step.get("collect").filter(|_| step.get("repeat").is_none()) {
            let message = "`collect` goes with `for_each` or `repeat`";
            report.error(&stray.key_location(), message, "add one of them, or remove this key");
        }
        return None;
    };
    Some(items.with_map([
        ("items", Some(items.clone())),
        ("concurrency", step.get("concurrency").cloned()),
        ("continueOnError", step.get("continue_on_error").cloned()),
        ("collect", step.get("collect").cloned()),
    ]))
}

pub fn repeat(step: &Fields, report: &Report) -> Option<Tree> {
    const REPEAT: Layout = Layout::closed("`repeat`", &["while", "max", "delay"]);
    let settings = step.get("repeat")?;
    let fields = match settings.shape {
        Shape::Map(_) => REPEAT.read(settings, report),
        _ => settings.mistyped("a map", "write `repeat: {while: …, max: 100}`", report),
    };
    let Some(fields) = fields else { return Some(settings.broken()) };
    Some(settings.with_map([
        ("while", fields.get("while").cloned()),
        ("max", fields.get("max").cloned()),
        ("delayMs", fields.get("delay").map(|delay| millis(delay, report))),
        ("collect", step.get("collect").cloned()),
    ]))
}
