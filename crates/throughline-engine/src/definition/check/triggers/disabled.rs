//! Triggers that are switched off. Their settings may be unfinished, so none is refused.

use std::collections::BTreeSet;

use super::{MAX_TRIGGERS, Settings, TRIGGER, all_triggers, keys, too_many_triggers};
use crate::config::{Checker, VisibleSteps};
use crate::syntax::{Layout, Report, Tree};
use crate::trigger::{DisabledTrigger, EventFilter, Trigger, TriggerType};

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

/// Reads a disabled trigger's filter, and reports nothing. Returns `None` if its source is invalid,
/// and leaves invalid types out.
fn unchecked_filter(checker: &Checker, tree: &Tree) -> Option<EventFilter> {
    let (report, kind, empty) = (&Report::default(), TriggerType::Event, tree.with_map([]));
    let trigger = TRIGGER.read(tree, report)?;
    let config = trigger.get("config").unwrap_or(&empty);
    let config = Layout::closed("a trigger", keys(kind)).read(config, report)?;
    let settings =
        Settings { exprs: checker.exprs(VisibleSteps::Everything, true), report, kind, config };
    let source = settings.source()?;
    let filter = settings.events(trigger.get("eventType"));
    Some(filter.unwrap_or(EventFilter { source, types: Vec::new() }))
}
