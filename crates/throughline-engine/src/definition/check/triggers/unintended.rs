//! Refuses a new definition whose triggers would start runs that its author hardly meant.

use crate::config::Checker;
use crate::syntax::Tree;
use crate::trigger::{Trigger, TriggerKind};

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
    let unverified = live.iter().filter(
        |trigger| matches!(&trigger.kind, TriggerKind::Webhook(hook) if hook.verify.is_none()),
    );
    let nodes =
        unverified.filter_map(|trigger| checker.graph.index_by_id.get(trigger.name.as_str()));
    for node in nodes.map(|index| checker.graph.nodes[*index].tree) {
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
