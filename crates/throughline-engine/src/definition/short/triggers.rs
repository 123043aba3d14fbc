//! The short form's triggers, whose settings OpenWOP keeps in `config`.

use crate::syntax::{Layout, Report, Tree};

const OUTSIDE_CONFIG: [&str; 3] = ["type", "enabled", "description"];

pub fn expand(triggers: &Tree, report: &Report) -> Tree {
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
