//! A definition's triggers.

mod payload_field;
mod respond;
mod settings;
mod webhook;

use std::collections::BTreeSet;

use throughline_json::excerpt;

pub use self::payload_field::waits_for_forms;
use self::settings::{trigger, unchecked_filter};
use crate::config::Checker;
use crate::packs::trigger_nodes;
use crate::plan::Variable;
use crate::syntax::{Fields, Layout, Report, Tree, every, unsupported};
use crate::trigger::{DisabledTrigger, Trigger, TriggerKind, TriggerType};

/// Each trigger is a row that a registration writes, and may be work for every event of its source.
const MAX_TRIGGERS: usize = 32;

const TRIGGER: Layout = Layout::closed(
    "a trigger",
    &["id", "type", "enabled", "config", "nodeId", "eventType", "name", "description"],
);

/// OpenWOP's other types, which belong to products that this host is not.
const OTHER_TYPES: &[&str] =
    &["artifact", "canvas", "envelope", "command", "chat-message", "channel-write"];

/// Checks the enabled triggers: those that the definition lists, and those that its trigger nodes
/// stand for.
pub fn triggers(
    checker: &Checker,
    listed: &Tree,
    inputs: Option<&[Variable]>,
) -> Option<Vec<Trigger>> {
    let report = checker.report;
    listed.list(report)?;
    let trees = all_triggers(checker, listed);
    let all: Vec<_> = trees.iter().filter_map(|tree| live(checker, tree)).collect();
    if let Some((extra, _)) = all.get(MAX_TRIGGERS) {
        return too_many_triggers(checker, extra.tree);
    }
    let mut names = BTreeSet::new();
    every(all.iter().map(|(fields, kind)| {
        let name = name(fields.get("id")?, &mut names, report);
        trigger(checker, name, fields, *kind, inputs)
    }))
}

/// The listed triggers, and then those of trigger nodes. A listed entry that names a trigger node
/// can only switch that off.
fn all_triggers(checker: &Checker, listed: &Tree) -> Vec<Tree> {
    let mut implied: Vec<_> =
        checker.graph.nodes.iter().filter_map(trigger_nodes::as_trigger).collect();
    let mut all = Vec::new();
    for entry in listed.children() {
        let node_id = entry.get("nodeId").and_then(Tree::as_str);
        let is_named = |node: &&mut Tree| node_id.is_some_and(|id| node.has("id", id));
        match (implied.iter_mut().find(is_named), entry.get("enabled")) {
            (None, _) => all.push(entry.clone()),
            (Some(node), Some(flag)) if flag.is(false) => {
                let kept = ["id", "type", "config"].map(|key| (key, node.get(key).cloned()));
                *node = node.with_map(kept.into_iter().chain([("enabled", Some(flag.clone()))]));
            }
            (Some(_), _) => {}
        }
    }
    all.extend(implied);
    all
}

fn too_many_triggers<T>(checker: &Checker, extra: &Tree) -> Option<T> {
    let message = format!("a workflow may have at most {MAX_TRIGGERS} triggers");
    checker.report.refuse(&extra.key_location(), message, "split the workflow")
}

/// Reads a trigger's keys and type. Returns `None` for one that never fires: a manual one, or one
/// that is switched off.
fn live<'t>(checker: &'t Checker, tree: &'t Tree) -> Option<(Fields<'t>, TriggerType)> {
    let trigger = TRIGGER.read(tree, checker.report)?;
    trigger.required("id");
    trigger.expect_text(&["id", "nodeId", "eventType", "name", "description"]);
    let enabled = trigger.get("enabled").is_none() || trigger.flag("enabled");
    let written = trigger.required("type")?;
    if written.as_str().is_some_and(|name| OTHER_TYPES.contains(&name)) {
        if enabled {
            checker.report.refuse_unsupported(&written.location, unsupported::TRIGGERS);
        }
        return None;
    }
    let name = written.one_of(&[TriggerType::NAMES, &["manual"]].concat(), checker.report);
    let name = name.filter(|_| enabled)?;
    Some((trigger, TriggerType::parse(name)?))
}

/// Checks a trigger's name, which becomes a part of a webhook's URL.
fn name<'t>(id: &'t Tree, taken: &mut BTreeSet<&'t str>, report: &Report) -> Option<&'t str> {
    let name = id.as_str()?;
    if !throughline_protocol::is_name(name) || name.starts_with('.') {
        let message = format!("`{}` cannot be a trigger's name", excerpt(name));
        return report.refuse(&id.location, message, "use up to 128 letters, digits, `_` and `-`");
    }
    if !taken.insert(name) {
        let message = format!("two triggers are named `{name}`");
        return report.refuse(&id.location, message, "rename one");
    }
    Some(name)
}

/// Refuses a new definition whose triggers would start runs that its author is unlikely to want.
/// `live` are the triggers that would fire.
pub fn refuse_unintended_triggers(checker: &Checker, definition: &Tree, live: &[Trigger]) {
    if checker.report.is_stored_revision() || live.is_empty() {
        return;
    }
    let status = definition.get("status").filter(|status| !status.is("active"));
    for mark in status.into_iter().chain(definition.get("isActive").filter(|flag| flag.is(false))) {
        let hint = "set `enabled: false` on each trigger, or mark the workflow as active";
        let message = "the workflow is not active, but its triggers would fire";
        checker.report.error(&mark.location, message, hint);
    }
    for trigger in live {
        if !matches!(&trigger.kind, TriggerKind::Webhook(webhook) if webhook.verify.is_none()) {
            continue;
        }
        let Some(&index) = checker.graph.index_by_id.get(trigger.name.as_str()) else { continue };
        let node = checker.graph.nodes[index].tree;
        let is_hook = node.has("typeId", "core.trigger.webhook");
        if let Some(config) =
            node.get("config").filter(|config| is_hook && config.get("verify").is_none())
        {
            let hint = "name a `secret`, or write `verify: none` if that is meant";
            let message = "anyone who guesses this webhook's URL could start a run";
            checker.report.error(&config.location, message, hint);
        }
    }
}

/// Triggers that are switched off. Their settings may be unfinished, so none is refused.
pub fn disabled_triggers(
    checker: &Checker,
    listed: &Tree,
    live: &[Trigger],
) -> Vec<DisabledTrigger> {
    let mut names = BTreeSet::from_iter(live.iter().map(|trigger| trigger.name.clone()));
    let mut disabled = Vec::new();
    for tree in all_triggers(checker, listed) {
        let text = |key| tree.get(key).and_then(Tree::as_str);
        let name = text("id").filter(|name| throughline_protocol::is_name(name));
        let (Some(name), Some(kind)) = (name, text("type").and_then(TriggerType::parse)) else {
            continue;
        };
        if !tree.has("enabled", false) || !names.insert(name.to_owned()) {
            continue;
        }
        if names.len() > MAX_TRIGGERS {
            if !checker.report.is_stored_revision() {
                too_many_triggers::<()>(checker, &tree);
            }
            break;
        }
        let filter =
            (kind == TriggerType::Event).then(|| unchecked_filter(checker, &tree)).flatten();
        disabled.push(DisabledTrigger { name: name.to_owned(), kind, filter });
    }
    disabled
}
