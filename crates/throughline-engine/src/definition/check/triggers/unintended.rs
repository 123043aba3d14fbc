//! Refuses a new definition whose triggers would start runs that its author hardly meant.

use crate::definition::check::Checker;
use crate::syntax::tree::Tree;
use crate::trigger::{Trigger, TriggerKind};

impl Checker<'_> {
    /// `live` are the triggers that would fire.
    pub(in crate::definition::check) fn refuse_unintended_triggers(
        &self,
        definition: &Tree,
        live: &[Trigger],
    ) {
        if self.report.is_stored_revision() || live.is_empty() {
            return;
        }
        let status = definition.get("status").filter(|status| !status.is("active"));
        for mark in
            status.into_iter().chain(definition.get("isActive").filter(|flag| flag.is(false)))
        {
            let hint = "set `enabled: false` on each trigger, or mark the workflow as active";
            self.report.error(
                &mark.location,
                "the workflow is not active, but its triggers would fire",
                hint,
            );
        }
        let unverified = live.iter().filter(
            |trigger| matches!(&trigger.occasion, TriggerKind::Webhook(hook) if hook.verify.is_none()),
        );
        let nodes =
            unverified.filter_map(|trigger| self.graph.index_by_id.get(trigger.name.as_str()));
        for node in nodes.map(|index| self.graph.nodes[*index].tree) {
            let is_hook = node.get("typeId").is_some_and(|id| id.is("core.trigger.webhook"));
            if let Some(config) =
                node.get("config").filter(|config| is_hook && config.get("verify").is_none())
            {
                let hint = "name a `secret`, or write `verify: none` if that is meant";
                self.report.error(
                    &config.location,
                    "anyone who guesses this webhook's URL could start a run",
                    hint,
                );
            }
        }
    }
}
