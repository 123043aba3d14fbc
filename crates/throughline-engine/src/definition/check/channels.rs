//! Checks a workflow's channels.

use std::collections::BTreeMap;

use crate::config::{Checker, time_limit};
use crate::plan::{Channel, MAX_ENTRIES, Reducer};
use crate::syntax::{Form, Layout, Shape, Tree, every, optional, unsupported};

const CHANNEL: Layout = Layout::closed(
    "a channel",
    &[
        "reducer",
        "schema",
        "default",
        "maxSize",
        "ttlMs",
        "options",
        "schemaVersion",
        "compatibleWith",
        "access",
    ],
)
.unsupported(&[("sensitive", unsupported::SENSITIVE)]);

/// In the OpenWOP form, a write that names a reducer declares its channel.
pub fn declared_or_implied(definition: &Tree, form: Form) -> Option<Tree> {
    let declared = definition.get("channels");
    let mut members = match declared.map(|channels| &channels.shape) {
        None if form == Form::OpenWop => Vec::new(),
        Some(Shape::Map(members)) if form == Form::OpenWop => members.clone(),
        _ => return declared.cloned(),
    };
    let configs = definition.get("nodes")?.children().filter_map(|node| node.get("config"));
    for config in configs {
        if let Some(name) = config.get("channelName").and_then(Tree::as_str)
            && let Some(reducer) = config.get("reducer")
            && members.iter().all(|(known, _)| known != name)
        {
            members.push((name.to_owned(), config.with_map([("reducer", Some(reducer.clone()))])));
        }
    }
    Some(declared.unwrap_or(definition).with(Shape::Map(members)))
}

pub fn channels(checker: &Checker) -> Option<BTreeMap<String, Channel>> {
    let declared = optional(checker.channels, |channels| channels.members(checker.report))?;
    let read = |(name, tree): &(String, Tree)| Some((name.clone(), channel(checker, tree)?));
    every(declared.into_iter().flatten().map(read)).map(BTreeMap::from_iter)
}

fn channel(checker: &Checker, tree: &Tree) -> Option<Channel> {
    let report = checker.report;
    let fields = CHANNEL.read(tree, report)?;
    if let Some(access) = fields.get("access").filter(|access| !access.is("public")) {
        report.refuse_unsupported(&access.location, unsupported::CHANNEL_ACCESS);
    }
    let schema = optional(fields.get("schema"), |schema| checker.schema(schema));
    let max_size = fields.get("maxSize").and_then(|size| size.count(1..=MAX_ENTRIES, report));
    let ttl = time_limit(fields.get("ttlMs"), report);
    let reducer = fields.required("reducer")?.choice(Reducer::NAMES, Reducer::parse, report)?;
    let initial = optional(fields.filled("default"), |default| {
        Some(default.to_value()).filter(|value| reducer.starts_from(value)).or_else(|| {
            let wanted = format!("a value like `{}`", reducer.empty());
            default.mistyped(&wanted, "change the default, or the reducer", report)
        })
    });
    let initial = initial?.unwrap_or_else(|| reducer.empty());
    Some(Channel { reducer, initial, schema: schema?, max_size, ttl })
}
