//! A workflow's channels, and the config of the node that writes to one.

use std::collections::BTreeMap;

use throughline_json::excerpt;

use super::node::NodeContext;
use super::{Checker, time_limit};
use crate::config::expressions::ExprContext;
use crate::plan::Step;
use crate::plan::channel::{Channel, MAX_ENTRIES, Reducer, Write};
use crate::syntax::fields::{Layout, every, optional};
use crate::syntax::tree::{Shape, Tree};
use crate::syntax::{Form, unsupported};

pub const WRITE_KEYS: &[&str] = &["channelName", "reducer", "value", "ttlMs"];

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

impl Checker<'_> {
    pub fn channels(&self) -> Option<BTreeMap<String, Channel>> {
        let declared = optional(self.channels, |channels| channels.members(self.report))?;
        let read = |(name, tree): &(String, Tree)| Some((name.clone(), self.channel(tree)?));
        every(declared.into_iter().flatten().map(read)).map(BTreeMap::from_iter)
    }

    fn channel(&self, tree: &Tree) -> Option<Channel> {
        let report = self.report;
        let fields = CHANNEL.read(tree, report)?;
        if let Some(access) = fields.get("access").filter(|access| !access.is("public")) {
            report.refuse_unsupported(&access.location, unsupported::CHANNEL_ACCESS);
        }
        let schema = optional(fields.get("schema"), |schema| self.schema(schema));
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
}

impl ExprContext<'_> {
    /// The declaration of the channel that `tree` names.
    pub fn find_channel(&self, tree: &Tree, name: &str) -> Option<&Tree> {
        let declared = match self.checker.channels.map(|channels| &channels.shape) {
            Some(Shape::Map(members)) => members.as_slice(),
            Some(_) => return None,
            None => &[],
        };
        let found = declared.iter().find(|(known, _)| known == name).map(|(_, channel)| channel);
        found.or_else(|| {
            let report = self.checker.report;
            let hint = match report.nearest(name, declared.iter().map(|(known, _)| &**known)) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "declare it under `channels`".to_owned(),
            };
            report.refuse(&tree.location, format!("there is no channel `{}`", excerpt(name)), hint)
        })
    }
}

impl NodeContext<'_> {
    pub fn write(&self) -> Option<Step> {
        let (exprs, config, report) = (&self.exprs, &self.config, self.exprs.checker.report);
        let value = optional(config.get("value"), |value| exprs.template(value));
        let ttl = time_limit(config.get("ttlMs"), report);
        let name = config.required("channelName")?;
        let channel = name.label(report)?;
        let declared = exprs.find_channel(name, channel)?.get("reducer").and_then(Tree::as_str);
        if let Some((own, declared)) = config.get("reducer").zip(declared)
            && !own.is(declared)
        {
            let message = format!("the channel's reducer is `{}`", excerpt(declared));
            report.error(&own.location, message, "remove `reducer` from the step");
        }
        Some(Step::Write(Box::new(Write { channel: channel.to_owned(), value: value?, ttl })))
    }
}
